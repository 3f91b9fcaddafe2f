#include "ruby/layout/thread_fields.h"

#include <sys/param.h>

#include "ruby/arch/abi.h"
#include "ruby_constants.h"

#define WORD 8L
#define MAX_SHIFT 320
#define NOT_FOUND INT32_MIN
#define MUSL_EXTRA_CONDITION 48 /* with glibc, a thread's two condition variables are a union */
#define MAX_DEDICATED 16	/* `dedicated` is 1, and more in a blocking call */
#define MAX_BLOCKING 0xffff	/* `blocking` counts a thread's blocking fibers */

struct fitting {
	struct ruby_layout *layout;
	const struct live_vm *vm;
	struct walker *walker;
	uint64_t thread;
};

typedef bool field_test(const struct fitting *fitting, uint64_t address);

static uint64_t word_at(const struct fitting *fitting, uint64_t address)
{
	return memory__word(&fitting->vm->memory, address);
}

static unsigned int type_at(const struct fitting *fitting, uint64_t address)
{
	return walker__type_of(fitting->walker, word_at(fitting, address));
}

static bool is_nil_at(const struct fitting *fitting, uint64_t address)
{
	return word_at(fitting, address) == (uint64_t)fitting->layout->qnil;
}

/* The shift nearest to `likely` at which a field of `object` passes the test. */
static int32_t find_shift(const struct fitting *fitting, uint64_t object, int32_t field,
			  int32_t likely, field_test *test)
{
	for (int32_t distance = 0; distance <= MAX_SHIFT; distance += WORD) {
		if (test(fitting, object + field + likely + distance))
			return likely + distance;
		if (distance && field + likely >= distance &&
		    test(fitting, object + field + likely - distance))
			return likely - distance;
	}
	return NOT_FOUND;
}

static bool move(int32_t *field, int32_t shift)
{
	*field = shift == NOT_FOUND ? LAYOUT_ABSENT : *field + shift;
	return shift != NOT_FOUND;
}

static bool holds_pthread(const struct fitting *fitting, uint64_t address)
{
	return abi__is_pthread(&fitting->vm->memory, word_at(fitting, address));
}

/* After top_self and top_wrapper. */
static bool holds_status(const struct fitting *fitting, uint64_t address)
{
	return type_at(fitting, address - 2 * WORD) == RUBY_T_OBJECT &&
	       (!word_at(fitting, address - WORD) ||
		type_at(fitting, address - WORD) == RUBY_T_MODULE);
}

/* Before thgroup, value, pending_interrupt_queue and pending_interrupt_mask_stack. */
static bool holds_blocking_region(const struct fitting *fitting, uint64_t address)
{
	return type_at(fitting, address + WORD) == RUBY_T_DATA &&
	       type_at(fitting, address + 3 * WORD) == RUBY_T_ARRAY &&
	       type_at(fitting, address + 4 * WORD) == RUBY_T_ARRAY;
}

/* From 3.0 it comes after `scheduler` and `blocking`. */
static bool holds_name(const struct fitting *fitting, uint64_t address)
{
	if (!is_nil_at(fitting, address) && type_at(fitting, address) != RUBY_T_STRING)
		return false;
	return fitting->layout->thread_ractor == LAYOUT_ABSENT ||
	       ((uint32_t)word_at(fitting, address - WORD) <= MAX_BLOCKING &&
		(is_nil_at(fitting, address - 2 * WORD) || type_at(fitting, address - 2 * WORD)));
}

static bool holds_dedicated(const struct fitting *fitting, uint64_t address)
{
	return word_at(fitting, address) - 1 < MAX_DEDICATED;
}

static bool holds_list_node(const struct fitting *fitting, uint64_t address)
{
	uint64_t next = word_at(fitting, address);

	return next ? word_at(fitting, next + WORD) == address : !word_at(fitting, address + WORD);
}

/* The main thread is the first in its list, and the main Ractor in the VM's. */
static bool heads_threads(const struct fitting *fitting, uint64_t address)
{
	return word_at(fitting, fitting->thread + fitting->layout->thread_link + WORD) == address;
}

static bool links_ractor(const struct fitting *fitting, uint64_t address)
{
	return word_at(fitting, live_vm__address(fitting->vm) + fitting->layout->vm_ractors) ==
	       address;
}

static void move_status(struct ruby_layout *layout, int32_t shift)
{
	move(&layout->thread_status_bit, shift == NOT_FOUND ? shift : shift * 8);
}

static bool fit_old_native_thread(const struct fitting *fitting)
{
	struct ruby_layout *layout = fitting->layout;
	int32_t shift =
		find_shift(fitting, fitting->thread, layout->thread_pthread, 0, holds_pthread);

	move_status(layout, shift);
	return move(&layout->thread_pthread, shift);
}

