#include "recompile/cases.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "util/interner.h"
#include "util/text.h"

#define AS_KEY(name, key, words) (key),

bool result__read(struct result *result, const json_t *object)
{
	static const char *const keys[] = { RESULT_FIGURES(AS_KEY) };
	const char *outcome = json_string_value(json_object_get(object, "outcome")) ?: "";
	bool is_sound = text__is_among(outcome, WORDS("compiled", "failed", "crashed"));

	for (size_t i = 0; i < RESULT_FIGURE_COUNT; i++) {
		const json_t *figure = json_object_get(object, keys[i]);

		result->figures[i] = json_integer_value(figure);
		/* Sums of these cannot overflow. */
		result->has[i] = json_is_integer(figure) &&
				 result->figures[i] == (int32_t)result->figures[i];
		is_sound &= result->has[i] || !figure;
	}
	if (is_sound)
		snprintf(result->outcome, sizeof(result->outcome), "%s", outcome);
	else
		*result = (struct result){ 0 };
	return is_sound;
}

static void on_ingredient(void *context, const struct event_ingredient *event)
{
	struct cases *cases = context;

	cases->malformed +=
		!ingredients__put(&cases->ingredients, event->number, event->process, event->json);
}

struct listener cases__listener(struct cases *cases)
{
	static const struct listener_handlers handlers = { .on_ingredient = on_ingredient };

	return (struct listener){ &handlers, cases };
}

/* Leaves each ingredient as one line of JSON, so that a script can hold it; or else as null. */
static void check(struct cases *cases, struct ingredient *ingredient)
{
	json_t *object = json_loads(ingredient->json, 0, NULL);
	bool is_sound = json_is_object(object);

	if (!is_sound || strpbrk(ingredient->json, "\r\n")) {
		free(ingredient->json);
		ingredient->json =
			(is_sound ? json_dumps(object, JSON_COMPACT) : NULL) ?: xstrdup("null");
	}
	cases->malformed += !is_sound;
	json_decref(object);
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static int64_t number_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static struct method_case method_of(const struct cases *cases, const struct ingredient *ingredient,
				    const json_t *step)
{
	const struct ingredient *found = ingredients__get(
		&cases->ingredients, number_at(json_object_get(step, "code"), "id"));
	json_auto_t *code = found ? json_loads(found->json, 0, NULL) : NULL;
	const char *label = text_at(step, "method"), *type = text_at(code, "type");

	return (struct method_case){
		.process = ingredient->process,
		.label = label[0] ? xstrdup(label)
				  : xasprintf("(ingredient %" PRIu64 ")", ingredient->number),
		.path = xstrdup(text_at(code, "path")),
		.line = number_at(code, "line"),
		.clause = strcmp(type, "rescue") == 0	? " (rescue)"
			  : strcmp(type, "ensure") == 0 ? " (ensure)"
							: "",
		.is_nameless = !label[0],
		.is_zjit = strcmp(text_at(step, "jit"), "zjit") == 0,
		.has_stats = json_is_true(json_object_get(step, "stats")),
	};
}

/* One that cannot be read is a case too, or its method would seem to match. */
static void add_compilation(struct cases *cases, struct interner *methods,
			    const struct ingredient *ingredient)
{
	json_auto_t *step = json_loads(ingredient->json, 0, NULL);
	uint64_t key[] = { ingredient->process, number_at(json_object_get(step, "code"), "id"),
			   text_at(step, "method")[0] ? 0 : ingredient->number };
	struct compilation_case compilation = { .number = ingredient->number,
						.compile = number_at(step, "compile"),
						.position = number_at(step, "at") };
	struct method_case *method;
	uint32_t index;

	if (!result__read(&compilation.recorded, json_object_get(step, "result")))
		cases->malformed += json_is_object(step);
	snprintf(compilation.trigger, sizeof(compilation.trigger), "%s", text_at(step, "step"));
	index = interner__add(methods, key, sizeof(key));
	if (index == cases->method_count)
		ARRAY_PUSH(cases->methods, cases->method_count, cases->method_capacity,
			   method_of(cases, ingredient, step));
	method = &cases->methods[index];
	ARRAY_PUSH(method->compilations, method->count, method->capacity, cases->compilation_count);
	ARRAY_PUSH(cases->compilations, cases->compilation_count, cases->compilation_capacity,
		   compilation);
}

static void free_method(struct method_case *method)
{
	free(method->label);
	free(method->path);
	free(method->compilations);
}

static int by_process(const void *left, const void *right)
{
	const struct method_case *first = left, *second = right;

	return COMPARE(first->process, second->process) ?: COMPARE(first->is_nameless, second->is_nameless) ?: COMPARE(first->compilations[0], second->compilations[0]);
}

void cases__gather(struct cases *cases, const struct method_filter *filter)
{
	__cleanup(interner__free) struct interner methods = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < cases->ingredients.count; i++)
		check(cases, &cases->ingredients.items[i]);
	for (size_t i = 0; i < cases->ingredients.count; i++)
		if (cases->ingredients.items[i].process)
			add_compilation(cases, &methods, &cases->ingredients.items[i]);
	for (size_t i = 0; i < cases->method_count; i++) {
		struct method_case *method = &cases->methods[i];

		if (!filter || method->is_nameless ||
		    method_filter__matches(filter, method->label, method->path, NULL))
			cases->methods[kept++] = *method;
		else
			free_method(method);
	}
	cases->method_count = kept;
	SORT(cases->methods, kept, by_process);
}

void cases__free(struct cases *cases)
{
	for (size_t i = 0; i < cases->method_count; i++)
		free_method(&cases->methods[i]);
	free(cases->methods);
	free(cases->compilations);
	ingredients__free(&cases->ingredients);
}

struct batch cases__batch(struct cases *cases, size_t index)
{
	struct batch batch = { cases, &cases->methods[index], 1 };

	while (index + batch.count < cases->method_count &&
	       batch.methods[batch.count].process == batch.methods->process)
		batch.count++;
	return batch;
}
