/* The threads of a running VM, from its own lists. */
#pragma once

#include "ruby/vm/memory.h"
#include "ruby_vm.h"

struct live_vm {
	const struct ruby_vm *vm;
	uint64_t bias;
	struct memory memory;
};

/* The address of its rb_vm_t, and of that one's main thread; 0 if there is none. */
uint64_t live_vm__address(const struct live_vm *vm);
uint64_t live_vm__main_thread(const struct live_vm *vm);
/* The collector's state, or the main Ractor's where each has its own. */
uint64_t live_vm__objspace(const struct live_vm *vm);
bool live_vm__has_several_heaps(const struct live_vm *vm);

/* Whether this is a thread of the VM, whose context points back at it. */
bool live_vm__has_thread(const struct live_vm *vm, uint64_t thread);

struct vm_thread {
	uint64_t address;
	uint32_t tid;	  /* as libc has it, in the process's own namespace; 0 if it has none */
	bool descheduled; /* an M:N thread that no native thread is running */
};

struct vm_threads {
	struct vm_thread *items;
	size_t count, capacity;
	bool complete; /* not if the lists kept changing, or cannot be followed */
};

/* Ractor by Ractor, oldest first. */
struct vm_threads vm_threads__list(const struct live_vm *vm);
void vm_threads__free(struct vm_threads *threads);
