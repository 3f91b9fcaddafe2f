#include "ruby/vm/fibers.h"

#include <stdlib.h>
#include <unistd.h>

#include "ruby_constants.h"

/* Functions that have a fiber's context at hand have their frames this near its stack's start. */
#define SEARCHED_WORDS 128
#define END_OF_MALLOC (1ULL << 47)

/* struct rb_jit_cont */
struct jit_cont {
	uint64_t context, previous, next;
};

/* The start of struct fiber_pool_stack, in the last page of a stack until frames reach it. */
struct pool_stack {
	uint64_t base, current, size, available, pool;
};

/* Goes one way from a node, which is left out. A node that has been freed ends it. */
static void add_beyond(struct vm_fibers *fibers, const struct memory *memory, uint64_t from,
		       uint64_t to, bool goes_back)
{
	for (struct jit_cont node; to; from = to, to = goes_back ? node.previous : node.next) {
		if (fibers->count == MAX_FIBERS || !memory__read(memory, to, &node, sizeof(node)) ||
		    (goes_back ? node.next : node.previous) != from) {
			fibers->incomplete = true;
			return;
		}
		ARRAY_PUSH(fibers->items, fibers->count, fibers->capacity, node.context);
	}
}

bool vm_fibers__add_listed(struct vm_fibers *fibers, const struct live_vm *vm)
{
	const struct ruby_layout *layout = &vm->vm->layout;
	uint64_t context, address;
	struct jit_cont node;

	if (layout->class_path == LAYOUT_ABSENT)
		return false;
	context = memory__word(&vm->memory, live_vm__main_thread(vm) + layout->thread_ec);
	address = memory__word(&vm->memory, memory__word(&vm->memory, context + layout->ec_fiber) +
						    vm->vm->fiber_resumer -
						    RUBY_JIT_CONT_BEFORE_PREV);
	fibers->incomplete =
		!memory__read(&vm->memory, address, &node, sizeof(node)) || node.context != context;
	if (fibers->incomplete)
		return true;
	ARRAY_PUSH(fibers->items, fibers->count, fibers->capacity, context);
	add_beyond(fibers, &vm->memory, address, node.previous, true);
	add_beyond(fibers, &vm->memory, address, node.next, false);
	return true;
}

/* malloc gives no higher address. To try one costs a reading of all the process's mappings. */
static bool may_be_pointer(uint64_t word)
{
	return word && word % sizeof(word) == 0 && word < END_OF_MALLOC;
}

/* The VM's stack is at the end, and the machine's below it. */
void vm_fibers__add_from_stack(struct vm_fibers *fibers, const struct live_vm *vm, uint64_t start,
			       uint64_t end)
{
	const struct ruby_layout *layout = &vm->vm->layout;
	uint64_t words[SEARCHED_WORDS], vm_stack, context, in_fiber;
	struct pool_stack stack;

	if (memory__read(&vm->memory, end - (uint64_t)getpagesize(), &stack, sizeof(stack)) &&
	    stack.base == start && stack.size == end - start)
		fibers->vm_stack_size =
			memory__word(&vm->memory, stack.pool + RUBY_POOL_VM_STACK_SIZE);
	vm_stack = end - (fibers->vm_stack_size ?: RUBY_FIBER_VM_STACK_SIZE);
	if (vm_stack <= start || vm_stack >= end)
		return;
	context = memory__word(&vm->memory, live_vm__main_thread(vm) + layout->thread_ec);
	in_fiber = context - memory__word(&vm->memory, context + layout->ec_fiber);
	fibers->incomplete |= fibers->count == MAX_FIBERS;
	if (fibers->incomplete ||
	    !memory__read(&vm->memory, vm_stack - sizeof(words), words, sizeof(words)))
		return;
	for (size_t i = SEARCHED_WORDS; i-- > 0;) {
		/* A word may point to the fiber, or to the context inside it. */
		const uint64_t contexts[] = { words[i] + in_fiber, words[i] };

		for (size_t j = 0; may_be_pointer(words[i]) && j < ARRAY_SIZE(contexts); j++) {
			if (memory__word(&vm->memory, contexts[j] + layout->ec_vm_stack) !=
				    vm_stack ||
			    memory__word(&vm->memory, contexts[j] + layout->ec_fiber) !=
				    contexts[j] - in_fiber)
				continue;
			ARRAY_PUSH(fibers->items, fibers->count, fibers->capacity, contexts[j]);
			return;
		}
	}
}

void vm_fibers__free(struct vm_fibers *fibers)
{
	free(fibers->items);
}

uint64_t live_vm__thread_of_parked(const struct live_vm *vm, uint64_t fiber)
{
	const struct ruby_layout *layout = &vm->vm->layout;
	const struct memory *memory = &vm->memory;
	uint64_t thread, own, resumed;

	if (!memory__word(memory, fiber + layout->ec_vm_stack))
		return 0;
	thread = memory__word(memory, fiber + layout->ec_thread);
	own = memory__word(memory, fiber + layout->ec_fiber);
	resumed = layout->thread_ractor == LAYOUT_ABSENT
			  ? 0
			  : memory__word(memory, own + vm->vm->fiber_resumer +
							 RUBY_RESUMING_FIBER_AFTER_PREV);
	if (resumed && resumed != (uint64_t)layout->qnil)
		return 0;
	return memory__word(memory, thread + layout->thread_ec) == fiber ? 0 : thread;
}

bool live_vm__has_scheduler(const struct live_vm *vm, uint64_t thread)
{
	const struct ruby_layout *layout = &vm->vm->layout;
	uint64_t scheduler;

	if (layout->thread_ractor == LAYOUT_ABSENT || layout->thread_name == LAYOUT_ABSENT)
		return false;
	scheduler = memory__word(&vm->memory,
				 thread + layout->thread_name - RUBY_SCHEDULER_BEFORE_NAME);
	return scheduler && scheduler != (uint64_t)layout->qnil;
}

bool live_vm__has_used_fibers(const struct live_vm *vm, uint64_t thread)
{
	int32_t field = vm->vm->layout.thread_root_fiber;

	return field == LAYOUT_ABSENT || memory__word(&vm->memory, thread + field);
}
