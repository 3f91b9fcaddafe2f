#include "ruby/vm/threads.h"

#include <stdlib.h>

#include "ruby/arch/abi.h"
#include "ruby/vm/memory_lines.h"
#include "util/number_map.h"

#define LIST_TRIES 8
#define LIST_PREVIOUS 8 /* struct ccan_list_node's prev */

struct thread_listing {
	const struct live_vm *vm;
	const struct ruby_layout *layout;
	struct vm_threads threads;
	struct number_map seen; /* the nodes */
	size_t visits;		/* in all the tries */
};

uint64_t live_vm__address(const struct live_vm *vm)
{
	return memory__word(&vm->memory, vm->bias + vm->vm->vm_pointer);
}

uint64_t live_vm__main_thread(const struct live_vm *vm)
{
	return memory__word(&vm->memory, live_vm__address(vm) + vm->vm->layout.vm_main_thread);
}

uint64_t live_vm__objspace(const struct live_vm *vm)
{
	const struct ruby_layout *layout = &vm->vm->layout;
	uint64_t ractor;

	if (layout->ractor_objspace == LAYOUT_ABSENT)
		return memory__word(&vm->memory, live_vm__address(vm) + vm->vm->gc.objspace);
	ractor = memory__word(&vm->memory, live_vm__main_thread(vm) + layout->thread_ractor);
	return memory__word(&vm->memory, ractor + layout->ractor_objspace);
}

bool live_vm__has_several_heaps(const struct live_vm *vm)
{
	return vm->vm->layout.ractor_objspace != LAYOUT_ABSENT &&
	       !memory__word(&vm->memory, vm->bias + vm->vm->single_ractor) &&
	       live_vm__objspace(vm);
}

bool live_vm__has_thread(const struct live_vm *vm, uint64_t thread)
{
	const struct ruby_layout *layout = &vm->vm->layout;
	uint64_t ec = memory__word(&vm->memory, thread + layout->thread_ec);

	return ec && memory__word(&vm->memory, ec + layout->ec_thread) == thread &&
	       memory__word(&vm->memory, thread + layout->thread_vm) == live_vm__address(vm);
}

static bool has_stack(const struct live_vm *vm, uint64_t thread)
{
	uint64_t ec = memory__word(&vm->memory, thread + vm->vm->layout.thread_ec);

	return memory__word(&vm->memory, ec + vm->vm->layout.ec_vm_stack);
}

static struct vm_thread describe(const struct live_vm *vm, uint64_t address)
{
	const struct ruby_layout *layout = &vm->vm->layout;
	struct vm_thread thread = { .address = address };
	uint64_t native, pthread = 0;

	if (layout->thread_native != LAYOUT_ABSENT) {
		native = memory__word(&vm->memory, address + layout->thread_native);
		/* Any thread has none at first, but then it has no stack either. */
		thread.descheduled = !native && has_stack(vm, address);
		if (native && layout->native_pthread != LAYOUT_ABSENT)
			pthread = memory__word(&vm->memory, native + layout->native_pthread);
	} else if (layout->thread_pthread != LAYOUT_ABSENT) {
		pthread = memory__word(&vm->memory, address + layout->thread_pthread);
	}
	if (pthread)
		thread.tid = abi__tid_of(&vm->memory, pthread, ruby_vm__is_on_musl(vm->vm));
	return thread;
}

/* Returns whether it came round to the head, through nodes that were linked both ways. */
static bool each_node(struct thread_listing *listing, uint64_t head,
		      bool (*visit)(struct thread_listing *listing, uint64_t node))
{
	const struct memory *memory = &listing->vm->memory;

	for (uint64_t previous = head;;) {
		uint64_t node = memory__word(memory, previous);

		if (!node || memory__word(memory, node + LIST_PREVIOUS) != previous)
			return false;
		if (node == head)
			return true;
		if (number_map__get(&listing->seen, node) ||
		    listing->visits++ >= MAX_WAITING_THREADS)
			return false;
		number_map__set(&listing->seen, node, 1);
		if (!visit(listing, node))
			return false;
		previous = node;
	}
}

static bool add_thread(struct thread_listing *listing, uint64_t node)
{
	struct vm_threads *threads = &listing->threads;
	uint64_t address = node - listing->layout->thread_link;

	if (!live_vm__has_thread(listing->vm, address))
		return false;
	ARRAY_PUSH(threads->items, threads->count, threads->capacity,
		   describe(listing->vm, address));
	return true;
}

static bool add_ractor(struct thread_listing *listing, uint64_t node)
{
	const struct ruby_layout *layout = listing->layout;

	return each_node(listing, node - layout->ractor_link + layout->ractor_threads, add_thread);
}

static bool add_all(struct thread_listing *listing)
{
	const struct ruby_layout *layout = listing->layout;
	uint64_t vm = live_vm__address(listing->vm);

	if (layout->vm_threads != LAYOUT_ABSENT)
		return each_node(listing, vm + layout->vm_threads, add_thread);
	if (layout->ractor_link != LAYOUT_ABSENT && layout->ractor_threads != LAYOUT_ABSENT)
		return each_node(listing, vm + layout->vm_ractors, add_ractor);
	add_thread(listing, live_vm__main_thread(listing->vm) + layout->thread_link);
	return false;
}

struct vm_threads vm_threads__list(const struct live_vm *vm)
{
	struct memory_lines lines;
	struct live_vm lined = { vm->vm, vm->bias, memory_lines__memory(&lines) };
	struct thread_listing listing = { .vm = &lined, .layout = &vm->vm->layout };

	for (int i = 0; i < LIST_TRIES && !listing.threads.complete &&
			listing.visits < MAX_WAITING_THREADS / 2;
	     i++) {
		lines = (struct memory_lines){ .source = &vm->memory };
		listing.threads.count = 0;
		listing.seen = (struct number_map){ 0 };
		listing.threads.complete = add_all(&listing);
		number_map__free(&listing.seen);
	}
	return listing.threads;
}

void vm_threads__free(struct vm_threads *threads)
{
	free(threads->items);
}
