/*
 * The VM calls JIT code from vm_exec_core and from the functions that call that. After each such
 * call, a Qundef takes one of a few short paths, and each must pass exactly one probe. The rest is
 * a matter of cost: a probe traps each time that its instruction runs, and from 4 to 16 times as
 * long if the kernel has to single-step it.
 */
#include "ruby/code/exit_sites.h"

#include <errno.h>

#include "ruby/code/paths.h"

#define MAX_PATH_STEPS 32
#define MAX_PATHS 128
#define MAX_FORKS 7
#define MAX_OUTLINED_PARTS 8
#define MAX_CALLERS 16

/* What makes a site costly. Each outweighs all before it. To come after the clue is lost costs 1.
 */
enum {
	COST_OF_RARE_STEP = 2,
	COST_OF_SHARING = 4,
	COST_OF_EVERY_RETURN = 8,
	COST_OF_FREQUENT_STEP = 16,
};

struct path_step {
	const struct instruction *at;
	uint32_t holders; /* the registers that hold the result before it runs */
	bool compared;	  /* the zero flag says whether the result is Qundef */
	bool only_qundef; /* a branch has sent the other results elsewhere */
	bool clue_kept;	  /* JIT code leaves a clue to the kind of exit in CLUE_REGISTER */
};

struct exit_path {
	struct path_step steps[MAX_PATH_STEPS];
	size_t count;
	unsigned int forks; /* the branches on it that do not depend on the result */
	bool tested;	    /* it has come to the branch that does */
	bool throws;	    /* it left at the check for a pending throw */
};

struct exit_finder {
	const struct image *image;
	const struct exit_search *search;
	struct exit_sites *found;
	size_t jit_calls;
	bool loses_clue[SITE_CHOICES]; /* some site comes after the clue has been overwritten */
	struct code code;
	struct prover prover;
	uint64_t function; /* whose code that is */
	bool in_interpreter;
	struct exit_path paths[MAX_PATHS];
	size_t path_count;
};

static int first_holder(uint32_t holders)
{
	return holders ? __builtin_ctz(holders) : NO_REGISTER;
}

static void track(const struct exit_finder *finder, struct path_step *step)
{
	const struct instruction *at = step->at;
	bool copies = step->holders & REGISTER_BIT(instruction__copies(at));

	if (at->writes_flags)
		step->compared = (step->holders & REGISTER_BIT(at->operands[0].reg)) &&
				 paths__compares(at, at->operands[0].reg, finder->search->qundef);
	step->holders &= ~at->writes;
	if (copies)
		step->holders |= REGISTER_BIT(at->operands[0].reg);
	if (at->writes & REGISTER_BIT(CLUE_REGISTER))
		step->clue_kept = false;
}

/* Right after its call, the interpreter tests ec->tag->state, an int. */
static bool is_throw(const struct exit_finder *finder, const struct exit_path *path,
		     const struct instruction *to)
{
	const struct path_step *branch = &path->steps[path->count - 1], *setter = branch;
	const struct operand *operands;

	if (!finder->in_interpreter || path->forks)
		return false;
	if (paths__zero_operand(branch->at, to) == 0)
		return branch->at->operands[0].size == sizeof(int32_t);
	while (setter > path->steps && !setter->at->writes_flags)
		setter--;
	operands = setter->at->operands;
	return paths__zero_flag(branch->at, to) == 0 && setter->at->effect == EFFECT_COMPARE &&
	       operands[0].size == sizeof(int32_t) && operands[1].kind == OPERAND_CONSTANT &&
	       operands[1].value == 0;
}

