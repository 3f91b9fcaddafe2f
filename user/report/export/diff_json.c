#include "report/export/diff_json.h"

#include "analysis/diff/diff_notes.h"
#include "profile/names.h"
#include "report/values.h"

#define FORMAT_VERSION 1
#define DECIMALS 4

static const char *const side_keys[SIDE_COUNT] = { "old", "new" };

static json_t *figure_json(struct figure figure)
{
	bool has_value = figure.kind == FIGURE_MEASURED || figure.kind == FIGURE_ESTIMATE;
	json_t *object = json_object();

	PUT(object, "value", has_value ? values__real(figure.value, DECIMALS) : json_null());
	if (figure.kind == FIGURE_ESTIMATE)
		PUT(object, "estimated", json_true());
	if (figure.kind == FIGURE_AT_LEAST)
		PUT(object, "at_least", values__real(figure.value, DECIMALS));
	if (figure.has_interval)
		PUT(object, "interval", values__interval(figure, DECIMALS));
	if (figure.reason)
		PUT(object, "reason", json_string(figure.reason));
	return object;
}

static void add_location(json_t *object, const struct matching *matching, const struct pair *pair,
			 enum side side)
{
	const struct frame *frame = matching->methods[pair->method].frames[side];
	int64_t line;

	if (!frame || frame->kind != FRAME_RUBY)
		return;
	line = pair->name && !pair->is_wait ? pair->lines[side] : pair->lines[side] ?: frame->first_line;
	PUT(object, "path", values__text(profile__name(matching->profiles[side], frame->path)));
	PUT(object, "line", values__integer_if(line, line));
}

static json_t *pair_json(const struct matching *matching, enum topic topic, const struct pair *pair)
{
	static const char *const verdicts[] = {
		[CHANGE_SAME] = "none", [CHANGE_UP] = "up", [CHANGE_DOWN] = "down"
	};
	json_t *object = json_object();

	if (pair->name)
		PUT(object, topics[topic].name_key ?: "name", json_string(pair->name));
	if (pair->method != NO_METHOD) {
		__cleanup(cleanup_free) char *label = matching__name(matching, pair->method);

		PUT(object, "method", json_string(label));
	}
	PUT(object, "change", values__text(verdicts[pair->verdict]));
	PUT(object, "worse", json_boolean(pair__is_worse(pair)));
	PUT(object, "unit", json_string(units[pair->unit].key));
	FOR_EACH_SIDE(side) {
		json_t *figure = figure_json(pair->figures[side]);

		if (pair->method != NO_METHOD)
			add_location(figure, matching, pair, side);
		PUT(object, side_keys[side], figure);
	}
	return object;
}

static json_t *recording_json(const struct comparison *comparison, enum side side)
{
	const struct profile *profile = comparison->matching.profiles[side];
	__cleanup(process_list__free) struct process_list rubies =
		diff_notes__rubies(comparison, side);
	json_t *object = values__recording(profile), *list = json_array();

	json_object_del(object, "format_version");
	PUT(object, "samples", values__count(profile->totals[COUNTED_SAMPLES]));
	PUT(object, "processes", values__count(comparison->processes[side].count));
	PUT(object, "cpu_s", values__real(comparison->cpu[side].seconds, 3));
	FOR_EACH_PROCESS(process, &rubies) {
		json_array_append_new(
			list,
			json_pack("{soso}", "ruby", values__text(process->ruby), "jit",
				  values__text(process->jit_told ? names__jit(process) : NULL)));
	}
	PUT(object, "rubies", list);
	return object;
}

void diff_json__write(const struct comparison *comparison, FILE *out)
{
	__cleanup(sentences__free) struct sentences notes = diff_notes__of(comparison);
	json_t *root = json_object(), *reasons = json_object(), *lines = json_array();

	PUT(root, "format_version", json_integer(FORMAT_VERSION));
	FOR_EACH_SIDE(side)
		PUT(root, side_keys[side], recording_json(comparison, side));
	PUT(root, "changes", values__count(comparison__changes(comparison)));
	PUT(root, "worse", values__count(comparison__regressions(comparison)));
	PUT(root, "setback", values__text(comparison->setback));
	for (size_t topic = 0; topic < TOPIC_COUNT; topic++) {
		const struct pairs *pairs = &comparison->topics[topic];
		bool compared = !pairs->reasons[OLD] && !pairs->reasons[NEW];
		json_t *list = compared ? json_array() : json_null();

		for (size_t i = 0; i < pairs->count; i++)
			json_array_append_new(
				list, pair_json(&comparison->matching, topic, &pairs->items[i]));
		PUT(root, topics[topic].key, list);
		if (!compared)
			PUT(reasons, topics[topic].key,
			    json_pack("{ss?ss?}", side_keys[OLD], pairs->reasons[OLD],
				      side_keys[NEW], pairs->reasons[NEW]));
	}
	for (size_t i = 0; i < notes.count; i++)
		json_array_append_new(lines, json_string(notes.lines[i]));
	PUT(root, "app_lines_endpoint", values__text(comparison->topics[TOPIC_OWN_LINES].endpoint));
	PUT(root, "reasons", reasons);
	PUT(root, "notes", lines);
	values__print(root, out);
}
