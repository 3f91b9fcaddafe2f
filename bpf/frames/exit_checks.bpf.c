/* Only an exit that is walked pays for these reads. The others take over their result. */
#include "frames/exit_checks.h"

#include "core/walking.h"

#include "walker/memory.h"

#define LARGEST_FIXNUM ((1LL << 62) - 1)
#define LARGEST_SHIFT 63 /* that either JIT compiles inline */
#define MAX_BLOCK_LEVELS 8

static __always_inline __u64 magnitude(__s64 number)
{
	return number < 0 ? -number : number;
}

static __always_inline bool is_fixnum_sized(__s64 number)
{
	return number <= LARGEST_FIXNUM && number >= -LARGEST_FIXNUM - 1;
}

static __always_inline bool overflows(__u32 check, __s64 left, __s64 right)
{
	__u64 limit = LARGEST_FIXNUM + ((left ^ right) < 0);

	if (check == CHECK_PRODUCT)
		return right && magnitude(left) > limit / magnitude(right);
	if (check == CHECK_SHIFT)
		return (__u64)right <= LARGEST_SHIFT &&
		       (__s64)((__u64)left << 1 << right) >> right >> 1 != left;
	return !is_fixnum_sized(check == CHECK_DIFFERENCE ? left - right : left + right);
}

/* These take VALUEs. */
static __always_inline int check_integers(__u32 check, __s64 left, __s64 right)
{
	if (!(left & right & RUBY_FIXNUM_FLAG))
		return 0;
	if (check == CHECK_DIVISOR)
		return right >> 1 ? 0 : EVIDENCE_ZERO_DIVISOR;
	return overflows(check, left >> 1, right >> 1) ? EVIDENCE_OVERFLOW : 0;
}

/* The instruction's own operands are numbered from 1. */
static __always_inline __u64 instruction_word(struct walk *walk, __u64 number)
{
	__u64 pc = read_word(walk, walk->cfp + walk->vm.layout.frame_pc);

	return read_word(walk, pc + number * RUBY_VALUE_SIZE);
}

static __always_inline int check_arithmetic(struct walk *walk, __u32 check, __u64 first,
					    __u32 length)
{
	const __u64 one = 1 << 1 | RUBY_FIXNUM_FLAG;
	__u64 left = read_word(walk, first), right = one;

	/* putobject_INT2FIX_0_ is taken for a 1 too: no shift by 0 exits. */
	if (check == CHECK_LITERAL_SHIFT && length > 1)
		right = instruction_word(walk, 1);
	else if (check != CHECK_LITERAL_SHIFT && check != CHECK_SUCCESSOR)
		right = read_word(walk, first + RUBY_VALUE_SIZE);
	return check_integers(check == CHECK_LITERAL_SHIFT ? CHECK_SHIFT : check, (__s64)left,
			      (__s64)right);
}

static __always_inline int check_ractors(struct walk *walk)
{
	walk->failed |= !walk->vm.single_ractor;
	return read_word(walk, walk->bias + walk->vm.single_ractor) ? 0 : EVIDENCE_RACTORS;
}

/* The parameter belongs to a method that is some levels of blocks further out. */
static __always_inline int check_block_parameter(struct walk *walk)
{
	__u64 level = instruction_word(walk, 2);
	__u64 ep = read_word(walk, walk->cfp + walk->vm.layout.frame_ep);

	walk->failed |= level > MAX_BLOCK_LEVELS;
	for (__u64 i = 0; i < MAX_BLOCK_LEVELS && i < level; i++)
		ep = read_word(walk, ep - RUBY_VALUE_SIZE) & ~(__u64)RUBY_ENV_TAG_MASK;
	return read_word(walk, ep) & RUBY_FRAME_FLAG_MODIFIED_BLOCK_PARAM ? EVIDENCE_BLOCK_IS_OBJECT
									  : 0;
}

static __always_inline int evidence_of(struct walk *walk, __u32 check, __u64 first, __u32 length)
{
	switch (check) {
	case CHECK_RACTORS:
		return check_ractors(walk);
	case CHECK_FROZEN_AND_RACTORS:
		return check_ractors(walk) |
		       (read_word(walk, read_word(walk, first)) & RUBY_FL_FREEZE ? EVIDENCE_FROZEN
										 : 0);
	case CHECK_REST: /* expandarray's flag */
		return instruction_word(walk, 2) ? EVIDENCE_REST : 0;
	case CHECK_FLIP_FLOP: /* getspecial's type */
		return instruction_word(walk, 2) ? 0 : EVIDENCE_FLIP_FLOP;
	case CHECK_BLOCK_PARAMETER:
		return check_block_parameter(walk);
	default:
		return check_arithmetic(walk, check, first, length);
	}
}

__noinline int check_exit(struct walk *walk, __u32 check, __u64 first, __u32 length)
{
	int evidence;

	if (!walk)
		return 0;
	walk->failed = 0;
	evidence = check == CHECK_NOTHING ? 0 : evidence_of(walk, check, first, length);
	return walk->failed ? 0 : evidence | EVIDENCE_CHECKED;
}