/* Follows a Qundef from a call. `take` has a bit for each fork. False if there is no end to it. */
static bool trace(const struct exit_finder *finder, const struct instruction *call,
		  unsigned int take, struct exit_path *path)
{
	struct path_step step = { .at = code__next(&finder->code, call),
				  .holders = REGISTER_BIT(RESULT_REGISTER),
				  .clue_kept = true };

	for (*path = (struct exit_path){ 0 }; step.at && path->count < MAX_PATH_STEPS;) {
		const struct instruction *at = step.at, *next = code__next(&finder->code, at);
		const struct instruction *target = code__at(&finder->code, at->target);

		path->steps[path->count++] = step;
		if (at->flow == FLOW_CALL || at->flow == FLOW_STOP ||
		    (at->flow == FLOW_BRANCH && step.only_qundef))
			return true;
		track(finder, &step);
		step.at = at->flow == FLOW_JUMP ? target : next;
		if (at->flow != FLOW_BRANCH)
			continue;
		if (!target || !next || path->forks == MAX_FORKS)
			return false;
		if (step.compared && paths__zero_flag(at, target) >= 0) {
			step.at = paths__zero_flag(at, target) ? target : next;
			step.only_qundef = path->tested = true;
		} else {
			step.at = take >> path->forks & 1 ? target : next;
			path->throws |= is_throw(finder, path, step.at);
			path->forks++;
		}
	}
	return !step.at || path->tested;
}

/* A throw never comes with a Qundef. Any other path needs a site, even if it ends at a call. */
static bool add_paths(struct exit_finder *finder, const struct instruction *call)
{
	bool tested = false;

	for (unsigned int take = 0; take < 1U << MAX_FORKS; take++) {
		struct exit_path path;
		bool ends = trace(finder, call, take, &path);

		if (take >> path.forks || (path.throws && !path.tested))
			continue;
		if (!ends || finder->path_count == MAX_PATHS)
			return false;
		finder->paths[finder->path_count++] = path;
		tested |= path.tested;
	}
	return tested;
}

/* The interpreter checks for a throw, and then for Qundef, only after a call of JIT code. */
static bool ends_as_jit_call(const struct exit_finder *finder, const struct instruction *call)
{
	struct exit_path paths[2];

	if (call->flow != FLOW_CALL || call->target || instruction__address(call))
		return false;
	trace(finder, call, 0, &paths[0]);
	trace(finder, call, 1, &paths[1]);
	return (paths[0].throws && paths[1].tested) || (paths[1].throws && paths[0].tested);
}

/*
 * The clue may tell of a stub's exit, which a probe on the stub can do too, or of a return from
 * an exception handler, which the interpreter never gets.
 */
static bool needs_clue(const struct exit_finder *finder)
{
	return !finder->in_interpreter || !finder->search->stub_returns.count;
}

/*
 * Outside the interpreter, sharing a site with the code that has no JIT entry beats a trap for
 * every block that a C method yields to. Inside, that code is every call.
 */
static bool may_share(const struct exit_finder *finder, const struct path_step *step)
{
	return step->only_qundef && !finder->in_interpreter;
}

/* Finds how a probe here tells an exit, and gives the cost of its other hits, or -1. */
static int cost_of_hits(struct exit_finder *finder, const struct path_step *step,
			struct probe_site *site)
{
	bool zero_flag = step->only_qundef && step->compared;
	uint64_t qundef = finder->search->qundef;

	site->role = zero_flag ? PROBE_SLOW_PATH : PROBE_JIT_RESULT;
	/* Of several holders, take the one that other paths to here have the result in too. */
	for (uint32_t left = step->holders; left; left &= left - 1) {
		enum origin origin;

		site->detail = first_holder(left);
		origin = paths__origin(&finder->prover, step->at, site->detail, zero_flag, qundef);
		if (origin == ORIGIN_JIT_ALONE)
			return step->only_qundef ? 0 : COST_OF_EVERY_RETURN;
		if (origin == ORIGIN_JIT_OR_NEVER && may_share(finder, step))
			return COST_OF_SHARING;
	}
	site->role = PROBE_SHARED_PATH;
	site->detail = 0;
	if (may_share(finder, step) &&
	    paths__last_call_tells(&finder->prover, step->at, finder->function, qundef))
		return COST_OF_SHARING + 1;
	return -1;
}

/* Lower is cheaper. Negative if a probe here could miscount, or the kernel would not take it. */
static int cost_of(struct exit_finder *finder, enum site_choice choice,
		   const struct path_step *step, struct probe_site *site)
{
	const struct instruction *at = step->at;
	int cost;

	/*
	 * A probe on a long nop becomes a system call, which a seccomp filter may punish.
	 */
	if ((!step->clue_kept && needs_clue(finder)) || at->effect == EFFECT_NOTHING ||
	    at->is_refused || (at->flow != FLOW_NEXT && !at->target))
		return -1;
	*site = (struct probe_site){ .address = at->address, .stepped = at->is_stepped };
	cost = cost_of_hits(finder, step, site);
	if (cost >= 0 && site->stepped)
		cost += choice == SITES_EMULATED ? COST_OF_FREQUENT_STEP : COST_OF_RARE_STEP;
	return cost < 0 ? cost : cost + !step->clue_kept;
}

