#include "ruby/jit/stats_run.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* In a struct rb_builtin_function, the name comes this far after the function. */
#define BUILTIN_NAME_AT 16
#define MAX_BUILTIN_TRIES 4

/* What the functions of the C API that are not followed give back. */
#define FAKE_HASH 0x1000
#define FAKE_SYMBOL 0x200c

/* X(name) */
#define ANSWERED(X)    \
	X(rb_hash_new) \
	X(rb_hash_aset) X(rb_intern) X(rb_intern2) X(rb_id2sym) X(rb_ull2inum) X(rb_uint2inum)
#define AS_MEMBER(name) uint64_t name;
#define AS_LOOK_UP(name) .name = elf_file__symbol(plan->search->image->file, #name),

struct stats_context {
	struct stats_run *run;
	const struct stats_plan *plan;
	char key[MAX_COUNTER_NAME + 1]; /* the last that was interned */
	ANSWERED(AS_MEMBER)
};

bool is_counter_name(const char *text, size_t length)
{
	for (size_t i = 0; i < length && i <= MAX_COUNTER_NAME; i++)
		if (!isalnum((unsigned char)text[i]) && text[i] != '_')
			return false;
	return length && length <= MAX_COUNTER_NAME;
}

static void take_key(struct stats_context *state, uint64_t address, size_t limit)
{
	size_t available, length;
	const char *text = emulated_memory__bytes(&state->run->memory, address, &available);

	length = text ? strnlen(text, limit < available ? limit : available) : 0;
	state->key[0] = '\0';
	if (text && is_counter_name(text, length))
		snprintf(state->key, sizeof(state->key), "%.*s", (int)length, text);
}

/* An odd VALUE is a Fixnum. */
static void add_stat(struct stats_run *run, const char *name, uint64_t value)
{
	if (name[0] && (value & 1) && run->count < MAX_EMULATED_STATS)
		ARRAY_PUSH(run->stats, run->count, run->capacity,
			   (struct emulated_stat){ xstrdup(name), value >> 1, run->memory.count });
}

/* Returns whether the run is over. */
static bool take_stat(struct stats_context *state, uint64_t key, uint64_t value)
{
	if (key == FAKE_SYMBOL)
		add_stat(state->run, state->key, value);
	return strcmp(state->key, state->plan->last_stat) == 0;
}

static enum call_answer on_call(struct emulated_call *call, void *context)
{
	const uint64_t *arguments = call->arguments;
	uint64_t function = call->function;
	struct stats_context *state = context;

	if (function == state->rb_hash_aset)
		return take_stat(state, arguments[1], arguments[2]) ? CALL_STOP : CALL_RETURN;
	if (function == state->rb_intern)
		take_key(state, arguments[0], MAX_COUNTER_NAME + 1);
	else if (function == state->rb_intern2)
		take_key(state, arguments[0], arguments[1]);
	else if (function == state->rb_id2sym)
		call->result = FAKE_SYMBOL;
	else if (function == state->rb_hash_new)
		call->result = FAKE_HASH;
	else if (function == state->rb_ull2inum || function == state->rb_uint2inum)
		call->result = arguments[0] << 1 | 1;
	else
		return CALL_ENTER;
	return CALL_RETURN;
}

static uint64_t find_builtin(const struct image *image, const char *name)
{
	size_t size = strlen(name) + 1;
	uint64_t text = 0, pointer = 0;

	for (int tries = 0; !pointer && tries < MAX_BUILTIN_TRIES; tries++) {
		text = image__find(image, text ? text + 1 : image->code.end, name, size);
		if (!text)
			return 0;
		pointer = image__find(image, text, &text, sizeof(text));
	}
	return pointer ? image__word(image, pointer - BUILTIN_NAME_AT) : 0;
}

static uint64_t follow(struct stats_context *state, uint64_t function)
{
	const struct stats_plan *plan = state->plan;
	struct emulation emulation = { &state->run->memory, on_call, state, MOST_EMULATED_STEPS,
				       NULL };
	/* The third argument is the one key that is wanted, or nil for all. */
	struct emulated_call call = { function, { 0, 0, plan->search->vm->layout.qnil }, 0 };

	return function ? emulator__run(plan->search->emulator, &emulation, call) : 0;
}

void stats_run__emulate(struct stats_run *run, struct stats_plan *plan, uint64_t seed)
{
	struct stats_context state = { .run = run, .plan = plan, ANSWERED(AS_LOOK_UP) };

	*run = (struct stats_run){ 0 };
	emulated_memory__init(&run->memory, plan->search->image, seed);
	for (size_t i = 0; i < ARRAY_SIZE(plan->flags); i++)
		if (plan->flags[i].address)
			emulated_memory__set_flag(&run->memory, plan->flags[i].address,
						  plan->flags[i].value);
	follow(&state, elf_file__symbol(plan->search->image->file, plan->function));
	if (!plan->builtin || stats_run__find(run, plan->builtin))
		return;
	plan->builtin_function =
		plan->builtin_function ?: find_builtin(plan->search->image, plan->builtin);
	add_stat(run, plan->builtin, follow(&state, plan->builtin_function));
}

void stats_run__free(struct stats_run *run)
{
	while (run->count)
		free(run->stats[--run->count].name);
	free(run->stats);
	emulated_memory__free(&run->memory);
}

const struct emulated_stat *stats_run__find(const struct stats_run *run, const char *name)
{
	for (size_t i = 0; i < run->count; i++)
		if (strcmp(run->stats[i].name, name) == 0)
			return &run->stats[i];
	return NULL;
}

bool stats_runs__locate(const struct stats_run *runs, size_t count, const char *name,
			struct location *location)
{
	for (size_t i = 0; i < count; i++) {
		const struct emulated_memory *memory = &runs[i].memory;
		const struct emulated_stat *stat = stats_run__find(&runs[i], name);
		const struct variable *holder =
			stat ? emulated_memory__holder(memory, stat->value) : NULL;

		if (!holder || (i && emulated_memory__at(memory, *location) != holder))
			return false;
		*location = holder->location;
	}
	return true;
}
