#include "trace/features/compiles/replay/steps.h"

#include <unistd.h>

#include "ruby/arch/generated_code.h"
#include "ruby_internals.h"
#include "trace/features/compiles/replay/peeks.h"
#include "trace/features/compiles/replay/values.h"
#include "util/buffer.h"

#define WRITER_BYTES 256
#define ALL_CODE 0

enum {
	ESCAPE_TOLD = 1,
	ESCAPE_TO_TELL_AGAIN
};

#define AS_KEY(name, number, key) [number] = (key),

static void add_earlier(json_t *step, uint32_t number)
{
	json_t *after = json_object_get(step, "after"), *other;
	size_t index;

	json_array_foreach(after, index, other)
		if (json_integer_value(json_object_get(other, "id")) == number)
			return;
	if (number)
		json_array_append_new(after, reference(number));
}

static json_t *begin_step(const struct replay_log *log, const char *kind, uint64_t code)
{
	json_t *step = json_pack("{sss[]}", "step", kind, "after");

	add_earlier(step, replay_log__fact(log, FACT_LAST_STEP, ALL_CODE, 0));
	if (code == ALL_CODE)
		return step;
	add_earlier(step, replay_log__fact(log, FACT_LAST_STEP, code, 0));
	json_object_set_new(step, "code", reference(replay_log__fact(log, FACT_CODE, code, 0)));
	return step;
}

static uint32_t end_step(struct replay_log *log, json_t *step, uint64_t code)
{
	uint32_t number = replay_log__keep(log, step);

	replay_log__learn(log, FACT_LAST_STEP, code, 0, number);
	return number;
}

static void add_for_all(struct replay_log *log, const char *kind, const char *key, json_t *value)
{
	json_t *step = begin_step(log, kind, ALL_CODE);

	if (key)
		json_object_set_new(step, key, value);
	end_step(log, step, ALL_CODE);
}

void steps__discard_all(struct replay_log *log)
{
	if (log && !log->all->is_full)
		add_for_all(log, "all_discarded", NULL, NULL);
}

void steps__add_constant(struct replay_log *log, uint64_t code, int64_t position,
			 const struct replay_item *value)
{
	json_t *step = begin_step(log, "constant_cached", code);

	json_object_set_new(step, "at", json_integer(position));
	json_object_set_new(step, "value", values__value(log, value, KEEP_SMALL_NUMBER));
	set_unless_plain(step, "cref", json_boolean(value->value.has_cref));
	end_step(log, step, code);
}

void steps__add_escape(struct replay_log *log, uint64_t code)
{
	end_step(log, begin_step(log, "escape", code), code);
}

static void add_peeks(struct replay_log *log, json_t *step, const struct step_items *items,
		      int64_t position)
{
	uint32_t peeks = peeks__of(log, items);

	json_object_set_new(step, "at", json_integer(position));
	if (peeks)
		json_object_set_new(step, "sees", reference(peeks));
}

/* YJIT minds only three classes, and ZJIT any that it has compiled a call for since last time. */
static void add_singleton(struct replay_log *log, uint64_t address)
{
	uint32_t written = log->all->writer_count + 1, place, class;
	struct replay_item item = { 0 };

	if ((place = replay_log__fact(log, FACT_CLASS_ITEM, address, 0)))
		memcpy(&item, interner__at(&log->all->definitions, place - 1), sizeof(item));
	if (!replay_log__fact(log, FACT_CLASS_MET, address, 0) &&
	    !replay_log__is_named(log, item.class.name, "String") &&
	    !replay_log__is_named(log, item.class.name, "Array") &&
	    !replay_log__is_named(log, item.class.name, "Hash"))
		return;
	if (replay_log__fact(log, FACT_SINGLETON, address, 0) == written ||
	    !(class = values__class(log, address)))
		return;
	replay_log__learn(log, FACT_SINGLETON, address, 0, written);
	add_for_all(log, "singleton", "class", reference(class));
}

static const struct replay_item *find_item(const struct step_items *items, enum item_tag tag,
					   enum item_use use)
{
	for (size_t i = 0; i < items->count; i++)
		if (items->at[i].tag == tag && (tag == ITEM_WRITTEN || items->at[i].use == use))
			return &items->at[i];
	return NULL;
}

