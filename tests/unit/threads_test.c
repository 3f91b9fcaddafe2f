/* Reading threads and stacks from memory that is damaged or that changes between reads. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "ruby/layout/layout_table.h"
#include "ruby/vm/stack_copy.h"
#include "ruby/vm/threads.h"

/* Addresses in the made-up process. */
enum {
	VM_POINTER = 0x100,
	VM = 0x200,
	THREADS = 0x1000,
	THREAD_SIZE = 0x400,
	EC = 0x300, /* within a thread */
	STACK = 0x4000,
	STACK_END = 0x5000,
};

struct fake {
	struct ruby_vm vm;
	uint64_t words[STACK_END / 8];
	unsigned int reads, change_at;
	uint64_t change_address, change_value;
};

static bool read_fake(void *context, uint64_t address, void *to, size_t size)
{
	struct fake *fake = context;

	if (++fake->reads == fake->change_at)
		fake->words[fake->change_address / 8] = fake->change_value;
	if (address < VM_POINTER || address > STACK_END || size > STACK_END - address)
		return false;
	memcpy(to, (const char *)fake->words + address, size);
	return true;
}

static void put(struct fake *fake, uint64_t address, uint64_t value)
{
	fake->words[address / 8] = value;
}

static uint64_t thread_at(uint64_t index)
{
	return THREADS + index * THREAD_SIZE;
}

static uint64_t frame_at(const struct fake *fake, uint64_t index)
{
	return STACK_END - (index + 1) * fake->vm.layout.frame_size;
}

/* A Ruby 2.7 with three threads, of which the first has five frames. */
static struct live_vm make_vm(struct fake *fake)
{
	const struct ruby_layout *layout = &fake->vm.layout;
	uint64_t previous, ec = thread_at(0) + EC;
	bool seen;

	*fake = (struct fake){ .vm.vm_pointer = VM_POINTER };
	fake->vm.layout = *layout_table__find((struct ruby_version){ 2, 7, 8 }, &seen);
	put(fake, VM_POINTER, VM);
	previous = VM + layout->vm_threads;
	for (uint64_t i = 0; i <= 3; i++) {
		uint64_t node = i < 3 ? thread_at(i) : (uint64_t)VM + layout->vm_threads;

		put(fake, previous, node);
		put(fake, node + 8, previous);
		put(fake, thread_at(i) + layout->thread_vm, VM);
		put(fake, thread_at(i) + layout->thread_ec, thread_at(i) + EC);
		put(fake, thread_at(i) + EC + layout->ec_thread, thread_at(i));
		previous = node;
	}
	put(fake, ec + layout->ec_vm_stack, STACK);
	put(fake, ec + layout->ec_vm_stack_size, (STACK_END - STACK) / 8);
	put(fake, ec + layout->ec_cfp, frame_at(fake, 4));
	for (uint64_t i = 0; i < 5; i++)
		put(fake, frame_at(fake, i) + layout->frame_ep, STACK + 16 + i * 24);
	return (struct live_vm){ &fake->vm, 0, { read_fake, fake } };
}

static void assert_listed(const struct live_vm *vm, size_t count, bool complete)
{
	__cleanup(vm_threads__free) struct vm_threads threads = vm_threads__list(vm);

	assert_int_equal(threads.count, count);
	assert_int_equal(threads.complete, complete);
}

static void a_list_that_loops_or_breaks_ends_as_incomplete(void **state)
{
	static struct fake fake;
	struct live_vm vm = make_vm(&fake);

	(void)state;
	assert_listed(&vm, 3, true);
	put(&fake, thread_at(2), thread_at(1));
	assert_listed(&vm, 3, false);
	put(&fake, thread_at(1), 0xdead0000);
	assert_listed(&vm, 2, false);
}

static void assert_kept_after(uint64_t address, uint64_t value, uint64_t count)
{
	static struct fake fake;
	struct live_vm vm = make_vm(&fake);
	uint64_t ec = thread_at(0) + EC;
	struct stack_copy copy;
	struct memory stopped;

	fake.change_at = 30;
	fake.change_address = address;
	fake.change_value = value;
	stack_copy__take(&copy, &vm, ec);
	stopped = stack_copy__memory(&copy);
	assert_int_equal(memory__word(&stopped, ec + fake.vm.layout.ec_cfp),
			 frame_at(&fake, count - 1));
	assert_int_equal(copy.partial, count != 5);
	stack_copy__free(&copy);
}

static void a_copy_keeps_the_frames_that_no_reading_doubts(void **state)
{
	static struct fake fake;
	const struct ruby_layout *layout = &fake.vm.layout;

	(void)state;
	make_vm(&fake);
	assert_kept_after(0, 0, 5);
	assert_kept_after(frame_at(&fake, 2) + layout->frame_pc, 8, 3);
	assert_kept_after(frame_at(&fake, 2) + layout->frame_iseq, 8, 2);
	assert_kept_after(STACK + 3 * 24, 8, 3); /* the fourth frame's method */
	assert_kept_after(thread_at(0) + EC + layout->ec_cfp, frame_at(&fake, 3), 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_list_that_loops_or_breaks_ends_as_incomplete),
		cmocka_unit_test(a_copy_keeps_the_frames_that_no_reading_doubts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
