#include "ruby/arch/arm64/operation.h"

#define FIELD(first, count) bits_of(to->word, first, count)
#define BIT(number) FIELD(number, 1)
#define MRS_TPIDR_EL0 0xd53bd040U
#define AUTHENTICATING_HINTS 0xf0005000U /* by number: autia1716 and the like */
#define STRIPPING_HINTS 0xff000080U	 /* that change x30 */

/* Number 31 is the zero register in most places. */
static int register_at(const struct operation *to, unsigned int first)
{
	return FIELD(first, 5) == STACK_POINTER ? NO_REGISTER : (int)FIELD(first, 5);
}

static void compute(struct operation *to, enum opcode opcode)
{
	to->opcode = opcode;
	to->size = BIT(31) ? 8 : 4;
	to->d = register_at(to, 0);
	to->n = register_at(to, 5);
	to->writes = REGISTER_BIT(to->d);
}

/* For the forms whose destination may be the stack pointer, unless they set the flags. */
static void allow_stack_pointer(struct operation *to)
{
	if (!to->sets_flags)
		to->d = (int)FIELD(0, 5);
	to->writes = REGISTER_BIT(to->d);
}

static void read_address(struct operation *to, uint64_t address)
{
	uint64_t distance = with_sign(FIELD(5, 19) << 2 | FIELD(29, 2), 21);

	compute(to, BIT(31) ? OPCODE_PAGE : OPCODE_ADDRESS);
	to->value = (int64_t)(BIT(31) ? (address & ~PAGE_OFFSET_MASK) + (distance << 12)
				      : address + distance);
	to->n = NO_REGISTER;
	to->size = 8;
	to->is_simulated = true;
}

static void read_sum(struct operation *to)
{
	compute(to, BIT(30) ? OPCODE_SUBTRACT : OPCODE_ADD);
	to->sets_flags = BIT(29);
}

static void read_sum_with_number(struct operation *to)
{
	read_sum(to);
	allow_stack_pointer(to);
	to->n = (int)FIELD(5, 5);
	to->value = FIELD(10, 12) << 12 * BIT(22);
}

static void read_shifted(struct operation *to)
{
	to->m = register_at(to, 16);
	to->modifier = FIELD(22, 2);
	to->amount = FIELD(10, 6);
}

static void read_sum_with_register(struct operation *to)
{
	read_sum(to);
	read_shifted(to);
	if (!BIT(21))
		return;
	allow_stack_pointer(to);
	to->n = (int)FIELD(5, 5);
	to->modifier = EXTEND_UNSIGNED + FIELD(13, 3);
	to->amount = FIELD(10, 3);
}

static void read_logic(struct operation *to)
{
	static const enum opcode opcodes[] = { OPCODE_AND, OPCODE_OR, OPCODE_XOR, OPCODE_AND };

	compute(to, opcodes[FIELD(29, 2)]);
	to->sets_flags = FIELD(29, 2) == 3;
}

/* The number is a run of ones, rotated within an element that repeats. */
static void read_logic_with_number(struct operation *to)
{
	uint32_t lengths = BIT(22) << 6 | (~FIELD(10, 6) & 0x3f);
	unsigned int width = 1U << (31 - __builtin_clz(lengths | 2));
	unsigned int rotation = FIELD(16, 6) % width;
	uint64_t ones = low_bits(FIELD(10, 6) % width + 1);
	uint64_t value = (ones >> rotation | ones << (width - rotation) % width) & low_bits(width);

	read_logic(to);
	allow_stack_pointer(to);
	for (; width < 64; width *= 2)
		value |= value << width;
	to->value = (int64_t)(value & low_bits(to->size * 8));
}

static void read_logic_with_register(struct operation *to)
{
	read_logic(to);
	read_shifted(to);
	to->inverts = BIT(21);
}

static void read_wide_move(struct operation *to)
{
	uint64_t value = (uint64_t)FIELD(5, 16) << 16 * FIELD(21, 2);

	compute(to, FIELD(29, 2) == 3 ? OPCODE_INSERT : OPCODE_OR);
	to->n = NO_REGISTER;
	to->value = (int64_t)((BIT(30) ? value : ~value) & low_bits(to->size * 8));
	to->amount = to->opcode == OPCODE_INSERT ? 16 * FIELD(21, 2) : 0;
}

static void read_bitfield(struct operation *to)
{
	compute(to, OPCODE_BITFIELD);
	to->variant = FIELD(29, 2);
	to->amount = FIELD(16, 6) % (to->size * 8);
	to->value = FIELD(10, 6) % (to->size * 8);
}