static bool add_cheapest_site(struct exit_finder *finder, enum site_choice choice,
			      const struct exit_path *path, const struct probe_sites *banned,
			      struct probe_sites *sites)
{
	struct probe_site best = { 0 }, site = { 0 };
	int best_cost = -1;

	for (const struct path_step *step = path->steps; step < path->steps + path->count; step++) {
		int cost = probe_sites__has(banned, step->at->address)
				   ? -1
				   : cost_of(finder, choice, step, &site);

		/* Of equals, the later one is more likely to serve other paths too. */
		if (cost >= 0 && (best_cost < 0 || cost <= best_cost)) {
			best = site;
			best_cost = cost;
		}
	}
	return best_cost >= 0 && probe_sites__add(sites, best);
}

/* A site that a Qundef would reach after it has been counted at another, or 0. */
static uint64_t second_site(const struct exit_finder *finder, const struct probe_sites *sites)
{
	for (const struct exit_path *path = finder->paths;
	     path < finder->paths + finder->path_count; path++) {
		bool counted = false;

		for (size_t i = 0; i < path->count; i++) {
			uint64_t address = path->steps[i].at->address;

			if (counted && probe_sites__has(sites, address))
				return address;
			counted |= probe_sites__has(sites, address);
		}
	}
	return 0;
}

static bool loses_clue(const struct exit_finder *finder, const struct probe_sites *sites)
{
	for (const struct exit_path *path = finder->paths;
	     path < finder->paths + finder->path_count; path++)
		for (const struct path_step *step = path->steps; step < path->steps + path->count;
		     step++)
			if (!step->clue_kept && probe_sites__has(sites, step->at->address))
				return true;
	return false;
}

/* Paths merge, so one path's best site may lie on another that needs an earlier one of its own. */
static bool choose_sites(struct exit_finder *finder, enum site_choice choice)
{
	struct probe_sites *sites = &finder->found->choices[choice], banned = { 0 }, chosen;
	struct probe_site second = { 0 };

	do {
		chosen = *sites;
		for (size_t i = 0; i < finder->path_count; i++)
			if (!add_cheapest_site(finder, choice, &finder->paths[i], &banned, &chosen))
				return false;
		second.address = second_site(finder, &chosen);
	} while (second.address && !probe_sites__has(&banned, second.address) &&
		 probe_sites__add(&banned, second));
	*sites = chosen;
	finder->loses_clue[choice] |= !CLUE_TELLS_STUBS || loses_clue(finder, sites);
	return !second.address &&
	       (!finder->loses_clue[choice] || finder->search->stub_returns.count);
}

/* Decodes a function with the parts that the compiler has moved out of it. */
static bool decode_whole(struct exit_finder *finder, uint64_t function)
{
	struct code *code = &finder->code;
	size_t parts = 0;

	code__free(code);
	if (!code__add_function(code, finder->image, function))
		return false;
	for (size_t i = 0; i < code->count; i++) {
		const struct instruction *at = &code->instructions[i];

		/* A jump to another function is a tail call; only a part is reached by a branch. */
		if (at->flow != FLOW_BRANCH || code__at(code, at->target))
			continue;
		if (++parts > MAX_OUTLINED_PARTS ||
		    !code__add_function(code, finder->image, at->target))
			return false;
		i = -1;
	}
	return true;
}

