#include "ruby/code/call_sites.h"

#include <errno.h>

#include "ruby/code/code.h"

/* An entry point takes a lock, catches panics and times its work, each perhaps in a function. */
#define MAX_DEPTH 4
#define MAX_FUNCTIONS 256
#define MAX_REFERENCES 256
#define MAX_CLIMBED 16 /* the same from below, where the compiler may have left dead copies */

struct functions {
	uint64_t starts[MAX_FUNCTIONS];
	size_t count;
};

struct call_finder {
	const struct image *image;
	const struct call_search *search;
	struct functions targets;
	struct probe_sites *sites;
	struct error *error;
};

static bool functions__has(const struct functions *functions, uint64_t start)
{
	for (size_t i = 0; i < functions->count; i++)
		if (functions->starts[i] == start)
			return true;
	return false;
}

static void functions__add(struct functions *functions, uint64_t start)
{
	if (functions->count < MAX_FUNCTIONS && !functions__has(functions, start))
		functions->starts[functions->count++] = start;
}

static void find_targets(struct call_finder *finder)
{
	struct address_range rest = finder->search->range;
	uint64_t named = finder->search->named, reference;

	for (int i = 0; i < MAX_REFERENCES &&
			(reference = decoder__find_reference(finder->image, rest, named));
	     i++) {
		__cleanup(code__free) struct code code = { 0 };

		rest.start = reference + 1;
		if (code__add_function(&code, finder->image, reference) &&
		    code__names(&code, named))
			functions__add(&finder->targets, code.instructions[0].address);
	}
}

static int add_site(struct probe_sites *sites, struct probe_site site, struct error *error)
{
	if (probe_sites__has(sites, site.address))
		return error__set(error, -ENOEXEC, "the code at %#lx serves two entry points",
				  site.address);
	return probe_sites__add_or_fail(sites, site, error);
}

/* Adds a function's calls of a target to the sites, and its other callees to `queue`. */
static int visit(const struct call_finder *finder, uint64_t function, int detail,
		 struct functions *queue)
{
	__cleanup(code__free) struct code code = { 0 };
	int status = 0;

	code__add_function(&code, finder->image, function);
	for (size_t i = 0; i < code.count && status == 0; i++) {
		const struct instruction *at = &code.instructions[i];
		struct probe_site site = instruction__site(at, finder->search->role, detail);
		uint64_t callee = instruction__destination(at, finder->image);

		if (at->flow == FLOW_BRANCH || code__at(&code, callee))
			continue;
		if (functions__has(&finder->targets, callee))
			status = add_site(finder->sites, site, finder->error);
		else if (range__has(finder->search->range, callee))
			functions__add(queue, callee);
	}
	return status;
}

/* Goes down a level at a time, and stops at the first that has a call. */
static int add_nearest_calls(const struct call_finder *finder, uint64_t entry_point, int detail)
{
	struct functions queue = { { entry_point }, 1 };
	size_t before = finder->sites->count, next = 0;

	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		for (size_t end = queue.count; next < end; next++) {
			int status = visit(finder, queue.starts[next], detail, &queue);

			if (status)
				return status;
		}
		if (finder->sites->count > before)
			return 0;
	}
	return error__set(finder->error, -ENOEXEC, "the entry point at %#lx cannot be followed",
			  entry_point);
}

/* A direct call of `target` that is not a site, or 0. */
static uint64_t unexplained_call(const struct call_finder *finder, uint64_t target)
{
	struct address_range rest = finder->search->range;
	uint64_t reference;

	for (int i = 0; i < MAX_REFERENCES &&
			(reference = decoder__find_reference(finder->image, rest, target));
	     i++) {
		__cleanup(code__free) struct code code = { 0 };
		const struct instruction *call;

		rest.start = reference + 1;
		if (probe_sites__has(finder->sites, decoder__call_around(finder->image, reference)))
			continue;
		code__add_function(&code, finder->image, reference);
		call = code__around(&code, reference);
		if (call && call->target == target &&
		    !probe_sites__has(finder->sites, call->address))
			return call->address;
	}
	return 0;
}

/* Only for a lone target: where each entry point has a copy of its own, some are not wanted. */
static int check_complete(const struct call_finder *finder)
{
	uint64_t call = finder->targets.count == 1
				? unexplained_call(finder, finder->targets.starts[0])
				: 0;

	return call ? error__set(finder->error, -ENOEXEC, "the call at %#lx is of no known kind",
				 call)
		    : 0;
}

