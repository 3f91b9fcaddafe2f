/* The fibers of a running VM. Each is known by the address of its execution context. */
#pragma once

#include "ruby/vm/threads.h"

/* They include running fibers, root fibers and some that have ended. Zero it to begin. */
struct vm_fibers {
	uint64_t *items;
	size_t count, capacity;
	bool incomplete;
	uint64_t vm_stack_size; /* once their pool has been found */
};

/* From 3.3 the VM lists them for its JIT. False for an older one. */
bool vm_fibers__add_listed(struct vm_fibers *fibers, const struct live_vm *vm);
/* From 2.7 to 3.2: adds the one that has its stacks in this anonymous mapping, if any does. */
void vm_fibers__add_from_stack(struct vm_fibers *fibers, const struct live_vm *vm, uint64_t start,
			       uint64_t end);
void vm_fibers__free(struct vm_fibers *fibers);

/* If it has begun and is neither running nor under one that it has resumed, its thread; else 0. */
uint64_t live_vm__thread_of_parked(const struct live_vm *vm, uint64_t fiber);
bool live_vm__has_scheduler(const struct live_vm *vm, uint64_t thread);
bool live_vm__has_used_fibers(const struct live_vm *vm, uint64_t thread);