static int add_sites_of(struct exit_finder *finder, uint64_t function, struct error *error)
{
	if (!decode_whole(finder, function))
		return error__set(error, -ENOEXEC, "the function at %#lx does not decode",
				  function);
	prover__set_code(&finder->prover, &finder->code);
	finder->function = function;
	finder->in_interpreter = function == finder->search->interpreter;
	finder->path_count = 0;
	for (size_t i = 0; i < finder->code.count; i++) {
		const struct instruction *call = &finder->code.instructions[i];
		bool is_proved = paths__calls_jit(&finder->prover, call);

		if (!is_proved && !ends_as_jit_call(finder, call))
			continue;
		if (!is_proved || finder->jit_calls == MAX_JIT_CALLS || !add_paths(finder, call))
			return error__set(error, -ENOEXEC,
					  "the result of the call at %#lx cannot be followed",
					  call->address);
		finder->found->jit_returns[finder->jit_calls++] = call->address + call->size;
	}
	if (!choose_sites(finder, SITES_RARELY_HIT) || !choose_sites(finder, SITES_EMULATED) ||
	    prover__gave_up(&finder->prover))
		return error__set(error, -ENOEXEC, "no site in the function at %#lx can be proved",
				  function);
	return 0;
}

static bool is_on_a_path(const struct exit_finder *finder, const struct instruction *instruction)
{
	for (size_t i = 0; i < finder->path_count; i++)
		if (finder->paths[i].steps[finder->paths[i].count - 1].at == instruction)
			return true;
	return false;
}

static bool passes_null(const struct code *code, const struct instruction *call)
{
	const struct instruction *setter = call;

	while (setter > code->instructions && (--setter)->flow == FLOW_NEXT)
		if (setter->writes & REGISTER_BIT(FIRST_ARGUMENT))
			return setter->effect == EFFECT_MOVE &&
			       setter->operands[1].kind == OPERAND_CONSTANT;
	return false;
}

/*
 * Each call of the interpreter is what the VM does when JIT code gave Qundef, but for the one that
 * fetches its table of handlers. A call that no known path leads to means a missed call of JIT
 * code.
 */
static size_t unexplained_calls(const struct exit_finder *finder)
{
	size_t count = 0;

	for (size_t i = 0; i < finder->code.count; i++) {
		const struct instruction *at = &finder->code.instructions[i];

		if (at->flow == FLOW_CALL && at->target == finder->search->interpreter &&
		    !is_on_a_path(finder, at) && !passes_null(&finder->code, at))
			count++;
	}
	return count;
}

static int add_callers_sites(struct exit_finder *finder, struct error *error)
{
	struct address_range rest = finder->image->code;
	size_t calls_before = finder->jit_calls;
	uint64_t reference;

	for (int callers = 0; (reference = decoder__find_reference(finder->image, rest,
								   finder->search->interpreter));) {
		const struct function *caller = image__function_at(finder->image, reference);
		int status;

		rest.start = reference + 1;
		if (!decoder__call_around(finder->image, reference) || !caller)
			continue;
		rest.start = caller->range.end;
		status = add_sites_of(finder, caller->range.start, error);
		if (status)
			return status;
		if (++callers > MAX_CALLERS || unexplained_calls(finder))
			return error__set(error, -ENOEXEC,
					  "the function at %#llx enters JIT code in an unknown way",
					  caller->range.start);
	}
	if (finder->jit_calls == calls_before)
		return error__set(error, -ENOEXEC, "no caller of the interpreter calls JIT code");
	return 0;
}

static int add_stub_returns(const struct exit_finder *finder, struct error *error)
{
	const struct probe_sites *returns = &finder->search->stub_returns;

	for (size_t choice = 0; choice < SITE_CHOICES; choice++)
		for (size_t i = 0; finder->loses_clue[choice] && i < returns->count; i++)
			if (probe_sites__add_or_fail(&finder->found->choices[choice],
						     returns->sites[i], error))
				return -E2BIG;
	return 0;
}

int exit_sites__find(const struct image *image, const struct exit_search *search,
		     struct exit_sites *found, struct error *error)
{
	__cleanup(cleanup_free) struct exit_finder *finder = xcalloc(1, sizeof(*finder));
	int status;

	*found = (struct exit_sites){ 0 };
	finder->image = image;
	finder->search = search;
	finder->found = found;
	status = add_sites_of(finder, search->interpreter, error);
	if (status == 0 && finder->path_count == 0)
		status = error__set(error, -ENOEXEC, "the interpreter has no call of JIT code");
	if (status == 0)
		status = add_callers_sites(finder, error) ?: add_stub_returns(finder, error);
	prover__free(&finder->prover);
	code__free(&finder->code);
	return status;
}
