#include "ruby/jit/stats_run.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* In a struct rb_builtin_function, the name comes this far after the function. */
#define BUILTIN_NAME_AT 16
#define MAX_BUILTIN_TRIES 4

/* What the functions of the C API that are not followed give back. */
#define MADE_UP_HASH 0x1000
#define MADE_UP_SYMBOL 0x200c

/* X(name) */
#define ANSWERED(X)    \
	X(rb_hash_new) \
	X(rb_hash_aset) X(rb_intern) X(rb_intern2) X(rb_id2sym) X(rb_ull2inum) X(rb_uint2inum)
#define AS_MEMBER(name) uint64_t name;
#define AS_LOOK_UP(name) .name = elf_file__symbol(plan->image->file, #name),

struct stage {
	struct rehearsal *rehearsal;
	const struct rehearsal_plan *plan;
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

static void take_key(struct stage *stage, uint64_t address, size_t limit)
{
	size_t available, length;
	const char *text = emulated_memory__bytes(&stage->rehearsal->memory, address, &available);

	length = text ? strnlen(text, limit < available ? limit : available) : 0;
	stage->key[0] = '\0';
	if (text && is_counter_name(text, length))
		snprintf(stage->key, sizeof(stage->key), "%.*s", (int)length, text);
}

/* An odd VALUE is a Fixnum. */
static void add_stat(struct rehearsal *rehearsal, const char *name, uint64_t value)
{
	if (name[0] && (value & 1) && rehearsal->count < MAX_REHEARSED_STATS)
		ARRAY_PUSH(rehearsal->stats, rehearsal->count, rehearsal->capacity,
			   (struct rehearsed_stat){ xstrdup(name), value >> 1,
						    rehearsal->memory.count });
}

/* Returns whether the rehearsal is over. */
static bool take_stat(struct stage *stage, uint64_t key, uint64_t value)
{
	if (key == MADE_UP_SYMBOL)
		add_stat(stage->rehearsal, stage->key, value);
	return strcmp(stage->key, stage->plan->last_stat) == 0;
}

static enum call_answer on_call(struct emulated_call *call, void *context)
{
	const uint64_t *arguments = call->arguments;
	uint64_t function = call->function;
	struct stage *stage = context;

	if (function == stage->rb_hash_aset)
		return take_stat(stage, arguments[1], arguments[2]) ? CALL_STOP : CALL_RETURN;
	if (function == stage->rb_intern)
		take_key(stage, arguments[0], MAX_COUNTER_NAME + 1);
	else if (function == stage->rb_intern2)
		take_key(stage, arguments[0], arguments[1]);
	else if (function == stage->rb_id2sym)
		call->result = MADE_UP_SYMBOL;
	else if (function == stage->rb_hash_new)
		call->result = MADE_UP_HASH;
	else if (function == stage->rb_ull2inum || function == stage->rb_uint2inum)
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

static uint64_t follow(struct stage *stage, uint64_t function)
{
	const struct rehearsal_plan *plan = stage->plan;
	struct emulation emulation = { &stage->rehearsal->memory, on_call, stage };
	/* The third argument is the one key that is wanted, or nil for all. */
	struct emulated_call call = { function, { 0, 0, plan->vm->layout.qnil }, 0 };

	return function ? emulator__run(plan->emulator, &emulation, call) : 0;
}

void rehearsal__run(struct rehearsal *rehearsal, struct rehearsal_plan *plan, uint64_t seed)
{
	struct stage stage = { .rehearsal = rehearsal, .plan = plan, ANSWERED(AS_LOOK_UP) };

	*rehearsal = (struct rehearsal){ 0 };
	emulated_memory__init(&rehearsal->memory, plan->image, seed);
	for (size_t i = 0; i < ARRAY_SIZE(plan->flags); i++)
		if (plan->flags[i].address)
			emulated_memory__set_flag(&rehearsal->memory, plan->flags[i].address,
						  plan->flags[i].value);
	follow(&stage, elf_file__symbol(plan->image->file, plan->function));
	if (!plan->builtin || rehearsal__find(rehearsal, plan->builtin))
		return;
	plan->builtin_function = plan->builtin_function ?: find_builtin(plan->image, plan->builtin);
	add_stat(rehearsal, plan->builtin, follow(&stage, plan->builtin_function));
}

void rehearsal__free(struct rehearsal *rehearsal)
{
	while (rehearsal->count)
		free(rehearsal->stats[--rehearsal->count].name);
	free(rehearsal->stats);
	emulated_memory__free(&rehearsal->memory);
}

const struct rehearsed_stat *rehearsal__find(const struct rehearsal *rehearsal, const char *name)
{
	for (size_t i = 0; i < rehearsal->count; i++)
		if (strcmp(rehearsal->stats[i].name, name) == 0)
			return &rehearsal->stats[i];
	return NULL;
}

bool rehearsals__locate(const struct rehearsal *rehearsals, size_t count, const char *name,
			struct location *location)
{
	for (size_t i = 0; i < count; i++) {
		const struct emulated_memory *memory = &rehearsals[i].memory;
		const struct rehearsed_stat *stat = rehearsal__find(&rehearsals[i], name);
		const struct variable *holder =
			stat ? emulated_memory__holder(memory, stat->value) : NULL;

		if (!holder || (i && emulated_memory__at(memory, *location) != holder))
			return false;
		*location = holder->location;
	}
	return true;
}
