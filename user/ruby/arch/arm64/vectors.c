#include "ruby/arch/arm64/vectors.h"

#include <string.h>

#define VECTOR_BYTES 16
#define FIELD(first, count) bits_of(step->word, first, count)

struct vector_step {
	struct cpu *cpu;
	uint32_t word;
	const uint8_t *n, *m;
	uint8_t result[VECTOR_BYTES];
	size_t bytes; /* of the result that count: 8 or 16 */
};

static uint64_t lane(const uint8_t *vector, size_t size, size_t index)
{
	uint64_t value = 0;

	memcpy(&value, vector + index * size % VECTOR_BYTES, size);
	return value;
}

static void set_lane(struct vector_step *step, size_t size, size_t index, uint64_t value)
{
	memcpy(step->result + index * size % VECTOR_BYTES, &value, size);
}

static void fill(struct vector_step *step, size_t size, uint64_t value)
{
	for (size_t i = 0; i < step->bytes / size; i++)
		set_lane(step, size, i, value);
}

static uint64_t general(const struct vector_step *step)
{
	return FIELD(5, 5) == STACK_POINTER ? 0 : step->cpu->registers[FIELD(5, 5)];
}

/* Each of these returns whether its destination is a vector. */

static bool set_general(struct vector_step *step, uint64_t value)
{
	if (FIELD(0, 5) != STACK_POINTER)
		step->cpu->registers[FIELD(0, 5)] = value;
	return false;
}

/* movi and mvni */
static bool move_number(struct vector_step *step)
{
	uint64_t byte = FIELD(16, 3) << 5 | FIELD(5, 5), mode = FIELD(12, 4), mask = 0;
	uint64_t flip = FIELD(29, 1) ? ~0ULL : 0;

	for (int i = 0; i < 8; i++)
		mask |= (byte >> i & 1) * 0xff << 8 * i;
	step->cpu->failed |= mode != 0xe && (mode & 1 || mode > 0xa);
	if (mode == 0xe)
		fill(step, flip ? 8 : 1, flip ? mask : byte);
	else
		fill(step, mode < 8 ? 4 : 2, byte << mode % 8 * 4 ^ flip);
	return true;
}

/* dup, ins and umov */
static bool copy_lane(struct vector_step *step)
{
	enum {
		FROM_LANE,
		FROM_GENERAL,
		INSERT_GENERAL = 3,
		TO_GENERAL = 7
	};
	size_t scale = __builtin_ctz(FIELD(16, 5) | 8), size = 1 << scale;
	size_t index = FIELD(16, 5) >> (scale + 1), kind = FIELD(11, 4);
	bool inserts_lane = FIELD(29, 1), is_scalar = FIELD(28, 1);

	if (inserts_lane || kind == INSERT_GENERAL) {
		memcpy(step->result, step->cpu->vectors[FIELD(0, 5)], VECTOR_BYTES);
		set_lane(step, size, index,
			 inserts_lane ? lane(step->n, size, kind >> scale) : general(step));
		return true;
	}
	if (kind == TO_GENERAL)
		return set_general(step, lane(step->n, size, index));
	step->cpu->failed |= kind > FROM_GENERAL;
	step->bytes = is_scalar ? size : step->bytes;
	fill(step, size, kind == FROM_LANE ? lane(step->n, size, index) : general(step));
	return true;
}

/* fmov, to or from a general register */
static bool move_whole(struct vector_step *step)
{
	size_t size = FIELD(31, 1) ? 8 : 4;

	if (!FIELD(16, 1))
		return set_general(step, lane(step->n, size, 0));
	set_lane(step, size, 0, general(step));
	return true;
}

static bool move_scalar(struct vector_step *step)
{
	set_lane(step, 4 << FIELD(22, 1), 0, lane(step->n, 4 << FIELD(22, 1), 0));
	return true;
}

/* and, bic, orr and orn; then eor, and the three that select bits */
static bool combine_bits(struct vector_step *step)
{
	const uint8_t *old = (uint8_t *)step->cpu->vectors[FIELD(0, 5)];

	for (size_t i = 0; i < step->bytes; i++) {
		uint8_t n = step->n[i], m = step->m[i], d = old[i];
		const uint8_t results[] = { n & m,
					    n & ~m,
					    n | m,
					    n | ~m,
					    n ^ m,
					    (n & d) | (m & ~d),
					    (n & m) | (d & ~m),
					    (n & ~m) | (d & m) };

		step->result[i] = results[FIELD(29, 1) << 2 | FIELD(22, 2)];
	}
	return true;
}

/* By the bit for "unsigned", and the opcode of the form with three vectors. */
enum lane_operation {
	LANE_TEST = 0x11,
	LANE_ADD = 0x10,
	LANE_ADD_PAIRS = 0x17,
	LANE_HIGHER = 0x26,
	LANE_SUBTRACT = 0x30,
	LANE_EQUAL = 0x31,
	LANE_GREATER_OF_PAIRS = 0x34,
};

