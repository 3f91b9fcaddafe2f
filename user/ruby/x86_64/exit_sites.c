/*
 * Chooses where to probe for the Qundef with which JIT code returns to the interpreter.
 *
 * The VM calls JIT code from vm_exec_core and from the functions that call that. After each such
 * call, a Qundef takes one of a few short paths, and each must pass exactly one probe. The rest is
 * a matter of cost: a probe traps each time that its instruction runs, and four times as long if
 * the kernel has to single-step it.
 */
#include <errno.h>

#include "ruby/machine.h"
#include "ruby/x86_64/paths.h"

#define MAX_PATH_STEPS 32
#define MAX_PATHS 128
#define MAX_FORKS 7
#define MAX_OUTLINED_PARTS 8
#define MAX_CALLERS 16

struct step {
	const struct instruction *at;
	uint16_t holders; /* the registers that hold the result before it runs */
	bool compared;	  /* the zero flag says whether the result is Qundef */
	bool only_qundef; /* a branch has sent the other results elsewhere */
	bool rcx_kept;	  /* JIT code leaves a clue to the kind of exit in rcx */
};

struct path {
	struct step steps[MAX_PATH_STEPS];
	size_t count;
	unsigned int forks; /* the branches on it that do not depend on the result */
	bool tested;	    /* it has come to the branch that does */
	bool throws;	    /* it left at the check for a pending throw */
};

struct finder {
	const struct image *image;
	uint64_t interpreter;
	uint64_t qundef;
	struct code code;
	struct prover prover;
	bool in_interpreter;
	struct path paths[MAX_PATHS];
	size_t path_count;
};

static int first_holder(uint16_t holders)
{
	return holders ? __builtin_ctz(holders) : NO_REGISTER;
}

static void track(const struct finder *finder, struct step *step)
{
	const struct instruction *at = step->at;
	bool copies = step->holders & REGISTER_BIT(instruction__copies(at));

	if (at->writes_flags)
		step->compared = (step->holders & REGISTER_BIT(at->operands[0].reg)) &&
				 paths__compares(at, at->operands[0].reg, finder->qundef);
	step->holders &= ~at->writes;
	if (copies)
		step->holders |= REGISTER_BIT(at->operands[0].reg);
	if (at->writes & REGISTER_BIT(RCX))
		step->rcx_kept = false;
}

/* Right after its call, the interpreter tests ec->tag->state, an int. */
static bool is_throw(const struct finder *finder, const struct path *path,
		     const struct instruction *to)
{
	const struct step *branch = &path->steps[path->count - 1], *setter = branch;
	const struct operand *operands;

	while (setter > path->steps && !setter->at->writes_flags)
		setter--;
	operands = setter->at->operands;
	if (!finder->in_interpreter || path->forks || operands[0].size != sizeof(int32_t) ||
	    paths__zero_flag(branch->at, to) != 0)
		return false;
	if (setter->at->id == X86_INS_TEST)
		return operand__is_register(&operands[1], operands[0].reg);
	return setter->at->id == X86_INS_CMP && operands[1].kind == OPERAND_CONSTANT &&
	       operands[1].value == 0;
}

/* Follows a Qundef from a call. `take` has a bit for each fork. False if there is no end to it. */
static bool trace(const struct finder *finder, const struct instruction *call, unsigned int take,
		  struct path *path)
{
	struct step step = { .at = code__next(&finder->code, call),
			     .holders = REGISTER_BIT(RAX),
			     .rcx_kept = true };

