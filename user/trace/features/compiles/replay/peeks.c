#include "trace/features/compiles/replay/peeks.h"

#include "ruby_internals.h"
#include "trace/features/compiles/replay/values.h"

#define OPTIMIZED_SEND 0 /* OPTIMIZED_METHOD_TYPE_SEND */

struct steering {
	unsigned int of_any, of_argument; /* details of each value, and of the first argument */
	int64_t spread; /* the place on the stack of an array that is spread, or -1 */
};

static unsigned int details_for_callee(const struct replay_log *log,
				       const struct item_method *callee, bool is_on_number)
{
	uint32_t type = callee->type & RUBY_DEF_TYPE_MASK;

	if ((type == RUBY_METHOD_OPTIMIZED && (uint32_t)callee->detail == OPTIMIZED_SEND) ||
	    replay_log__is_named(log, callee->original_name, "respond_to?"))
		return KEEP_NAME;
	if (is_on_number && (replay_log__is_named(log, callee->original_name, "<<") ||
			     replay_log__is_named(log, callee->original_name, ">>")))
		return KEEP_SMALL_NUMBER;
	return 0;
}

static const struct item_value *first_value(const struct step_items *items)
{
	for (size_t i = 0; i < items->count; i++)
		if (items->at[i].tag == ITEM_VALUE && items->at[i].use == USE_STACK)
			return &items->at[i].value;
	return NULL;
}

/* A call's keywords and its block come after its splat. */
static int64_t spread_place(const struct step_items *items, uint64_t call_flags)
{
	int64_t count = 0;

	for (size_t i = 0; i < items->count; i++)
		count += (items->at[i].tag == ITEM_VALUE || items->at[i].tag == ITEM_WORD) &&
			 items->at[i].use == USE_STACK;
	return count - 1 - !!(call_flags & RUBY_CALL_KEYWORD_SPLAT) -
	       !!(call_flags & RUBY_CALL_BLOCK_ARGUMENT);
}

static struct steering steering_of(const struct replay_log *log, const struct step_items *items)
{
	const struct item_step *step = &items->at[0].step;
	const char *name = vm_instructions__name(&log->ruby->instructions, step->handler);
	const struct item_value *first = first_value(items);
	bool is_compile = step->kind == STEP_COMPILE;
	struct steering steering = { is_compile ? 0 : KEEP_HEAP_FLAG, 0, -1 };

	name = name ? vm_instructions__plain_name(name) : "";
	if (first && strcmp(name, "opt_case_dispatch") == 0)
		steering.of_any |= replay_log__fact(log, FACT_CASE_KEY, step->code, first->word)
					   ? KEEP_NUMBER
					   : KEEP_SMALL_NUMBER;
	if (is_compile &&
	    (strcmp(name, "expandarray") == 0 || (step->call_flags & RUBY_CALL_SPLAT)))
		steering.spread = spread_place(items, step->call_flags);
	for (size_t i = 0; first && i < items->count; i++)
		if (items->at[i].tag == ITEM_METHOD && items->at[i].use == USE_CALLEE)
			steering.of_argument |=
				details_for_callee(log, &items->at[i].method,
						   is_compile && (first->word & RUBY_FIXNUM_FLAG));
	return steering;
}

static json_t *describe_block(struct replay_log *log, const struct replay_item *item)
{
	const struct item_value *handler = &item->value;

	if (item->unreadable)
		return reference(0);
	if (!handler->word)
		return json_null();
	if ((handler->word & RUBY_HANDLER_MASK) == RUBY_HANDLER_ISEQ)
		return reference(replay_log__fact(log, FACT_CODE, handler->detail, 0));
	if ((handler->word & RUBY_HANDLER_MASK) == RUBY_HANDLER_IFUNC)
		return json_string("c");
	return json_string((handler->flags & RUBY_T_MASK) == RUBY_T_DATA ? "proc" : "symbol");
}

static void add_method(struct replay_log *log, json_t *peeks, const struct replay_item *item)
{
	json_t *method = values__method(log, item);

	if (item->use == USE_SUPER || item->use == USE_CALLER)
		json_object_set_new(peeks, item->use == USE_SUPER ? "super" : "caller", method);
	else
		json_array_append_new(json_object_get(peeks, "calls"),
				      json_pack("{sososo}", "class",
						reference(values__class(log, item->method.class)),
						"name", replay_log__name(log, item->method.name),
						"method", method));
}

uint32_t peeks__of(struct replay_log *log, const struct step_items *items)
{
	json_t *peeks = json_pack("{sss[]s[]}", "is", "sight", "stack", "calls");
	json_t *stack = json_object_get(peeks, "stack");
	struct steering steering = steering_of(log, items);
	bool has_seen = false, is_whole = true;

	for (size_t i = 0; i < items->count; i++) {
		const struct replay_item *item = &items->at[i];
		int64_t place = (int64_t)json_array_size(stack);
		unsigned int details = steering.of_any | (place == 1 ? steering.of_argument : 0) |
				       (place == steering.spread ? KEEP_LENGTH : 0);

		if (item->tag == ITEM_STEP || item->tag == ITEM_END)
			is_whole &= !item->unreadable;
		if (item->tag != ITEM_METHOD && item->tag != ITEM_VALUE && item->tag != ITEM_WORD)
			continue;
		has_seen = true;
		if (item->tag == ITEM_METHOD &&
		    (item->use != USE_NAMED_CALLEE || (steering.of_argument & KEEP_NAME)))
			add_method(log, peeks, item);
		else if (item->use == USE_STACK)
			json_array_append_new(stack, values__value(log, item, details));
		else if (item->use == USE_SELF)
			json_object_set_new(peeks, "self",
					    values__value(log, item, steering.of_any));
		else if (item->use == USE_BLOCK)
			json_object_set_new(peeks, "block", describe_block(log, item));
	}
	set_unless_plain(peeks, "cut", json_boolean(!is_whole));
	if (has_seen || !is_whole)
		return replay_log__share(log, peeks);
	json_decref(peeks);
	return 0;
}