static bool fit_native_thread(const struct fitting *fitting)
{
	struct ruby_layout *layout = fitting->layout;
	uint64_t native = word_at(fitting, fitting->thread + layout->thread_native);
	int32_t shift = find_shift(fitting, native, layout->native_pthread, 0, holds_pthread);
	bool found = move(&layout->native_pthread, shift);

	move(&layout->native_tid, shift);
	move_status(layout, find_shift(fitting, fitting->thread, layout->thread_status_bit / 8, 0,
				       holds_status));
	if (layout->native_dedicated == LAYOUT_ABSENT)
		return found;
	/* Where glibc has this field, musl has a clock's number, which would pass for it. */
	if (found && ruby_vm__is_on_musl(fitting->vm->vm) &&
	    layout->native_dedicated - layout->native_pthread <= 2 * MUSL_EXTRA_CONDITION)
		shift += MUSL_EXTRA_CONDITION;
	if (found)
		shift = find_shift(fitting, native, layout->native_dedicated, shift,
				   holds_dedicated);
	return move(&layout->native_dedicated, shift);
}

static bool fit_lists(const struct fitting *fitting)
{
	struct ruby_layout *layout = fitting->layout;
	uint64_t ractor;
	int32_t shift;

	if (layout->thread_ractor == LAYOUT_ABSENT)
		return move(&layout->vm_threads, find_shift(fitting, live_vm__address(fitting->vm),
							    layout->vm_threads, 0, heads_threads));
	ractor = word_at(fitting, fitting->thread + layout->thread_ractor);
	shift = find_shift(fitting, ractor, layout->ractor_link, 0, links_ractor);
	move(&layout->ractor_name, shift);
	move(&layout->ractor_link, shift);
	return move(&layout->ractor_threads,
		    find_shift(fitting, ractor, layout->ractor_threads, 0, heads_threads)) &&
	       shift != NOT_FOUND;
}

/* root_fiber is often zero, so it goes with a neighbour: the name, unless a jmp_buf is between. */
static bool fit_name(const struct fitting *fitting, int32_t earlier_shift)
{
	struct ruby_layout *layout = fitting->layout;
	bool is_beside_name = layout->thread_name - layout->thread_root_fiber <= 3 * WORD;
	int32_t shift = earlier_shift == NOT_FOUND
				? NOT_FOUND
				: find_shift(fitting, fitting->thread, layout->thread_name,
					     earlier_shift, holds_name);

	move(&layout->thread_root_fiber, is_beside_name ? shift : earlier_shift);
	return move(&layout->thread_name, shift);
}

bool thread_fields__show_gvl(const struct ruby_layout *layout)
{
	return layout->thread_native == LAYOUT_ABSENT
		       ? layout->thread_blocking_region != LAYOUT_ABSENT
		       : layout->thread_ready_link != LAYOUT_ABSENT;
}

/* `unblock` follows those fields, and interrupt_lock, which is larger on some systems. */
static int32_t excess_before_unblock(const struct fitting *fitting)
{
	const struct ruby_layout *layout = fitting->layout;
	int32_t least = 5 * WORD + abi__mutex_bytes(ruby_vm__is_on_musl(fitting->vm->vm));

	return MAX(least - (layout->thread_unblock - layout->thread_blocking_region), 0);
}

static bool fit_gvl(const struct fitting *fitting, int32_t shift)
{
	struct ruby_layout *layout = fitting->layout;

	if (layout->thread_ready_link != LAYOUT_ABSENT &&
	    !holds_list_node(fitting, fitting->thread + layout->thread_ready_link))
		layout->thread_ready_link = LAYOUT_ABSENT;
	layout->thread_unblock += excess_before_unblock(fitting);
	move(&layout->thread_blocking_region, shift);
	move(&layout->thread_unblock, shift);
	return thread_fields__show_gvl(layout);
}

const char *thread_fields__fit(struct ruby_layout *layout, const struct live_vm *vm,
			       struct walker *walker)
{
	struct fitting fitting = { layout, vm, walker, live_vm__main_thread(vm) };
	int32_t shift = find_shift(&fitting, fitting.thread, layout->thread_blocking_region, 0,
				   holds_blocking_region);
	bool has_gvl = fit_gvl(&fitting, shift), has_name = fit_name(&fitting, shift);
	bool has_native = layout->thread_native == LAYOUT_ABSENT ? fit_old_native_thread(&fitting)
								 : fit_native_thread(&fitting);
	bool has_lists = fit_lists(&fitting);

	if (!has_gvl + !has_name + !has_native + !has_lists > 1)
		return "the names, ids and waits of threads";
	if (!has_gvl)
		return "waits for the GVL";
	if (!has_name)
		return "the names of threads";
	if (!has_native)
		return "the ids of threads";
	return has_lists ? NULL : "Ractors' names, and threads that never run";
}