	for (*path = (struct path){ 0 }; step.at && path->count < MAX_PATH_STEPS;) {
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
static bool add_paths(struct finder *finder, const struct instruction *call)
{
	bool tested = false;

	for (unsigned int take = 0; take < 1U << MAX_FORKS; take++) {
		struct path path;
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

/* Lower is cheaper. Negative if a probe here could miscount, or the kernel would not take it. */
static int cost_of(struct finder *finder, const struct step *step, struct probe_site *site)
{
	const struct instruction *at = step->at;
	bool zero_flag = step->only_qundef && step->compared;
	int stepped = instruction__is_stepped(at);

	/* A probe on a long nop becomes a system call, which a seccomp filter may punish. */
	if (!step->holders || !step->rcx_kept || at->id == X86_INS_NOP ||
	    (at->flow != FLOW_NEXT && !at->target))
		return -1;
	/* Of several holders, take the one that other paths to here have the result in too. */
	for (uint16_t left = step->holders; left; left &= left - 1) {
		int reg = first_holder(left);
		enum origin origin =
			paths__origin(&finder->prover, at, reg, zero_flag, finder->qundef);

		*site = (struct probe_site){ at->address,
					     zero_flag ? PROBE_SLOW_PATH : PROBE_JIT_RESULT, reg,
					     stepped };
		if (origin == ORIGIN_JIT_ALONE)
			return (step->only_qundef ? 0 : 4) + stepped;
		/*
		 * Outside the interpreter, sharing a site with the code that has no JIT entry beats
		 * a trap for every block that a C method yields to. Inside, that is every call.
		 */
		if (origin == ORIGIN_JIT_OR_NEVER && step->only_qundef && !finder->in_interpreter)
			return 2 + stepped;
	}
	return -1;
}

static bool add_cheapest_site(struct finder *finder, const struct path *path,
			      const struct probe_sites *banned, struct probe_sites *sites)
{
	struct probe_site best = { 0 }, site = { 0 };
	int best_cost = -1;

	for (const struct step *step = path->steps; step < path->steps + path->count; step++) {
		int cost = probe_sites__has(banned, step->at->address)
				   ? -1
				   : cost_of(finder, step, &site);

		/* Of equals, the later one is more likely to serve other paths too. */
		if (cost >= 0 && (best_cost < 0 || cost <= best_cost)) {
			best = site;
			best_cost = cost;
		}
	}
	return best_cost >= 0 && probe_sites__add(sites, best);
}

/* A site that a Qundef would reach after it has been counted at another, or 0. */
static uint64_t second_site(const struct finder *finder, const struct probe_sites *sites)
{
	for (const struct path *path = finder->paths; path < finder->paths + finder->path_count;
	     path++) {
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

/* Paths merge, so one path's best site may lie on another that needs an earlier one of its own. */
static bool choose_sites(struct finder *finder, struct probe_sites *sites)
{
	struct probe_sites banned = { 0 }, chosen;
	struct probe_site second = { 0 };

	do {
		chosen = *sites;
		for (size_t i = 0; i < finder->path_count; i++)
			if (!add_cheapest_site(finder, &finder->paths[i], &banned, &chosen))
				return false;
		second.address = second_site(finder, &chosen);
	} while (second.address && !probe_sites__has(&banned, second.address) &&
		 probe_sites__add(&banned, second));
	*sites = chosen;
	return !second.address;
}

/* Decodes a function with the parts that the compiler has moved out of it. */
static bool decode_whole(struct finder *finder, uint64_t function)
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

static int add_sites_of(struct finder *finder, uint64_t function, struct probe_sites *sites,
			struct error *error)
{
	if (!decode_whole(finder, function))
		return error__set(error, -ENOEXEC, "the function at %#lx does not decode",
				  function);
	prover__set_code(&finder->prover, &finder->code);
	finder->in_interpreter = function == finder->interpreter;
	finder->path_count = 0;
	for (size_t i = 0; i < finder->code.count; i++) {
		const struct instruction *call = &finder->code.instructions[i];

		if (paths__calls_jit(&finder->prover, call) && !add_paths(finder, call))
			return error__set(error, -ENOEXEC,
					  "the result of the call at %#lx cannot be followed",
					  call->address);
	}
	if (!choose_sites(finder, sites) || prover__gave_up(&finder->prover))
		return error__set(error, -ENOEXEC, "no site in the function at %#lx can be proved",
				  function);
	return 0;
}

static bool is_on_a_path(const struct finder *finder, const struct instruction *instruction)
{
	for (size_t i = 0; i < finder->path_count; i++)
		if (finder->paths[i].steps[finder->paths[i].count - 1].at == instruction)
			return true;
	return false;
}

/*
 * Each call of the interpreter is what the VM does when JIT code gave Qundef, but for the one that
 * fetches its table of handlers. A call that no known path leads to means a missed call of JIT
 * code.
 */
static size_t unexplained_calls(const struct finder *finder)
{
	size_t count = 0;

	for (size_t i = 0; i < finder->code.count; i++) {
		const struct instruction *at = &finder->code.instructions[i];
		const struct instruction *before = i ? at - 1 : at;
		bool passes_null =
			before->id == X86_INS_XOR || before->operands[1].kind == OPERAND_CONSTANT;

		if (at->flow == FLOW_CALL && at->target == finder->interpreter &&
		    !is_on_a_path(finder, at) &&
		    !(passes_null && operand__is_register(&before->operands[0], RDI)))
			count++;
	}
	return count;
}

static int add_callers_sites(struct finder *finder, struct probe_sites *sites, struct error *error)
{
	struct address_range rest = finder->image->code;
	size_t sites_before = sites->count;
	uint64_t reference;

	for (int callers = 0;
	     (reference = image__find_reference(finder->image, rest, finder->interpreter));) {
		const uint8_t call_opcode = 0xe8;
		const struct function *caller = image__function_at(finder->image, reference);
		int status;

		rest.start = reference + 1;
		if ((uint8_t)image__word(finder->image, reference - 1) != call_opcode || !caller)
			continue;
		rest.start = caller->range.end;
		status = add_sites_of(finder, caller->range.start, sites, error);
		if (status)
			return status;
		if (++callers > MAX_CALLERS || unexplained_calls(finder))
			return error__set(error, -ENOEXEC,
					  "the function at %#llx enters JIT code in an unknown way",
					  caller->range.start);
	}
	if (sites->count == sites_before)
		return error__set(error, -ENOEXEC, "no caller of the interpreter calls JIT code");
	return 0;
}

int machine__exit_sites(const struct image *image, uint64_t interpreter, uint64_t qundef,
			struct probe_sites *sites, struct error *error)
{
	__cleanup(cleanup_free) struct finder *finder = xcalloc(1, sizeof(*finder));
	int status;

	finder->image = image;
	finder->interpreter = interpreter;
	finder->qundef = qundef;
	status = add_sites_of(finder, interpreter, sites, error);
	if (status == 0 && finder->path_count == 0)
		status = error__set(error, -ENOEXEC, "the interpreter has no call of JIT code");
	if (status == 0)
		status = add_callers_sites(finder, sites, error);
	prover__free(&finder->prover);
	code__free(&finder->code);
	return status;
}
