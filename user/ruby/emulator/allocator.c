#include "ruby/emulator/allocator.h"

#include <stdlib.h>
#include <string.h>

#include "ruby/code/code.h"
#include "ruby/emulator/allocation_run.h"
#include "ruby_constants.h"

/* (ec, class, flags, size), and from Ruby 4.0 with a shape before the size, which may be any. */
#define ENTRY_NAME "rb_wb_protected_newobj_of"
/* Two pools, so that what depends on the pool shows. A flag could pass for 0 or 1. */
#define FIRST_POOL 2
#define POOLS_RUN 2
/* Later than this after the two ways part, they may have joined again. */
#define MOST_STEPS_TO_SITE 32
#define MOST_CALLS 64

struct allocator_search {
	const struct image *image;
	struct allocation_rig rig;
	struct allocator *allocator;
	/* With a free slot, and without. */
	struct allocation_run quick[POOLS_RUN], slow[POOLS_RUN];
};

static bool has_step(const struct allocation_run *run, uint64_t address)
{
	for (size_t i = 0; i < run->step_count; i++)
		if (run->steps[i] == address)
			return true;
	return false;
}

static void run_pool(struct allocator_search *search, size_t index, uint64_t site)
{
	struct allocation_run *quick = &search->quick[index], *slow = &search->slow[index];
	uint64_t size = (uint64_t)SMALLEST_SLOT_BYTES << (FIRST_POOL + index);
	struct emulated_call call = { elf_file__symbol(search->image->file, ENTRY_NAME),
				      .arguments = { allocation_run__pointer(0),
						     allocation_run__pointer(1), RUBY_T_STRING,
						     size, size } };

	*quick = (struct allocation_run){ .call = call };
	allocation_run__run(quick, &search->rig);
	*slow = (struct allocation_run){ call,
					 allocation_rig__holder(&search->rig, quick, quick->object),
					 .site = site };
	allocation_run__run(slow, &search->rig);
}

/*
 * The first instruction of the slow way alone that the kernel can emulate. A call is passed over:
 * other copies of the quick way share the function that it leads to.
 */
static struct probe_site choose_site(const struct allocator_search *search)
{
	const struct allocation_run *quick = &search->quick[0], *slow = &search->slow[0];
	struct probe_site site = { 0 };
	struct code code = { 0 };
	size_t first = 0;

	while (first < slow->step_count && has_step(quick, slow->steps[first]))
		first++;
	for (size_t i = first; i < slow->step_count && i < first + MOST_STEPS_TO_SITE &&
			       !has_step(quick, slow->steps[i]) && !site.address;
	     i++) {
		const struct instruction *at;

		if (!code__at(&code, slow->steps[i]))
			code__add_function(&code, search->image, slow->steps[i]);
		at = code__at(&code, slow->steps[i]);
		if (at && !at->is_stepped && at->flow != FLOW_CALL && at->flow != FLOW_JUMP)
			site = instruction__site(at, PROBE_ALLOCATION, 0);
	}
	code__free(&code);
	return site;
}

/*
 * A register may hold what one caller left in it. So the site's function runs again by itself, with
 * nothing but the four arguments that it can have.
 */
static void forget_leftovers(struct allocator_search *search, struct allocation_run *slow)
{
	__cleanup(cleanup_free) struct allocation_run *alone = COPY_OF((struct allocation_run){
		slow->calls[0], slow->empty, slow->site, .is_marked = true });

	alone->call.arguments[EMULATED_ARGUMENTS - 1] = 0;
	allocation_run__run(alone, &search->rig);
	memcpy(slow->held, alone->held, sizeof(slow->held));
}

/* That has these values at the site, in the two pools' runs. */
static int register_with(const struct allocator_search *search, uint64_t first, uint64_t second)
{
	for (int reg = 0; reg < REGISTER_COUNT; reg++)
		if (search->slow[0].held[reg] == first && search->slow[1].held[reg] == second)
			return reg;
	return NO_REGISTER;
}

/* From its addresses in the two pools' runs. */
static bool find_word(const struct allocator_search *search, struct pool_word *word, uint64_t first,
		      uint64_t second)
{
	uint64_t offset = first % RUN_STRUCT_BYTES, stride = second - first;
	int base = register_with(search, first - offset, first - offset);

	*word = (struct pool_word){ base, .stride = stride,
				    .offset = offset - FIRST_POOL * stride };
	return base != NO_REGISTER && stride && stride <= offset / FIRST_POOL;
}

/*
 * The quick way changes only the list of free slots, the new object and the totals. A Ractor's is
 * in the same struct as that list.
 */
