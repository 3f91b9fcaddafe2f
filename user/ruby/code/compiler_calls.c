#include "ruby/code/compiler_calls.h"

#include <errno.h>

#include "ruby/code/call_sites.h"
#include "ruby/code/code.h"

/* A stub's function takes a lock, times its work and compiles, each perhaps in a function. */
#define TIMING_DEPTH 2
#define STACK_CHECK_DEPTH 3
#define MAX_VISITS 48
#define MAX_CANDIDATES 4096
#define MAX_REFERENCES 64
#define MAX_STEPS_BACK 12

struct stub_finder {
	const struct image *image;
	struct address_range range;
	uint64_t stack_check; /* rb_ec_stack_check, or 0 */
};

/* What lies below a function. */
struct reach {
	bool times;		 /* it turns a Duration into nanoseconds */
	struct probe_site check; /* at a call of rb_ec_stack_check */
	size_t check_count;
};

static bool is_among(const uint64_t *items, size_t count, uint64_t item)
{
	while (count && items[count - 1] != item)
		count--;
	return count;
}

/* Goes down a level at a time. Below the timing, only the timed functions' callees matter. */
static struct reach explore(const struct stub_finder *finder, uint64_t start)
{
	uint64_t queue[MAX_VISITS] = { start };
	struct reach reach = { 0 };
	size_t count = 1, next = 0;

	for (int depth = 0; depth <= (reach.times ? STACK_CHECK_DEPTH : TIMING_DEPTH); depth++) {
		for (size_t end = count; next < end; next++) {
			__cleanup(code__free) struct code code = { 0 };

			if (!code__add_function(&code, finder->image, queue[next]))
				continue;
			reach.times |= decoder__has_constant(
				finder->image,
				image__function_at(finder->image, queue[next])->range, NS_PER_S, 0);
			for (size_t i = 0; i < code.count; i++) {
				const struct instruction *at = &code.instructions[i];
				uint64_t callee = instruction__destination(at, finder->image);

				if (at->flow != FLOW_CALL || !callee)
					continue;
				if (callee == finder->stack_check) {
					reach.check =
						instruction__site(at, PROBE_COMPILE_POSITION, 0);
					reach.check_count++;
				} else if (range__has(finder->range, callee) &&
					   count < MAX_VISITS && !is_among(queue, count, callee)) {
					queue[count++] = callee;
				}
			}
		}
	}
	return reach;
}

static int add_function(const struct image *image, uint64_t function, enum compile_trigger trigger,
			struct probe_sites *sites, struct error *error)
{
	return call_sites__add_entry(image, function, PROBE_COMPILE_BEGIN, (int)trigger, sites,
				     error)
		       ?: call_sites__add_returns(image, function, PROBE_COMPILE_END, sites, error);
}

static uint64_t function_taken(const struct stub_finder *finder, uint64_t at)
{
	uint64_t taken = decoder__address_taken(finder->image, at);
	const struct function *function =
		range__has(finder->range, taken) ? image__function_at(finder->image, taken) : NULL;

	return function && function->range.start == taken ? taken : 0;
}

/* A stub's function is one whose address the JIT takes, and that times its work. */
static int add_stubs(const struct stub_finder *finder, size_t *entries, size_t *branches,
		     struct probe_sites *sites, struct error *error)
{
	uint64_t seen[MAX_CANDIDATES];
	size_t count = 0;
	int status = 0;

	for (uint64_t at = finder->range.start;
	     at < finder->range.end && count < MAX_CANDIDATES && status == 0; at++) {
		uint64_t function = function_taken(finder, at);
		struct reach reach;

		if (!function || is_among(seen, count, function))
			continue;
		seen[count++] = function;
		reach = explore(finder, function);
		if (!reach.times)
			continue;
		*(reach.check_count ? branches : entries) += reach.check_count ?: 1;
		status = add_function(finder->image, function,
				      reach.check_count ? COMPILE_TRIGGER_BRANCH
							: COMPILE_TRIGGER_ENTRY_STUB,
				      sites, error);
		if (status == 0 && reach.check_count)
			status = probe_sites__add_or_fail(sites, reach.check, error);
	}
	return status;
}

static uint64_t first_callee(const struct image *image, uint64_t function)
{
	__cleanup(code__free) struct code code = { 0 };

	code__add_function(&code, image, function);
	for (size_t i = 0; i < code.count; i++)
		if (code.instructions[i].flow == FLOW_CALL)
			return instruction__destination(&code.instructions[i], image);
	return 0;
}

int compiler_calls__add_entries(const struct image *image, struct address_range range,
				uint64_t yjit_entry, uint64_t zjit_entry, struct probe_sites *sites,
				struct error *error)
{
	/* YJIT's entry point begins with the stack check that its branch stub also makes. */
	struct stub_finder finder = { image, range,
				      yjit_entry ? first_callee(image, yjit_entry) : 0 };
	size_t entries = 0, branches = 0;
	int status = add_stubs(&finder, &entries, &branches, sites, error);

	if (status == 0 &&
	    (branches != !!yjit_entry || entries != (size_t) !!yjit_entry + !!zjit_entry))
		return error__set(error, -ENOEXEC,
				  "the JIT's stubs cannot be told apart: found %zu for "
				  "branches and %zu for entries",
				  branches, entries);
	if (status == 0 && yjit_entry)
		status = add_function(image, yjit_entry, COMPILE_TRIGGER_ENTRY, sites, error);
	if (status == 0 && zjit_entry)
		status = add_function(image, zjit_entry, COMPILE_TRIGGER_ENTRY, sites, error);
	return status;
}

/* The conditional jump that leads to the run of instructions in which `at` is, or NULL. */
static const struct instruction *deciding_branch(const struct code *code,
						 const struct instruction *at)
{
	for (int step = 0; step < MAX_STEPS_BACK && at > code->instructions; step++, at--) {
		for (size_t i = 0; i < code->count; i++)
			if (code->instructions[i].flow == FLOW_BRANCH &&
			    code->instructions[i].target == at->address)
				return &code->instructions[i];
		if (at[-1].flow != FLOW_NEXT)
			return at[-1].flow == FLOW_BRANCH ? at - 1 : NULL;
	}
	return NULL;
}

static const struct instruction *call_before(const struct code *code, const struct instruction *at)
{
	for (int step = 0; at && step < MAX_STEPS_BACK && at > code->instructions; step++) {
		if ((--at)->flow == FLOW_CALL)
			return at;
		if (at->flow != FLOW_NEXT)
			break;
	}
	return NULL;
}

int compiler_calls__add_expected(const struct image *image, const struct expectation *expectation,
				 struct probe_sites *sites, struct error *error)
{
	struct address_range rest = expectation->range;
	size_t before = sites->count;
	uint64_t reference;

	for (int i = 0; i < MAX_REFERENCES &&
			(reference = decoder__find_reference(image, rest, expectation->message));
	     i++) {
		__cleanup(code__free) struct code code = { 0 };
		const struct instruction *naming, *call;

		rest.start = reference + 1;
		if (!code__add_function(&code, image, reference) ||
		    !code__names(&code, expectation->also_named))
			continue;
		naming = code__around(&code, reference);
		call = naming ? call_before(&code, deciding_branch(&code, naming)) : NULL;
		if (!call)
			return error__set(error, -ENOEXEC, "the check at %#lx follows no call",
					  reference);
		if (probe_sites__add_or_fail(sites, instruction__site(call, expectation->role, 0),
					     error))
			return -E2BIG;
	}
	return sites->count > before
		       ? 0
		       : error__set(error, -ENOEXEC, "no function names the text at %#lx",
				    expectation->message);
}