static void read_sources(struct operation *to, enum opcode opcode, uint32_t variant)
{
	compute(to, opcode);
	to->m = register_at(to, 16);
	to->variant = variant;
}

static void read_extract(struct operation *to)
{
	read_sources(to, OPCODE_EXTRACT, FIELD(10, 6));
}

static void read_with_carry(struct operation *to)
{
	read_sources(to, OPCODE_WITH_CARRY, 0);
	to->inverts = BIT(30);
	to->sets_flags = BIT(29);
}

static void read_compare_if(struct operation *to)
{
	read_sources(to, OPCODE_COMPARE_IF, BIT(30));
	to->value = BIT(11) ? FIELD(16, 5) : 0;
	to->m = BIT(11) ? NO_REGISTER : to->m;
	to->d = NO_REGISTER;
	to->writes = 0;
	to->condition = FIELD(12, 4);
	to->amount = FIELD(0, 4);
	to->sets_flags = true;
}

static void read_select(struct operation *to)
{
	read_sources(to, OPCODE_SELECT, BIT(10));
	to->inverts = BIT(30);
	to->condition = FIELD(12, 4);
}

static void read_one_source(struct operation *to)
{
	compute(to, OPCODE_ONE_SOURCE);
	to->variant = FIELD(10, 6);
}

static void read_two_sources(struct operation *to)
{
	read_sources(to, OPCODE_TWO_SOURCES, FIELD(10, 6));
}

static void read_multiply(struct operation *to)
{
	read_sources(to, OPCODE_MULTIPLY, FIELD(21, 3));
	to->a = register_at(to, 10);
	to->inverts = BIT(15);
}

static void access(struct operation *to, enum opcode opcode, unsigned int scale)
{
	to->opcode = opcode;
	to->is_vector = BIT(26);
	to->size = 1 << scale;
	to->d = to->is_vector ? (int)FIELD(0, 5) : register_at(to, 0);
	to->n = (int)FIELD(5, 5);
	to->writes = opcode != OPCODE_STORE && !to->is_vector ? REGISTER_BIT(to->d) : 0;
}

static void write_back(struct operation *to, uint32_t mode)
{
	to->write_back = mode == 1   ? WRITE_BACK_AFTER
			 : mode == 3 ? WRITE_BACK_BEFORE
				     : NO_WRITE_BACK;
	to->writes |= to->write_back ? REGISTER_BIT(to->n) : 0;
}

/* Gives the logarithm of its size. */
static unsigned int read_single(struct operation *to)
{
	unsigned int scale = BIT(26) && BIT(23) ? 4 : FIELD(30, 2);

	access(to, (BIT(26) ? BIT(22) : FIELD(22, 2)) ? OPCODE_LOAD : OPCODE_STORE, scale);
	if (!BIT(26) && BIT(23))
		to->signed_size = BIT(22) ? 4 : 8;
	if (to->signed_size && scale == 3)
		*to = (struct operation){ .word = to->word, .opcode = OPCODE_HINT };
	return scale;
}

static void read_scaled(struct operation *to)
{
	to->value = FIELD(10, 12) << read_single(to);
}

static void read_unscaled(struct operation *to)
{
	read_single(to);
	to->value = with_sign(FIELD(12, 9), 9);
	write_back(to, FIELD(10, 2));
}

static void read_indexed(struct operation *to)
{
	to->amount = BIT(12) * read_single(to);
	to->m = register_at(to, 16);
	to->modifier = EXTEND_UNSIGNED + FIELD(13, 3);
}

static void read_pair(struct operation *to)
{
	unsigned int scale = 2 + (BIT(26) ? FIELD(30, 2) % 3 : BIT(31));

	access(to, BIT(22) ? OPCODE_LOAD : OPCODE_STORE, scale);
	to->is_pair = true;
	to->a = to->is_vector ? (int)FIELD(10, 5) : register_at(to, 10);
	to->writes |= BIT(22) && !to->is_vector ? REGISTER_BIT(to->a) : 0;
	to->signed_size = !to->is_vector && BIT(30) ? 8 : 0;
	to->value = with_sign(FIELD(15, 7), 7) * to->size;
	write_back(to, FIELD(23, 2));
}

static void read_literal(struct operation *to, uint64_t address)
{
	bool is_prefetch = !BIT(26) && FIELD(30, 2) == 3;

	to->opcode = OPCODE_HINT;
	if (is_prefetch)
		return;
	access(to, OPCODE_LOAD, 2 + (BIT(26) ? FIELD(30, 2) % 3 : BIT(30)));
	to->signed_size = !to->is_vector && BIT(31) ? 8 : 0;
	to->n = NO_REGISTER;
	to->value = (int64_t)(address + with_sign(FIELD(5, 19), 19) * INSTRUCTION_BYTES);
	to->is_simulated = true;
}