static bool find_totals(const struct allocator_search *search)
{
	const struct allocation_run *first = &search->quick[0], *second = &search->quick[1];
	struct pool_word *totals = search->allocator->totals;
	uint64_t list = search->slow[0].empty;

	for (size_t i = 0; i < first->write_count && i < second->write_count; i++) {
		uint64_t address = first->writes[i].address, within = address / RUN_STRUCT_BYTES;
		struct pool_word *total = &totals[within == list / RUN_STRUCT_BYTES];

		if (address == list || within == first->object / RUN_STRUCT_BYTES)
			continue;
		if (total->stride || !first->writes[i].was_read ||
		    !find_word(search, total, address, second->writes[i].address))
			return false;
	}
	return totals[0].stride;
}

/* Returns whether the function that makes this call also fills in the new object. */
static bool add_caller(struct allocator_search *search, uint64_t call, size_t depth)
{
	const struct allocation_run *slow = &search->slow[0];
	__cleanup(cleanup_free) struct allocation_run *run = COPY_OF((struct allocation_run){
		slow->calls[0], slow->empty, slow->site, .is_marked = true });
	struct allocator *allocator = search->allocator;
	const struct run_write *flags, *class;
	struct allocator_caller caller = { 0 };
	size_t found = 0;

	run->call.function = call;
	allocation_run__run(run, &search->rig);
	flags = allocation_run__write_at(run, run->object);
	class = allocation_run__write_at(run, run->object + RUBY_BASIC_CLASS);
	if (!run->reached_site || !run->object || !flags || !class)
		return false;
	for (uint8_t place = HELD_IN_STACK; place < HELD_PLACES && found <= depth; place++) {
		if (!range__has(search->image->code, run->held[place]))
			continue;
		caller.returns[found] = run->held[place];
		caller.returns_at[found++] = place;
	}
	caller.flags_at = allocation_run__place_of_mark(run, flags->value);
	caller.class_at = (flags->value & RUBY_T_MASK) >= RUBY_T_IMEMO
				  ? HELD_NOWHERE
				  : allocation_run__place_of_mark(run, class->value);
	if (caller.class_at != HELD_NOWHERE && run->held[caller.class_at] != class->value)
		return true;
	if (found > depth && allocator->caller_count < ALLOCATOR_CALLERS)
		allocator->callers[allocator->caller_count++] = caller;
	return true;
}

/* The function with the site may be called by one that takes the same arguments and returns. */
static void find_callers(struct allocator_search *search)
{
	const struct image *image = search->image;
	uint64_t callees[ALLOCATOR_DEPTH] = { search->slow[0].calls[0].function };

	for (size_t depth = 0; depth < ALLOCATOR_DEPTH && callees[depth]; depth++) {
		struct address_range rest = image->code;

		for (int calls = 0; calls < MOST_CALLS; calls++) {
			uint64_t at = decoder__find_reference(image, rest, callees[depth]);
			const struct function *outer = image__function_at(image, at);

			if (!at)
				break;
			rest.start = at + 1;
			if (!add_caller(search, decoder__call_around(image, at), depth) && !depth &&
			    outer && outer->range.start == search->slow[0].calls[1].function)
				callees[1] = outer->range.start;
		}
	}
}

static const char *search_allocator(struct allocator_search *search, struct probe_site *site)
{
	const struct allocation_run *slow = search->slow;
	struct allocator *allocator = search->allocator;
	int pool;

	run_pool(search, 0, 0);
	if (!slow[0].empty || !slow[0].object)
		return "its allocator could not be followed";
	*site = choose_site(search);
	if (!site->address)
		return "its allocator has no place for a probe";
	for (size_t i = 0; i < POOLS_RUN; i++) {
		run_pool(search, i, site->address);
		forget_leftovers(search, &search->slow[i]);
	}
	pool = register_with(search, FIRST_POOL, FIRST_POOL + 1);
	allocator->pool_register = pool;
	/* The page follows its list of free slots. */
	if (pool == NO_REGISTER || !find_totals(search) ||
	    !find_word(search, &allocator->last_page, slow[0].empty + sizeof(uint64_t),
		       slow[1].empty + sizeof(uint64_t)))
		return "its allocator's counters could not be found";
	find_callers(search);
	return allocator->caller_count ? NULL : "its allocator's callers could not be followed";
}

const char *allocator__find(struct allocator *allocator, struct probe_site *site,
			    const struct image *image)
{
	__cleanup(cleanup_free) struct allocator_search *search = xcalloc(1, sizeof(*search));
	const char *reason;

	*allocator = (struct allocator){ 0 };
	search->image = image;
	search->allocator = allocator;
	allocation_rig__open(&search->rig, image);
	reason = search_allocator(search, site);
	allocation_rig__close(&search->rig);
	return reason;
}
