#include "ruby/gc/gc_stat_run.h"

#include <stdlib.h>
#include <string.h>

#include "ruby/emulator/emulator.h"
#include "ruby_constants.h"
#include "walker/hash.h"

/* Each word, taken as a pointer, leads to a struct of its own. */
#define STRUCTS_START (1ULL << 42)
#define STRUCT_OF(index) (STRUCTS_START + (uint64_t)(index)*MAX_GC_STRUCT_BYTES)
/* What one word is raised by. A time in ms then rises by 1. */
#define NUDGE NS_PER_MS
#define CHECKS 2
#define MOST_STEPS 30000 /* of each run, and there is one for each word */
#define HASH_BELOW_STACK_TOP 32768
#define SYMBOL_SHIFT 8
#define SYMBOL_TAG 0x0c
#define OTHER_STAT GC_STAT_COUNT
#define ESSENTIAL                                                        \
	(1ULL << GC_STAT_count | 1ULL << GC_STAT_major_gc_count |        \
	 1ULL << GC_STAT_heap_live_slots | 1ULL << GC_STAT_old_objects | \
	 1ULL << GC_STAT_total_allocated_objects | 1ULL << GC_STAT_heap_allocated_pages)

/* X(name) */
#define ANSWERED(X)     \
	X(rb_hash_aset) \
	X(rb_intern) X(rb_intern2) X(rb_id2sym) X(rb_ull2inum) X(rb_uint2inum) X(rb_uint2big)
#define AS_MEMBER(name) uint64_t name;
#define AS_LOOK_UP(name) .name = elf_file__symbol(image->file, #name),
#define AS_NAME(type, name) #name,

struct gc_stat_run {
	struct gc_stats *stats;
	uint64_t function;
	const struct ruby_vm *vm;
	struct emulator *emulator;
	struct emulated_memory memory;
	bool has_keys; /* it makes them in its first run */
	uint64_t inputs[MAX_GC_WORDS], now[MAX_GC_WORDS];
	bool is_fixed[MAX_GC_WORDS]; /* a pointer, or a global that holds a key */
	uint64_t results[GC_STAT_COUNT], answered;
	ANSWERED(AS_MEMBER)
};

/* NULL for an address that is no global, and in no struct. */
static uint64_t *word_at(struct gc_stat_run *run, uint64_t address, size_t size)
{
	struct gc_stats *stats = run->stats;
	struct gc_word word = { .offset = address, .size = size };
	size_t index = 0;

	if (address >= STRUCTS_START && address < STRUCT_OF(stats->word_count)) {
		word.holder = (address - STRUCTS_START) / MAX_GC_STRUCT_BYTES + 1;
		word.offset = address % MAX_GC_STRUCT_BYTES;
		run->is_fixed[word.holder - 1] = true;
	}
	if (word.holder ? word.offset + size > MAX_GC_STRUCT_BYTES : address >= STRUCTS_START)
		return NULL;
	while (index < stats->word_count && (stats->words[index].holder != word.holder ||
					     stats->words[index].offset != word.offset))
		index++;
	if (index == MAX_GC_WORDS)
		return NULL;
	if (index == stats->word_count) {
		/* The keys are made only while the first of them is 0. So is a flag for the VM's
		 * end. */
		bool is_key = !word.holder && !run->has_keys && address != run->vm->vm_pointer &&
			      address != run->vm->single_ractor;

		stats->words[stats->word_count++] = word;
		run->now[index] = run->inputs[index] = is_key ? 0 : STRUCT_OF(index);
		run->is_fixed[index] = is_key;
	}
	return stats->words[index].size == size ? &run->now[index] : NULL;
}

static bool read_word(void *context, uint64_t address, size_t size, uint64_t *value)
{
	const uint64_t *word = word_at(context, address, size);

	*value = !word ? 0 : size < sizeof(*word) ? *word % (1ULL << size * 8) : *word;
	return word;
}

static bool write_word(void *context, uint64_t address, size_t size, uint64_t value)
{
	struct gc_stat_run *run = context;
	uint64_t *word = word_at(run, address, size);

	if (!word)
		return false;
	*word = value;
	if (address < STRUCTS_START) {
		run->inputs[word - run->now] = value;
		run->is_fixed[word - run->now] = true;
	}
	return true;
}

/* Its ID is 1 more than its counter. */
static uint64_t intern(struct gc_stat_run *run, uint64_t address)
{
	static const char *const names[] = { GC_STAT_FIELDS(AS_NAME) };
	size_t available, stat = 0;
	const char *text = emulated_memory__bytes(&run->memory, address, &available);

	run->has_keys = true;
	while (stat < OTHER_STAT && (!text || available <= strlen(names[stat]) ||
				     strncmp(text, names[stat], available) != 0))
		stat++;
	return stat + 1;
}