/* What concerns nothing that the JIT has met is dropped. */
void steps__add(struct replay_log *log, const struct step_items *items)
{
	const struct item_step *what = &items->at[0].step;
	const struct replay_item *constant = find_item(items, ITEM_VALUE, USE_CONSTANT);
	bool is_known = replay_log__fact(log, FACT_CODE, what->code, 0);
	uint32_t entry = replay_log__fact(log, FACT_METHOD_ENTRY, what->class, what->name);
	json_t *step;

	if (what->kind == STEP_PROFILE && is_known) {
		step = begin_step(log, "profile", what->code);
		add_peeks(log, step, items, what->position);
		end_step(log, step, what->code);
	} else if (what->kind == STEP_CONSTANT_CACHED && is_known && constant) {
		steps__add_constant(log, what->code, what->position, constant);
	} else if (what->kind == STEP_CONSTANT_CHANGED &&
		   replay_log__fact(log, FACT_CONSTANT_NAME, what->name, 0)) {
		add_for_all(log, "constant_changed", "name", replay_log__name(log, what->name));
	} else if (what->kind == STEP_METHOD_CHANGED && entry) {
		add_for_all(log, "method_changed", "entry", json_integer(entry));
	} else if (what->kind == STEP_ESCAPE &&
		   replay_log__fact(log, FACT_ESCAPED, what->code, 0) != ESCAPE_TOLD) {
		replay_log__learn(log, FACT_ESCAPED, what->code, 0, ESCAPE_TOLD);
		if (is_known)
			steps__add_escape(log, what->code);
	} else if (what->kind == STEP_SINGLETON) {
		add_singleton(log, what->class);
	}
}

static uint32_t half_page(void)
{
	return YJIT_PAGE_BYTES(getpagesize()) / 2;
}

/*
 * A stub is known by where in the inline code its branch is. Rust does not fix the order of a
 * struct's fields, but only its start and end are two 32-bit numbers so close together.
 */
static uint32_t branch_position(const struct replay_item *stub)
{
	uint32_t words[STUB_BYTES / sizeof(uint32_t)];

	if (!stub || stub->unreadable)
		return 0;
	memcpy(words, stub->machine_code.bytes, sizeof(words));
	/* A branch can also start on one page and end on the next. */
	for (uint32_t gap = 0; gap <= half_page(); gap += half_page())
		for (size_t i = 0; i + 1 < ARRAY_SIZE(words); i++)
			if (words[i] &&
			    words[i + 1] - words[i] - gap <= generated_code__longest_branch)
				return words[i];
	return 0;
}

static uint32_t writer_of(const struct replay_log *log, uint32_t position)
{
	const struct code_writer *writers = log->all->writers;
	uint32_t place = replay_log__fact(log, FACT_WRITER, position / WRITER_BYTES, 0);

	while (place && writers[place - 1].start > position)
		place = writers[place - 1].previous;
	return place ? writers[place - 1].step : 0;
}

static void add_writer(struct replay_log *log, uint32_t step, const struct item_written *written)
{
	struct replay_store *all = log->all;
	uint64_t start = written->before[0], end = written->after[0];
	struct code_writer writer = { step, start,
				      replay_log__fact(log, FACT_WRITER, start / WRITER_BYTES, 0) };

	if (end <= start || end - start > MAX_WRITTEN_BYTES)
		return;
	ARRAY_PUSH(all->writers, all->writer_count, all->writer_capacity, writer);
	for (uint64_t part = start / WRITER_BYTES; part <= end / WRITER_BYTES; part++)
		replay_log__learn(log, FACT_WRITER, part, 0, all->writer_count);
}

static bool is_in_use(uint64_t position, enum item_use use, bool is_paged)
{
	return (is_paged && position / half_page() % 2) == (use == USE_OUTLINED);
}

/* -1 if some of the code could not be read. The other half of a page may not be mapped yet. */
static int64_t count_exits(const struct step_items *items, enum item_use use, bool is_paged)
{
	__cleanup(buffer__free) struct buffer code = { 0 };
	uint64_t start = 0;
	int64_t exits = 0;

	for (size_t i = 0; i < items->count; i++) {
		const struct item_machine_code *part = &items->at[i].machine_code;

		if (items->at[i].tag != ITEM_MACHINE_CODE || items->at[i].use != use)
			continue;
		start = code.length ? start : part->position;
		if ((items->at[i].unreadable && is_in_use(part->position, use, is_paged)) ||
		    part->count > ITEM_CODE_BYTES)
			return -1;
		buffer__append(&code, part->bytes, part->count);
	}
	for (size_t at = 0; at < code.length; at++)
		exits += is_in_use(start + at, use, is_paged) &&
			 generated_code__is_exit(code.bytes + at, code.length - at);
	return exits;
}

