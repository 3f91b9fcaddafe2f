/*
 * An instruction is prefixes, an opcode in one of several maps, a ModRM byte with the SIB byte and
 * displacement that it asks for, and perhaps a constant. Only opcodes that are listed here are
 * read: one that is assigned later could have a constant of any size.
 */
#include "ruby/arch/x86_64/encoding.h"

#include <string.h>
#include <sys/param.h>

#include "registers.h"
#include "util/common.h"

enum {
	OPERAND_SIZE_PREFIX = 0x66,
	ADDRESS_SIZE_PREFIX = 0x67,
	LOCK_PREFIX = 0xf0,
	REPNE_PREFIX = 0xf2,
	REP_PREFIX = 0xf3,
	FS_PREFIX = 0x64,
	GS_PREFIX = 0x65,
	SHORT_VEX_PREFIX = 0xc5,
	LONG_VEX_PREFIX = 0xc4,
	EVEX_PREFIX = 0x62,
	ESCAPE = 0x0f,
	ESCAPE_TO_MAP_2 = 0x38,
	ESCAPE_TO_MAP_3 = 0x3a,
};

/* Sets of the prefixes that choose among an opcode's instructions, in the order of VEX.pp. */
enum {
	PLAIN = 1,
	WITH_66 = 2,
	WITH_F3 = 4,
	WITH_F2 = 8,
	WITH_ANY = 15,
};

enum scheme {
	LEGACY = 1,
	VEX = 2,
	EVEX = 4,
};

enum trait {
	WRITES_REG = 1 << 0,  /* the register in ModRM.reg */
	WRITES_RM = 1 << 1,   /* that in ModRM.rm, if it is no address */
	WRITES_VVVV = 1 << 2, /* that in VEX.vvvv */
	WRITES_RAX = 1 << 3,
	WRITES_RCX = 1 << 4,
	WRITES_RDX = 1 << 5,
	WRITES_FLAGS = 1 << 6,
	TRAPS = 1 << 7,
	IS_IDLE = 1 << 8,
	HAS_CONSTANT = 1 << 9, /* of one byte, as all in map 3 have */
	LACKS_MODRM = 1 << 10,
	ONLY_MEMORY = 1 << 11,
	HAS_NO_SURE_LENGTH = 1 << 12,
};

#define MAP_COUNT 7
#define MAP_WITH_CONSTANTS 3

/* Each map's opcodes that have an instruction, as pairs of a first and a last. */
static const char *const vex_opcodes[MAP_COUNT] = {
	[1] = "10-17 28-2f 41-42 44-47 4a-4b 50-77 7c-7f 90-93 98-99 ae-ae c2-c2 c4-c6 d0-fe ",
	[2] = "00-0f 13-13 16-1a 1c-1e 20-25 28-41 45-47 49-49 4b-4b 50-53 58-5a 5c-5c 5e-5e 72-72 "
	      "78-79 8c-8c 8e-8e 90-93 96-9f a6-b1 b4-bf cf-cf db-ef f2-f3 f5-f7 ",
	[3] = "00-02 04-06 08-0f 14-19 1d-1d 20-22 30-33 38-39 40-42 44-44 46-46 48-4c 5c-63 68-6f "
	      "78-7f ce-cf df-df f0-f0 ",
};
static const char *const evex_opcodes[MAP_COUNT] = {
	[1] = "10-17 28-2f 51-51 54-76 78-7b 7e-7f c2-c2 c4-c6 d1-d6 d8-ef f1-f6 f8-fe ",
	[2] = "00-00 04-04 0b-0d 10-16 18-2d 30-40 42-47 4c-55 58-5b 62-66 68-68 70-73 75-7f 83-83 "
	      "88-8b 8d-8d 8f-93 96-a3 a6-af b4-bf c4-c4 c6-c8 ca-cd cf-cf dc-df ",
	[3] = "00-01 03-05 08-0b 0f-0f 14-1b 1d-23 25-27 38-3b 3e-3f 42-44 50-51 54-57 66-67 70-73 "
	      "c2-c2 ce-cf ",
	[5] = "10-11 1d-1d 2a-2a 2c-2f 51-51 58-5f 6e-6e 78-7e ",
	[6] = "13-13 2c-2d 42-43 4c-4f 56-57 96-9f a6-af b6-bf d6-d7 ",
};