static enum call_answer on_call(struct emulated_call *call, void *context)
{
	const uint64_t *arguments = call->arguments;
	uint64_t function = call->function, stat = (arguments[1] >> SYMBOL_SHIFT) - 1;
	struct gc_stat_run *run = context;

	if (function == run->rb_intern || function == run->rb_intern2) {
		call->result = intern(run, arguments[0]);
	} else if (function == run->rb_id2sym) {
		call->result = arguments[0] << SYMBOL_SHIFT | SYMBOL_TAG;
	} else if (function == run->rb_ull2inum || function == run->rb_uint2inum ||
		   function == run->rb_uint2big) {
		call->result = arguments[0] << 1 | 1;
	} else if (function != run->rb_hash_aset) {
		return CALL_ENTER;
	} else if (stat < OTHER_STAT && (arguments[2] & 1)) {
		run->results[stat] = (int64_t)arguments[2] >> 1;
		run->answered |= 1ULL << stat;
	}
	return CALL_RETURN;
}

/* A counter that any run does not give is not known. */
static void emulate(struct gc_stat_run *run)
{
	struct emulation emulation = { &run->memory, on_call, run, MOST_STEPS, NULL };
	uint64_t hash = emulated_memory__stack_top() - HASH_BELOW_STACK_TOP;

	memcpy(run->now, run->inputs, sizeof(run->now));
	run->answered = 0;
	emulated_memory__write(&run->memory, hash, sizeof(uint64_t), RUBY_T_HASH);
	emulator__run(run->emulator, &emulation,
		      (struct emulated_call){ run->function, { hash }, 0 });
	run->stats->known &= run->answered;
}

/* With a seed of 0 they are all 0. */
static void set_inputs(struct gc_stat_run *run, uint64_t seed)
{
	for (size_t i = 0; i < run->stats->word_count; i++)
		if (!run->is_fixed[i])
			run->inputs[i] = seed ? mix(seed, i) >> 33 : 0;
}

static void find_factors(struct gc_stat_run *run, size_t index)
{
	struct gc_stats *stats = run->stats;

	set_inputs(run, 0);
	run->inputs[index] = NUDGE;
	emulate(run);
	for (size_t stat = 0; stat < GC_STAT_COUNT; stat++) {
		int64_t change = (int64_t)run->results[stat];

		if (change == 1)
			stats->divisors[stat] = NUDGE;
		stats->words[index].factors[stat] =
			(int8_t)(change == 1 ? 1 : change / (int64_t)NUDGE);
		stats->words[index].is_needed |= change != 0;
	}
}

/* A counter that is no plain sum does not agree with its sum on other numbers. */
static void check(struct gc_stat_run *run, uint64_t seed)
{
	set_inputs(run, seed);
	emulate(run);
	for (enum gc_stat stat = 0; stat < GC_STAT_COUNT; stat++)
		if (gc_stats__sum(run->stats, stat, run->inputs) != run->results[stat])
			run->stats->known &= ~(1ULL << stat);
}

static void learn(struct gc_stat_run *run)
{
	struct gc_stats *stats = run->stats;

	emulate(run);
	for (size_t i = 0; stats->known && i < stats->word_count; i++)
		if (!run->is_fixed[i])
			find_factors(run, i);
	for (uint64_t seed = 1; seed <= CHECKS; seed++)
		check(run, seed);
	for (size_t i = stats->word_count; i--;)
		if (stats->words[i].is_needed && stats->words[i].holder)
			stats->words[stats->words[i].holder - 1].is_needed = true;
}

struct gc_stats *gc_stat_run__learn(const struct image *image, const struct ruby_vm *vm,
				    struct ruby_version version)
{
	struct gc_stat_run run = { .function = elf_file__symbol(image->file, "rb_gc_stat"),
				   .vm = vm,
				   ANSWERED(AS_LOOK_UP) };
	struct variable_model model = { read_word, write_word, &run };
	bool has_large_pages = version.major * 100 + version.minor >= 302;

	if (!run.function || !vm->gc.known || version.major * 100 + version.minor < 301)
		return NULL;
	run.stats = COPY_OF((struct gc_stats){ .known = UINT64_MAX,
					       .page_bytes = (has_large_pages ? 64 : 16) << 10 });
	run.emulator = emulator__new(image);
	emulated_memory__init(&run.memory, image, 0);
	run.memory.model = &model;
	learn(&run);
	emulated_memory__free(&run.memory);
	emulator__free(run.emulator);
	if ((run.stats->known & ESSENTIAL) == ESSENTIAL)
		return run.stats;
	free(run.stats);
	return NULL;
}