/* What is not known is left out. */
static json_t *describe_result(const struct step_items *items, const struct item_written *written,
			       const struct replay_compilation *compilation)
{
	static const char *const outcomes[] = { "compiled", "failed", "crashed" };
	const struct compile_measures *measures = compilation->measures;
	int64_t near = count_exits(items, USE_INLINE, !compilation->is_zjit);
	int64_t far = count_exits(items, USE_OUTLINED, true);
	json_t *result = json_pack("{ss}", "outcome", outcomes[measures->outcome]);

	if (measures->has_counters && !compilation->is_zjit)
		json_object_update_new(result,
				       json_pack("{sIsI}", "blocks", (json_int_t)measures->blocks,
						 "branches", (json_int_t)measures->branches));
	if (measures->has_bytes)
		json_object_update_new(result, json_pack("{sIsI}", "inline_bytes",
							 (json_int_t)measures->inline_bytes,
							 "outlined_bytes",
							 (json_int_t)measures->outlined_bytes));
	if (measures->outcome == COMPILE_OUTCOME_COMPILED && written && written->is_copied &&
	    near >= 0 && far >= 0)
		json_object_set_new(result, "exits", json_integer(near + far));
	return result;
}

/* The code that YJIT may go on into, from one item of a step; or 0. */
static uint64_t entered_code(const struct replay_item *item)
{
	if (item->tag == ITEM_METHOD && item->use != USE_CALLER)
		return values__code_of(&item->method);
	return item->tag == ITEM_VALUE && item->use == USE_BLOCK ? item->value.detail : 0;
}

/* What YJIT writes depends on where it writes, and on what it has of the callee already. */
static void add_yjit_state(struct replay_log *log, json_t *step, const struct step_items *items,
			   const struct item_written *written)
{
	const struct replay_item *stub = find_item(items, ITEM_MACHINE_CODE, USE_STUB);
	uint32_t branch = branch_position(stub);

	if (stub) {
		json_object_set_new(step, "branch", json_integer(branch));
		json_object_set_new(step, "target", json_integer(items->at[0].step.target == 1));
		add_earlier(step, writer_of(log, branch));
	}
	set_unless_plain(step, "depth", json_integer((json_int_t)items->at[0].step.depth));
	if (written)
		json_object_set_new(step, "positions",
				    json_pack("[IIII]", (json_int_t)written->before[0],
					      (json_int_t)written->before[1],
					      (json_int_t)written->after[0],
					      (json_int_t)written->after[1]));
	for (size_t i = 0; i < items->count; i++)
		if (entered_code(&items->at[i]))
			add_earlier(step, replay_log__fact(log, FACT_LAST_STEP,
							   entered_code(&items->at[i]), 0));
}

static void emit(struct replay_store *all, uint32_t step, uint32_t process)
{
	__cleanup(numbers__free) struct numbers taken = { 0 };

	ingredients__take(&all->ingredients, step, &taken);
	numbers__sort(&taken);
	for (size_t i = 0; i < taken.count; i++)
		listeners__emit(
			all->listeners,
			EVENT(ingredient, .number = taken.items[i],
			      .process = taken.items[i] == step ? process : 0,
			      .json = text__of(
				      ingredients__get(&all->ingredients, taken.items[i])->json)));
}

void steps__add_compilation(struct replay_log *log, const struct replay_compilation *compilation)
{
	static const char *const triggers[] = { COMPILE_TRIGGERS(AS_KEY) };
	const struct step_items *items = log ? &log->pending : NULL;
	const struct replay_item *last;
	const struct item_written *written;
	uint32_t number;
	uint64_t code;
	json_t *step;

	if (!items || !items->count || !(code = items->at[0].step.code))
		return;
	last = find_item(items, ITEM_WRITTEN, 0);
	written = last ? &last->written : NULL;
	step = begin_step(log, triggers[compilation->trigger], code);
	add_peeks(log, step, items, compilation->position);
	if (!compilation->is_zjit)
		add_yjit_state(log, step, items, written);
	if (compilation->process)
		json_object_update_new(
			step, json_pack("{sIsosssbso}", "compile", (json_int_t)compilation->compile,
					"method", any_text(text__of(compilation->method)), "jit",
					compilation->is_zjit ? "zjit" : "yjit", "stats",
					compilation->has_stats, "result",
					describe_result(items, written, compilation)));
	number = end_step(log, step, code);
	/* ZJIT's code is discarded by an escape even if there has been one before. */
	if (compilation->is_zjit && replay_log__fact(log, FACT_ESCAPED, code, 0))
		replay_log__learn(log, FACT_ESCAPED, code, 0, ESCAPE_TO_TELL_AGAIN);
	if (written)
		add_writer(log, number, written);
	/* A second block is the start of the callee. */
	for (size_t i = 0; compilation->measures->blocks > 1 && i < items->count; i++)
		if (entered_code(&items->at[i]))
			replay_log__learn(log, FACT_LAST_STEP, entered_code(&items->at[i]), 0,
					  number);
	log->pending.count = 0;
	if (compilation->process && number)
		emit(log->all, number, compilation->process);
}
