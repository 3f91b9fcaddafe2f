/* For tests of --diagnose: a small VM with one frame, whose contents the test chooses. */
#pragma once

#include "diagnose/reproducer.h"
#include "diagnose/reproductions.h"
#include "ruby/layout/layout_table.h"
#include "ruby_constants.h"

#define THREAD_POINTER 0x7f0000001000ULL
#define CONTEXT 0x7f0000002000ULL
#define STACK 0x7f0000010000ULL
#define STACK_WORDS 1024ULL
#define HEAP 0x7f0000100000ULL

static inline void put_word(struct evidence *evidence, uint64_t address, uint64_t value)
{
	sparse_memory__add(&evidence->memory, address, &value, sizeof(value));
}

/* The frame's iseq and environment are wherever these point. */
static inline struct evidence *one_frame(enum failure_kind kind, uint64_t iseq, uint64_t ep)
{
	struct evidence *evidence = evidence__new(kind, text__of("libruby.so"), text__of(""));
	struct ruby_layout *layout = &evidence->inputs.vm.layout;
	uint64_t frame;
	bool seen;

	*layout = *layout_table__find((struct ruby_version){ 3, 4, 8 }, &seen);
	frame = STACK + STACK_WORDS * RUBY_VALUE_SIZE - 2ULL * layout->frame_size;
	evidence->inputs.vm.context.access = CONTEXT_TLS_FIXED;
	evidence->inputs.walk.thread_pointer = THREAD_POINTER;
	put_word(evidence, THREAD_POINTER, CONTEXT);
	put_word(evidence, CONTEXT + layout->ec_vm_stack, STACK);
	put_word(evidence, CONTEXT + layout->ec_vm_stack_size, STACK_WORDS);
	put_word(evidence, CONTEXT + layout->ec_cfp, frame);
	put_word(evidence, CONTEXT + layout->ec_thread, 0);
	put_word(evidence, frame + layout->frame_iseq, iseq);
	put_word(evidence, frame + layout->frame_ep, ep);
	sparse_memory__add(&evidence->memory, frame, NULL, layout->frame_size);
	return evidence;
}

static inline struct listeners listeners_of(struct reproductions *reproductions)
{
	struct listeners listeners = { 0 };

	listeners__add(&listeners, reproductions__listener(reproductions));
	return listeners;
}