struct opcode_rule {
	uint8_t schemes, map, prefixes, first_opcode, last_opcode;
	uint16_t traits;
	uint8_t modrm_mask, modrm;
};

#define MODRM(byte) 0xff, (byte)
#define REGISTER_FORM(digit) 0xf8, 0xc0 | (digit) << 3
#define ANY_FORM(digit) 0x38, (digit) << 3
#define ANY_MODRM 0, 0

/* The first that fits holds. A vector instruction that has none changes only vectors and memory. */
static const struct opcode_rule rules[] = {
	/* rdssp, incssp, saveprevssp, rstorssp and wrss */
	{ LEGACY, 1, WITH_F3, 0x1e, 0x1e, WRITES_RM | IS_IDLE, REGISTER_FORM(1) },
	{ LEGACY, 1, WITH_F3, 0xae, 0xae, 0, REGISTER_FORM(5) },
	{ LEGACY, 1, WITH_F3, 0x01, 0x01, 0, MODRM(0xea) },
	{ LEGACY, 1, WITH_F3, 0x01, 0x01, ONLY_MEMORY | WRITES_FLAGS, ANY_FORM(5) },
	{ LEGACY, 2, PLAIN, 0xf6, 0xf6, ONLY_MEMORY, ANY_MODRM },
	/* ud1, which is clang's trap, and ud0, which has a ModRM byte on only some processors */
	{ LEGACY, 1, WITH_ANY, 0xb9, 0xb9, TRAPS, ANY_MODRM },
	{ LEGACY, 1, WITH_ANY, 0xff, 0xff, HAS_NO_SURE_LENGTH, ANY_MODRM },
	/* serialize, xsusldtrk, xresldtrk, rdpkru, wrpkru and rdpid */
	{ LEGACY, 1, PLAIN | WITH_F2, 0x01, 0x01, 0, MODRM(0xe8) },
	{ LEGACY, 1, WITH_F2, 0x01, 0x01, 0, MODRM(0xe9) },
	{ LEGACY, 1, PLAIN, 0x01, 0x01, WRITES_RAX | WRITES_RDX, MODRM(0xee) },
	{ LEGACY, 1, PLAIN, 0x01, 0x01, 0, MODRM(0xef) },
	{ LEGACY, 1, WITH_F3, 0xc7, 0xc7, WRITES_RM, REGISTER_FORM(7) },
	/* AMD's prefetches */
	{ LEGACY, 1, PLAIN, 0x0d, 0x0d, ONLY_MEMORY | IS_IDLE, ANY_MODRM },
	/* ptwrite, umonitor, tpause and umwait */
	{ LEGACY, 1, WITH_F3, 0xae, 0xae, 0, ANY_FORM(4) },
	{ LEGACY, 1, WITH_F3, 0xae, 0xae, 0, REGISTER_FORM(6) },
	{ LEGACY, 1, WITH_66 | WITH_F2, 0xae, 0xae, WRITES_FLAGS, REGISTER_FORM(6) },
	/* movdir64b, movdiri and the three of GFNI */
	{ LEGACY, 2, WITH_66, 0xf8, 0xf8, ONLY_MEMORY, ANY_MODRM },
	{ LEGACY, 2, PLAIN, 0xf9, 0xf9, ONLY_MEMORY, ANY_MODRM },
	{ LEGACY, 2, WITH_66, 0xcf, 0xcf, 0, ANY_MODRM },
	{ LEGACY, 3, WITH_66, 0xce, 0xcf, 0, ANY_MODRM },

	/* vzeroupper and vzeroall */
	{ VEX, 1, WITH_ANY, 0x77, 0x77, LACKS_MODRM, ANY_MODRM },
	/* Shuffles, shifts by a constant, comparisons, vpinsrw and vpextrw */
	{ VEX | EVEX, 1, WITH_ANY, 0x70, 0x73, HAS_CONSTANT, ANY_MODRM },
	{ VEX | EVEX, 1, WITH_ANY, 0xc5, 0xc5, HAS_CONSTANT | WRITES_REG, ANY_MODRM },
	{ VEX | EVEX, 1, WITH_ANY, 0xc2, 0xc6, HAS_CONSTANT, ANY_MODRM },
	/* Conversions to an integer */
	{ VEX | EVEX, 1, WITH_ANY, 0x2c, 0x2d, WRITES_REG, ANY_MODRM },
	{ EVEX, 5, WITH_ANY, 0x2c, 0x2d, WRITES_REG, ANY_MODRM },
	{ EVEX, 1, WITH_F3 | WITH_F2, 0x78, 0x79, WRITES_REG, ANY_MODRM },
	{ EVEX, 5, WITH_F3 | WITH_F2, 0x78, 0x79, WRITES_REG, ANY_MODRM },
	/* vmovmsk, kmov, vpmovmskb, vmovd, vmovw and the extractions */
	{ VEX, 1, WITH_ANY, 0x50, 0x50, WRITES_REG, ANY_MODRM },
	{ VEX, 1, WITH_ANY, 0x93, 0x93, WRITES_REG, ANY_MODRM },
	{ VEX, 1, WITH_ANY, 0xd7, 0xd7, WRITES_REG, ANY_MODRM },
	{ VEX | EVEX, 1, WITH_66, 0x7e, 0x7e, WRITES_RM, ANY_MODRM },
	{ EVEX, 5, WITH_66, 0x7e, 0x7e, WRITES_RM, ANY_MODRM },
	{ VEX | EVEX, 3, WITH_ANY, 0x14, 0x17, WRITES_RM, ANY_MODRM },
	/* vcomis, kortest, ktest, vtestp and vptest */
	{ VEX | EVEX, 1, WITH_ANY, 0x2e, 0x2f, WRITES_FLAGS, ANY_MODRM },
	{ EVEX, 5, WITH_ANY, 0x2e, 0x2f, WRITES_FLAGS, ANY_MODRM },
	{ VEX, 1, WITH_ANY, 0x98, 0x99, WRITES_FLAGS, ANY_MODRM },
	{ VEX, 2, WITH_ANY, 0x0e, 0x0f, WRITES_FLAGS, ANY_MODRM },
	{ VEX, 2, WITH_ANY, 0x17, 0x17, WRITES_FLAGS, ANY_MODRM },
	/* The comparisons of strings */
	{ VEX, 3, WITH_ANY, 0x61, 0x61, WRITES_FLAGS | WRITES_RCX, ANY_MODRM },
	{ VEX, 3, WITH_ANY, 0x63, 0x63, WRITES_FLAGS | WRITES_RCX, ANY_MODRM },
	{ VEX, 3, WITH_ANY, 0x60, 0x62, WRITES_FLAGS, ANY_MODRM },
	/* cmpccxadd and andn; blsi and its like; mulx; bzhi and bextr; the rest of BMI2 */
	{ VEX, 2, WITH_ANY, 0xe0, 0xf2, WRITES_REG | WRITES_FLAGS, ANY_MODRM },
	{ VEX, 2, WITH_ANY, 0xf3, 0xf3, WRITES_VVVV | WRITES_FLAGS, ANY_MODRM },
	{ VEX, 2, WITH_ANY, 0xf6, 0xf6, WRITES_REG | WRITES_VVVV, ANY_MODRM },
	{ VEX, 2, PLAIN, 0xf5, 0xf7, WRITES_REG | WRITES_FLAGS, ANY_MODRM },
	{ VEX, 2, WITH_ANY, 0xf5, 0xf7, WRITES_REG, ANY_MODRM },
	{ VEX, 3, WITH_ANY, 0xf0, 0xf0, WRITES_REG, ANY_MODRM },
};