/* ldar, stlr and the exclusive ones. A probe between those would make them fail for ever. */
static void read_ordered(struct operation *to)
{
	access(to, BIT(22) ? OPCODE_LOAD : OPCODE_STORE, FIELD(30, 2));
	to->status = BIT(22) || BIT(23) ? NO_REGISTER : register_at(to, 16);
	to->writes |= REGISTER_BIT(to->status);
	to->is_refused = true;
}

static void read_exchange_if(struct operation *to)
{
	access(to, OPCODE_EXCHANGE_IF, FIELD(30, 2));
	to->a = to->d;
	to->d = register_at(to, 16);
	to->writes = REGISTER_BIT(to->d);
	to->is_refused = true;
}

static void read_atomic(struct operation *to)
{
	const uint32_t ldapr = 12;

	access(to, FIELD(12, 4) == ldapr ? OPCODE_LOAD : OPCODE_ATOMIC, FIELD(30, 2));
	to->a = register_at(to, 16);
	to->variant = FIELD(12, 4);
}

static void branch(struct operation *to, enum opcode opcode, uint64_t address, unsigned int first,
		   unsigned int count)
{
	to->opcode = opcode;
	to->value = (int64_t)(address + with_sign(FIELD(first, count), count) * INSTRUCTION_BYTES);
	to->writes = opcode == OPCODE_CALL ? REGISTER_BIT(LINK_REGISTER) : 0;
	to->is_simulated = true;
}

static void read_jump(struct operation *to, uint64_t address)
{
	branch(to, BIT(31) ? OPCODE_CALL : OPCODE_JUMP, address, 0, 26);
}

static void read_if(struct operation *to, uint64_t address)
{
	branch(to, OPCODE_IF, address, 5, 19);
	to->condition = FIELD(0, 4);
	to->is_refused = BIT(4);
}

static void read_test(struct operation *to, uint64_t address)
{
	branch(to, BIT(25) ? OPCODE_IF_CLEAR : OPCODE_IF_ZERO, address, 5, BIT(25) ? 14 : 19);
	to->n = register_at(to, 0);
	to->size = BIT(31) ? 8 : 4;
	to->amount = BIT(25) ? BIT(31) << 5 | FIELD(19, 5) : 0;
	to->inverts = BIT(24);
}

/* With bit 11 it authenticates its target, and retaa has no register for that. */
static void read_indirect(struct operation *to)
{
	static const enum opcode opcodes[] = { OPCODE_JUMP, OPCODE_CALL, OPCODE_RETURN,
					       OPCODE_TRAP };

	branch(to, opcodes[FIELD(21, 2)], 0, 0, 1);
	to->value = 0;
	to->n = (int)FIELD(5, 5);
	to->is_refused = BIT(11);
}

static void read_trap(struct operation *to)
{
	to->opcode = OPCODE_TRAP;
	to->is_refused = true;
}

static void read_hint(struct operation *to)
{
	uint32_t bit = BIT(12) || FIELD(10, 2) ? 0 : 1U << FIELD(5, 5);

	to->opcode = OPCODE_HINT;
	to->writes = bit & STRIPPING_HINTS ? REGISTER_BIT(LINK_REGISTER) : 0;
	to->is_refused = bit & AUTHENTICATING_HINTS;
}

static void read_thread_pointer(struct operation *to)
{
	compute(to, OPCODE_THREAD_POINTER);
	to->n = NO_REGISTER;
}

/* Few write a general register: conversions to an integer, fmov, smov and umov. */
static void read_vector(struct operation *to)
{
	bool converts =
		(to->word & 0x5f20fc00) == 0x1e200000 || (to->word & 0x5f200000) == 0x1e000000;
	bool is_to_vector = FIELD(17, 2) == 1 || FIELD(16, 3) == 7;
	bool moves_lane = (to->word & 0xbfe0ec00) == 0x0e002c00;

	to->opcode = OPCODE_VECTOR;
	to->writes =
		(converts && !is_to_vector) || moves_lane ? REGISTER_BIT(register_at(to, 0)) : 0;
	to->sets_flags = (to->word & 0x5f203c00) == 0x1e202000 ||
			 (to->word & 0x5f200c00) == 0x1e200400 ||
			 (converts && FIELD(16, 5) == 0x1e);
}