static uint64_t combine(struct vector_step *step, enum lane_operation kind, uint64_t n, uint64_t m)
{
	switch (kind) {
	case LANE_TEST:
		return n & m ? ~0ULL : 0;
	case LANE_EQUAL:
		return n == m ? ~0ULL : 0;
	case LANE_HIGHER:
		return n > m ? ~0ULL : 0;
	case LANE_SUBTRACT:
		return n - m;
	case LANE_GREATER_OF_PAIRS:
		return n > m ? n : m;
	default:
		step->cpu->failed |= kind != LANE_ADD && kind != LANE_ADD_PAIRS;
		return n + m;
	}
}

static bool combine_lanes(struct vector_step *step)
{
	enum lane_operation kind = FIELD(29, 1) << 5 | FIELD(11, 5);
	size_t size = 1 << FIELD(22, 2), count = FIELD(28, 1) ? 1 : step->bytes / size;

	for (size_t i = 0; i < count; i++) {
		const uint8_t *pairs = 2 * i < count ? step->n : step->m;

		if (kind == LANE_ADD_PAIRS || kind == LANE_GREATER_OF_PAIRS)
			set_lane(step, size, i,
				 combine(step, kind, lane(pairs, size, 2 * i % count),
					 lane(pairs, size, 2 * i % count + 1)));
		else
			set_lane(step, size, i,
				 combine(step, kind, lane(step->n, size, i),
					 lane(step->m, size, i)));
	}
	return true;
}

/* cmeq with 0 */
static bool find_zeros(struct vector_step *step)
{
	size_t size = 1 << FIELD(22, 2);

	for (size_t i = 0; i < step->bytes / size; i++)
		set_lane(step, size, i, lane(step->n, size, i) ? 0 : ~0ULL);
	return true;
}

/* xtn */
static bool narrow(struct vector_step *step)
{
	size_t size = 1 << FIELD(22, 2) % 3;

	for (size_t i = 0; i < step->bytes / size; i++)
		set_lane(step, size, i, lane(step->n, 2 * size, i));
	return true;
}

/* shl and ushr */
static bool shift_lanes(struct vector_step *step)
{
	size_t bits = 8U << (31 - __builtin_clz(FIELD(19, 4) | 1)), size = bits / 8;
	size_t left = FIELD(16, 7) % bits;

	for (size_t i = 0; i < (FIELD(28, 1) ? 1 : step->bytes / size); i++)
		set_lane(step, size, i,
			 FIELD(29, 1) ? lane(step->n, size, i) >> (bits - 1 - left) >> 1
				      : lane(step->n, size, i) << left);
	return true;
}

/* addp, of a vector's halves */
static bool add_halves(struct vector_step *step)
{
	set_lane(step, 8, 0, lane(step->n, 8, 0) + lane(step->n, 8, 1));
	return true;
}

/* ext */
static bool extract(struct vector_step *step)
{
	for (size_t i = 0, from = FIELD(11, 4) % step->bytes; i < step->bytes; i++, from++)
		step->result[i] = from < step->bytes ? step->n[from] : step->m[from - step->bytes];
	return true;
}

/* zip, uzp and trn, which are alike on two lanes */
static bool pair_up(struct vector_step *step)
{
	set_lane(step, 8, 0, lane(step->n, 8, FIELD(14, 1)));
	set_lane(step, 8, 1, lane(step->m, 8, FIELD(14, 1)));
	return true;
}

static const struct {
	uint32_t mask, bits;
	bool (*execute)(struct vector_step *step);
} forms[] = {
	{ 0x9ff80c00, 0x0f000400, move_number },  { 0x8fe08400, 0x0e000400, copy_lane },
	{ 0x7fbefc00, 0x1e260000, move_whole },	  { 0xffbffc00, 0x1e204000, move_scalar },
	{ 0x9f20fc00, 0x0e201c00, combine_bits }, { 0x8f200400, 0x0e200400, combine_lanes },
	{ 0xbf3ffc00, 0x0e209800, find_zeros },	  { 0xff3ffc00, 0x0e212800, narrow },
	{ 0xaf80fc00, 0x0f005400, shift_lanes },  { 0xaf80fc00, 0x2f000400, shift_lanes },
	{ 0xfffffc00, 0x5ef1b800, add_halves },	  { 0xbfe08400, 0x2e000000, extract },
	{ 0xffe08c00, 0x4ec00800, pair_up },
};

/* Others have the same bits for a vector, or for one lane alone. */
static bool is_floating(uint32_t word)
{
	return bits_of(word, 28, 1) && !bits_of(word, 30, 1);
}

void vectors__execute(struct cpu *cpu, uint32_t word)
{
	struct vector_step step = { cpu, word, (uint8_t *)cpu->vectors[bits_of(word, 5, 5)],
				    (uint8_t *)cpu->vectors[bits_of(word, 16, 5)],
				    .bytes = 8 << bits_of(word, 30, 1) };

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if ((word & forms[i].mask) != forms[i].bits ||
		    is_floating(word) != is_floating(forms[i].bits))
			continue;
		if (forms[i].execute(&step))
			memcpy(cpu->vectors[bits_of(word, 0, 5)], step.result, VECTOR_BYTES);
		return;
	}
	cpu->failed = true;
}