/* An instruction's bytes, and the fields that have been read from them. */
struct encoding_reader {
	const uint8_t *bytes;
	size_t size, at; /* `at` goes past `size` if the instruction is cut off */
	enum scheme scheme;
	uint8_t prefix, map, opcode;
	uint8_t high_reg, high_rm; /* 8 or 0, to be added to a register's number */
	uint8_t vvvv;
	bool is_locked, has_rex;
	bool moves_address; /* a prefix adds a base to an address, or cuts it to 32 bits */
};

static uint8_t peek(const struct encoding_reader *reader)
{
	return reader->at < reader->size ? reader->bytes[reader->at] : 0;
}

static uint8_t take(struct encoding_reader *reader)
{
	uint8_t byte = peek(reader);

	reader->at++;
	return byte;
}

static bool take_if(struct encoding_reader *reader, uint8_t byte)
{
	bool matches = peek(reader) == byte;

	reader->at += matches;
	return matches;
}

/* es, cs, ss and ds, which mean nothing in 64-bit code but `notrack` or a hint. */
static bool is_unused_segment(uint8_t byte)
{
	return (byte & 0xe7) == 0x26;
}

static bool take_prefix(struct encoding_reader *reader)
{
	uint8_t byte = peek(reader);

	if (byte == REP_PREFIX || byte == REPNE_PREFIX)
		reader->prefix = byte == REP_PREFIX ? WITH_F3 : WITH_F2;
	else if (byte == OPERAND_SIZE_PREFIX)
		reader->prefix = reader->prefix == PLAIN ? WITH_66 : reader->prefix;
	else if (byte == LOCK_PREFIX)
		reader->is_locked = true;
	else if (byte == ADDRESS_SIZE_PREFIX || byte == FS_PREFIX || byte == GS_PREFIX)
		reader->moves_address = true;
	else if (!is_unused_segment(byte))
		return false;
	reader->at++;
	return true;
}