static void read_vector_structure(struct operation *to)
{
	to->writes = BIT(23) ? REGISTER_BIT((int)FIELD(5, 5)) : 0;
}

/* Any field that can name a register may be one that it writes. svc gives a result. */
static void read_unknown(struct operation *to)
{
	bool is_access = (to->word & 0x0a000000) == 0x08000000;

	to->writes = 1U << FIELD(0, 5) | (FIELD(24, 8) == 0xd4);
	if (is_access)
		to->writes |= 1U << FIELD(5, 5) | 1U << FIELD(10, 5) | 3U << FIELD(16, 5);
	to->sets_flags = to->is_refused = true;
}

/* By the bits that are fixed in each. The first that fits counts. */
static const struct encoding_form {
	uint32_t mask, bits;
	void (*read)(struct operation *to);
	void (*read_at)(struct operation *to, uint64_t address);
} forms[] = {
	{ 0x3b000000, 0x39000000, read_scaled, NULL },
	{ 0x1f000000, 0x0a000000, read_logic_with_register, NULL },
	{ 0x7c000000, 0x14000000, NULL, read_jump },
	{ 0x1f800000, 0x11000000, read_sum_with_number, NULL },
	{ 0x3e000000, 0x2c000000, read_pair, NULL },
	{ 0x7e000000, 0x28000000, read_pair, NULL },
	{ 0xfe400000, 0x68400000, read_pair, NULL },
	{ 0xff000000, 0x54000000, NULL, read_if },
	{ 0x7c000000, 0x34000000, NULL, read_test },
	{ 0x1f000000, 0x10000000, NULL, read_address },
	{ 0x1f800000, 0x12800000, read_wide_move, NULL },
	{ 0x1f800000, 0x12000000, read_logic_with_number, NULL },
	{ 0x1f800000, 0x13000000, read_bitfield, NULL },
	{ 0x7fa00000, 0x13800000, read_extract, NULL },
	{ 0x1f000000, 0x0b000000, read_sum_with_register, NULL },
	{ 0x1fe0fc00, 0x1a000000, read_with_carry, NULL },
	{ 0x3fe00410, 0x3a400000, read_compare_if, NULL },
	{ 0x3fe00800, 0x1a800000, read_select, NULL },
	{ 0x7fff0000, 0x5ac00000, read_one_source, NULL },
	{ 0x7fe0d000, 0x1ac00000, read_two_sources, NULL },
	{ 0x7f000000, 0x1b000000, read_multiply, NULL },
	{ 0x3b200000, 0x38000000, read_unscaled, NULL },
	{ 0x3b200c00, 0x38200800, read_indexed, NULL },
	{ 0x3f200c00, 0x38200000, read_atomic, NULL },
	{ 0x3b000000, 0x18000000, NULL, read_literal },
	{ 0x3f200000, 0x08000000, read_ordered, NULL },
	{ 0x3fa07c00, 0x08a07c00, read_exchange_if, NULL },
	{ 0xbe000000, 0x0c000000, read_vector_structure, NULL },
	{ 0x0e000000, 0x0e000000, read_vector, NULL },
	{ 0xfe9f0000, 0xd61f0000, read_indirect, NULL },
	{ 0xffffe01f, 0xd503201f, read_hint, NULL },
	{ 0xffffffe0, MRS_TPIDR_EL0, read_thread_pointer, NULL },
	{ 0xffe0001f, 0xd4200000, read_trap, NULL },
	{ 0xffff0000, 0x00000000, read_trap, NULL },
	{ 0, 0, read_unknown, NULL },
};

struct operation operation__of(uint32_t word, uint64_t address)
{
	struct operation operation = { word,	       0,
				       OPCODE_UNKNOWN, NO_REGISTER,
				       NO_REGISTER,    NO_REGISTER,
				       NO_REGISTER,    .status = NO_REGISTER };
	const struct encoding_form *form = forms;

	while ((word & form->mask) != form->bits)
		form++;
	if (form->read)
		form->read(&operation);
	else
		form->read_at(&operation, address);
	return operation;
}

bool operation__is_constant(const struct operation *operation)
{
	return operation->opcode == OPCODE_OR && operation->n == NO_REGISTER &&
	       operation->m == NO_REGISTER && !operation->inverts;
}

int operation__copied(const struct operation *operation)
{
	if (operation->value || operation->amount || operation->inverts || operation->sets_flags)
		return NO_REGISTER;
	if (operation->opcode == OPCODE_OR && operation->n == NO_REGISTER)
		return operation->m;
	return operation->opcode == OPCODE_ADD && operation->m == NO_REGISTER ? operation->n
									      : NO_REGISTER;
}