int call_sites__add_calls(const struct image *image, const struct call_search *search,
			  struct probe_sites *sites, struct error *error)
{
	struct call_finder finder = {
		.image = image, .search = search, .sites = sites, .error = error
	};
	int status = 0;

	find_targets(&finder);
	if (!finder.targets.count)
		return error__set(error, -ENOEXEC, "no function names the text at %#lx",
				  search->named);
	for (int i = 0; i < MAX_ENTRY_POINTS && status == 0; i++)
		if (search->entry_points[i])
			status = add_nearest_calls(&finder, search->entry_points[i], i);
	return status ?: check_complete(&finder);
}

bool call_sites__is_stepped(const struct image *image, uint64_t address)
{
	__cleanup(code__free) struct code code = { 0 };
	const struct instruction *at =
		code__add_function(&code, image, address) ? code__at(&code, address) : NULL;

	return !at || at->is_stepped;
}

int call_sites__add_entry(const struct image *image, uint64_t function, enum probe_role role,
			  int detail, struct probe_sites *sites, struct error *error)
{
	__cleanup(code__free) struct code code = { 0 };

	/* A probe on a long nop becomes a system call, which a seccomp filter may punish. */
	if (!code__add_function(&code, image, function) ||
	    code.instructions[0].address != function ||
	    code.instructions[0].effect == EFFECT_NOTHING)
		return error__set(error, -ENOEXEC, "the function at %#lx cannot be probed",
				  function);
	return add_site(sites, instruction__site(code.instructions, role, detail), error);
}

int call_sites__add_returns(const struct image *image, uint64_t address, enum probe_role role,
			    struct probe_sites *sites, struct error *error)
{
	__cleanup(code__free) struct code code = { 0 };
	size_t sites_before = sites->count;

	code__add_function(&code, image, address);
	for (size_t i = 0; i < code.count; i++) {
		const struct instruction *at = &code.instructions[i];

		if (at->flow == FLOW_JUMP && instruction__destination(at, image) &&
		    !code__at(&code, at->target))
			return error__set(error, -ENOEXEC, "the jump at %#lx leaves its function",
					  at->address);
		if (at->effect == EFFECT_RETURN &&
		    probe_sites__add_or_fail(sites, instruction__site(at, role, RESULT_REGISTER),
					     error))
			return -E2BIG;
	}
	if (sites->count == sites_before)
		return error__set(error, -ENOEXEC, "the function at %#lx never returns", address);
	return 0;
}

static int find_namer(const struct image *image, struct address_range range, uint64_t address,
		      uint64_t *reference, struct error *error)
{
	__cleanup(code__free) struct code code = { 0 };

	*reference = decoder__find_reference(image, range, address);
	if (!*reference || !code__add_function(&code, image, *reference) ||
	    !code__names(&code, address))
		return error__set(error, -ENOEXEC, "no function names the text at %#lx", address);
	return 0;
}

int call_sites__add_namer_returns(const struct image *image, struct address_range range,
				  uint64_t address, enum probe_role role, struct probe_sites *sites,
				  struct error *error)
{
	uint64_t reference;

	return find_namer(image, range, address, &reference, error)
		       ?: call_sites__add_returns(image, reference, role, sites, error);
}

/* Adds the functions in `range` that call this one. Returns whether any takes its address. */
static bool add_callers(const struct image *image, struct address_range range, uint64_t function,
			struct functions *callers)
{
	uint64_t reference;

	for (int i = 0;
	     i < MAX_REFERENCES && (reference = decoder__find_reference(image, range, function));
	     i++) {
		__cleanup(code__free) struct code code = { 0 };

		range.start = reference + 1;
		code__add_function(&code, image, reference);
		for (size_t j = 0; j < code.count; j++) {
			if (instruction__address(&code.instructions[j]) == function)
				return true;
			if (code.instructions[j].target == function)
				functions__add(callers, code.instructions[0].address);
		}
	}
	return false;
}

/* Only that function's result is sure to be in the result register, whatever was inlined. */
int call_sites__add_outer_returns(const struct image *image, struct address_range range,
				  uint64_t address, enum probe_role role, struct probe_sites *sites,
				  struct error *error)
{
	struct functions callers = { 0 };
	uint64_t reference;
	int status = find_namer(image, range, address, &reference, error);

	if (status)
		return status;
	functions__add(&callers, image__function_at(image, reference)->range.start);
	for (size_t i = 0; i < callers.count && i < MAX_CLIMBED; i++)
		if (add_callers(image, range, callers.starts[i], &callers))
			return call_sites__add_returns(image, callers.starts[i], role, sites,
						       error);
	return error__set(error, -ENOEXEC, "no generated code leads to the text at %#lx", address);
}