/* REX is 0100WRXB. One that another prefix follows is ignored. */
static void take_prefixes(struct encoding_reader *reader)
{
	for (;;) {
		uint8_t rex = (peek(reader) & 0xf0) == 0x40 ? take(reader) : 0;

		if (take_prefix(reader) || (peek(reader) & 0xf0) == 0x40)
			continue;
		reader->has_rex = rex;
		reader->high_reg = rex & 4 ? 8 : 0;
		reader->high_rm = rex & 1 ? 8 : 0;
		return;
	}
}

/*
 * Registers' bits are inverted. False if a bit that must be fixed is not, as in APX's forms.
 *
 *   c5  RvvvvLpp
 *   c4  RXBmmmmm WvvvvLpp
 *   62  RXBR0mmm Wvvvv1pp zLLbVaaa
 */
static bool take_vector_prefix(struct encoding_reader *reader)
{
	bool is_alone = reader->prefix == PLAIN && !reader->is_locked && !reader->has_rex;
	uint8_t kind = take(reader), first = take(reader);
	uint8_t second = kind == SHORT_VEX_PREFIX ? first : take(reader);

	reader->scheme = kind == EVEX_PREFIX ? EVEX : VEX;
	reader->map = kind == SHORT_VEX_PREFIX ? 1 : first & (kind == EVEX_PREFIX ? 0x0f : 0x1f);
	reader->high_reg = first & 0x80 ? 0 : 8;
	reader->high_rm = kind == SHORT_VEX_PREFIX || first & 0x20 ? 0 : 8;
	reader->vvvv = ~second >> 3 & 0x0f;
	reader->prefix = 1 << (second & 3);
	reader->at += kind == EVEX_PREFIX;
	return is_alone && reader->map < MAP_COUNT && (kind != EVEX_PREFIX || second & 4);
}

static bool is_assigned(const struct encoding_reader *reader)
{
	static const char digits[] = "0123456789abcdef";
	const char opcode[] = { digits[reader->opcode >> 4], digits[reader->opcode & 0x0f] };
	const char *range = (reader->scheme == VEX ? vex_opcodes : evex_opcodes)[reader->map];

	for (; range && *range; range += strlen("00-00 "))
		if (memcmp(range, opcode, sizeof(opcode)) <= 0 &&
		    memcmp(opcode, range + strlen("00-"), sizeof(opcode)) <= 0)
			return true;
	return false;
}

static bool names_register(uint8_t modrm)
{
	return modrm >> 6 == 3;
}

static const struct opcode_rule *find_rule(const struct encoding_reader *reader)
{
	uint8_t modrm = peek(reader);

	for (const struct opcode_rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++)
		if (rule->map == reader->map && rule->first_opcode <= reader->opcode &&
		    reader->opcode <= rule->last_opcode && (rule->schemes & reader->scheme) &&
		    (rule->prefixes & reader->prefix) &&
		    (modrm & rule->modrm_mask) == rule->modrm &&
		    !((rule->traits & ONLY_MEMORY) && names_register(modrm)))
			return rule;
	return NULL;
}

