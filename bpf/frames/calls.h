/* What a call instruction says about its call. */
#pragma once

#include "core/walking.h"

#include "walker/memory.h"

/* What an rb_callinfo says. */
struct call_info {
	__u64 method;
	__u32 flags;
	__u32 argc;
};

/* `address` is the word of an instruction that points to its rb_call_data. */
static __always_inline struct call_info read_call(struct walk *walk, __u64 address)
{
	__u64 info = read_word(walk, read_word(walk, address));

	if (info & RUBY_CALL_INFO_PACKED)
		return (struct call_info){ info >> 32, (__u16)(info >> 16), (__u16)info >> 1 };
	return (struct call_info){ read_word(walk, info + RUBY_CALL_INFO_METHOD),
				   read_word(walk, info + RUBY_CALL_INFO_FLAGS),
				   read_int(walk,
					    info + layout__or_usual(walk->vm.layout.call_info_argc,
								    RUBY_CALL_INFO_ARGC)) };
}

static __always_inline __u32 traits_of(const struct call_info *call)
{
	const __u32 splats = RUBY_CALL_SPLAT | RUBY_CALL_KEYWORD_SPLAT | RUBY_CALL_FORWARDING;

	return (call->flags & splats ? CALL_HAS_SPLAT : 0) |
	       (call->flags & RUBY_CALL_BLOCK_ARGUMENT ? CALL_PASSES_BLOCK : 0);
}