/* ModRM is mod, reg and rm in 2, 3 and 3 bits. The lowest three of SIB are its base. */
static void take_address(struct encoding_reader *reader, uint8_t modrm, struct encoding *encoding)
{
	const uint8_t with_sib = 4, without_base = 5;
	uint8_t mod = modrm >> 6, rm = modrm & 7;
	uint8_t base = rm == with_sib ? take(reader) & 7 : rm;
	uint32_t displacement = 0;

	if (mod == 1)
		reader->at++;
	else if (mod == 2 || base == without_base)
		for (int shift = 0; shift < 32; shift += 8)
			displacement |= (uint32_t)take(reader) << shift;
	encoding->is_relative = mod == 0 && rm == without_base && !reader->moves_address;
	encoding->distance = encoding->is_relative ? (int32_t)displacement : 0;
}

static uint16_t registers_written(const struct encoding_reader *reader, uint16_t traits,
				  uint8_t modrm)
{
	return (traits & WRITES_REG ? 1U << (reader->high_reg + (modrm >> 3 & 7)) : 0) |
	       (traits & WRITES_RM && names_register(modrm) ? 1U << (reader->high_rm + (modrm & 7))
							    : 0) |
	       (traits & WRITES_VVVV ? 1U << reader->vvvv : 0) |
	       (traits & WRITES_RAX ? 1U << RAX : 0) | (traits & WRITES_RCX ? 1U << RCX : 0) |
	       (traits & WRITES_RDX ? 1U << RDX : 0);
}

/* Takes what follows the opcode. */
static struct encoding take_operands(struct encoding_reader *reader, uint16_t traits)
{
	struct encoding encoding = { .kind = ENCODING_KNOWN,
				     .writes_flags = traits & WRITES_FLAGS,
				     .traps = traits & TRAPS,
				     .is_idle = traits & IS_IDLE };

	if (!(traits & LACKS_MODRM)) {
		uint8_t modrm = take(reader);

		encoding.writes = registers_written(reader, traits, modrm);
		if (!names_register(modrm))
			take_address(reader, modrm, &encoding);
	}
	reader->at += (traits & HAS_CONSTANT) || reader->map == MAP_WITH_CONSTANTS;
	if (reader->at > reader->size || (traits & HAS_NO_SURE_LENGTH))
		return (struct encoding){ .kind = ENCODING_UNCERTAIN };
	encoding.size = reader->at;
	return encoding;
}

static struct encoding read_vector(struct encoding_reader *reader)
{
	bool is_well_formed = take_vector_prefix(reader);
	const struct opcode_rule *rule;

	reader->opcode = take(reader);
	if (!is_well_formed || !is_assigned(reader))
		return (struct encoding){ .kind = ENCODING_UNCERTAIN };
	rule = find_rule(reader);
	return take_operands(reader, rule ? rule->traits : 0);
}

static struct encoding read_escaped(struct encoding_reader *reader)
{
	const struct opcode_rule *rule;

	reader->map = take_if(reader, ESCAPE_TO_MAP_2)	 ? 2
		      : take_if(reader, ESCAPE_TO_MAP_3) ? 3
							 : 1;
	reader->opcode = take(reader);
	rule = find_rule(reader);
	return rule ? take_operands(reader, rule->traits)
		    : (struct encoding){ .kind = ENCODING_OTHER };
}

struct encoding encoding__read(const uint8_t *bytes, size_t size)
{
	struct encoding_reader reader = { .bytes = bytes,
					  .size = MIN(size, MAX_INSTRUCTION_BYTES),
					  .scheme = LEGACY,
					  .prefix = PLAIN };
	uint8_t next;

	take_prefixes(&reader);
	next = peek(&reader);
	if (next == SHORT_VEX_PREFIX || next == LONG_VEX_PREFIX || next == EVEX_PREFIX)
		return read_vector(&reader);
	return take_if(&reader, ESCAPE) ? read_escaped(&reader)
					: (struct encoding){ .kind = ENCODING_OTHER };
}
