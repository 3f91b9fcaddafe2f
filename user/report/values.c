#include "report/values.h"

#include <math.h>

#include "profile/names.h"
#include "util/text.h"

#define FORMAT_VERSION 1
#define TOP_EXIT_REASONS 5

json_t *values__count(uint64_t count)
{
	return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

json_t *values__counts(const uint64_t *counts, const char *const *keys, size_t count)
{
	json_t *object = json_object();

	for (size_t i = 0; i < count; i++)
		PUT(object, keys[i], values__count(counts[i]));
	return object;
}

json_t *values__real(long double value, int decimals)
{
	long double scale = powl(10, decimals);

	return value < 0 ? json_null() : json_real((double)(roundl(value * scale) / scale));
}

json_t *values__seconds(uint64_t ns)
{
	return values__real((long double)ns / NS_PER_S, 6);
}

json_t *values__interval(struct figure figure, int decimals)
{
	double scale = pow(10, decimals);
	double low = floor(fmin(figure.interval[0], LARGEST_FIGURE) * scale) / scale;
	double high = ceil(fmin(figure.interval[1], LARGEST_FIGURE) * scale) / scale;

	if (!figure.has_interval)
		return json_null();
	return decimals ? json_pack("[oo]", values__real(low, decimals),
				    values__real(high, decimals))
			: json_pack("[oo]", values__count((uint64_t)low),
				    values__count((uint64_t)high));
}

json_t *values__text(const char *text)
{
	return text && text[0] ? json_string(text) : json_null();
}

json_t *values__name(const struct profile *profile, uint64_t name)
{
	return values__text(profile__name(profile, name));
}

json_t *values__integer_if(bool is_known, int64_t value)
{
	return is_known ? json_integer(value) : json_null();
}

void values__put_unknown(json_t *object, const char *key, const char *reason)
{
	__cleanup(cleanup_free) char *reason_key = xasprintf("%s_reason", key);

	PUT(object, key, json_null());
	PUT(object, reason_key, json_string(reason));
}

void values__put_line(json_t *object, const struct profile *profile, uint64_t label, uint64_t path,
		      int64_t line)
{
	PUT(object, "method", values__name(profile, label));
	PUT(object, "path", values__name(profile, path));
	PUT(object, "line", values__integer_if(line, line));
}

json_t *values__backtrace(const struct profile *profile, uint32_t *stack, size_t limit)
{
	json_t *frames = json_array();

	for (; limit && *stack != ROOT_STACK; limit--, *stack = profile->stacks[*stack].caller) {
		__cleanup(cleanup_free) char *text =
			names__frame(profile, profile__leaf(profile, *stack));

		json_array_append_new(frames, values__text(text));
	}
	return frames;
}

json_t *values__recording(const struct profile *profile)
{
	json_t *object = json_object();

	PUT(object, "format_version", json_integer(FORMAT_VERSION));
	PUT(object, "date",
	    profile->started ? json_string(words__date(profile->unix_ns).text) : json_null());
	PUT(object, "duration_s", values__seconds(profile->duration_ns));
	PUT(object, "rate_hz", profile->rate_hz ? values__count(profile->rate_hz) : json_null());
	PUT(object, "complete", json_boolean(profile__is_complete(profile)));
	return object;
}

static json_t *container_of(const struct process *process)
{
	json_t *object;

	if (!process__is_in_container(process))
		return json_null();
	object = json_pack("{soso}", "id", values__text(process->container_id), "name",
			   values__text(process->container_name));
	if (process->pod[0])
		PUT(object, "pod", json_string(process->pod));
	return object;
}

json_t *values__process(const struct profile *profile, const struct process *process)
{
	bool known = process__is_known(profile, process);
	json_t *object = json_object();

	PUT(object, "pid", known ? values__count(process->pid) : json_null());
	PUT(object, "ns_pid", process->ns_pid ? values__count(process->ns_pid) : json_null());
	PUT(object, "title", values__text(process->title));
	PUT(object, "ruby", values__text(process->ruby));
	PUT(object, "jit", values__text(process->jit));
	PUT(object, "container", container_of(process));
	if (profile->names_hosts)
		PUT(object, "host", values__text(process->host));
	return object;
}

json_t *values__change(const struct jit_counter *counter)
{
	return values__integer_if(counter->has_change, counter->change);
}

static json_t *figure_value(const struct jit_figure *figure)
{
	if (figure->reason)
		return json_null();
	if (figure->whole && figure->value <= INT64_MAX)
		return json_integer((json_int_t)figure->value);
	return values__real(figure->value, 6);
}

static json_t *top_exit_reasons(const struct profile *profile, const struct tally *exits)
{
	json_t *object = json_object();

	for (size_t i = 0; i < tally__top(exits, TOP_EXIT_REASONS); i++)
		PUT(object, jit_stats__exit_insn(profile, &exits->rows[i]),
		    values__count(exits->rows[i].count));
	return object;
}

/* Readers count on these keys, so they are there even when a build hides their values. */
static void add_missing_code_sizes(json_t *values, json_t *reasons, const struct jit_stats *stats)
{
	static const char *const names[] = { "inline_code_size", "outlined_code_size",
					     "code_region_size", "out_of_code_memory" };

	for (size_t i = 0; stats->jits == RUNS_YJIT && i < ARRAY_SIZE(names); i++) {
		if (jit_stats__find(stats, names[i]))
			continue;
		PUT(values, names[i], json_null());
		PUT(reasons, names[i], json_string("it could not be proved where YJIT keeps it"));
	}
}

json_t *values__add_derived(json_t *values, const struct profile *profile,
			    const struct jit_stats *stats)
{
	const char *no_exits = stats->derived[STAT_SIDE_EXITS_TOTAL].reason;
	json_t *reasons = json_object();

	for (size_t i = 0; i < DERIVED_STAT_COUNT; i++) {
		const struct jit_figure *figure = &stats->derived[i];

		if (!figure->applies)
			continue;
		PUT(values, figure->name, figure_value(figure));
		if (figure->reason)
			PUT(reasons, figure->name, json_string(figure->reason));
	}
	PUT(values, "top_exit_reasons",
	    no_exits ? json_null() : top_exit_reasons(profile, &stats->exits));
	if (no_exits)
		PUT(reasons, "top_exit_reasons", json_string(no_exits));
	add_missing_code_sizes(values, reasons, stats);
	return reasons;
}

struct printer {
	FILE *out;
	int indent; /* of each line after the first */
};

/* jansson escapes every other control character, but not DEL. */
static int print_part(const char *bytes, size_t length, void *context)
{
	const struct printer *printer = context;

	for (size_t i = 0; i < length; i++) {
		if (bytes[i] == '\x7F')
			fputs("\\u007F", printer->out);
		else
			fputc_unlocked(bytes[i], printer->out);
		for (int space = 0; bytes[i] == '\n' && space < printer->indent; space++)
			fputc_unlocked(' ', printer->out);
	}
	return 0;
}

static void print_at(const json_t *value, int indent, FILE *out)
{
	json_dump_callback(value, print_part, &(struct printer){ out, indent },
			   JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15) |
				   JSON_ENCODE_ANY);
}

void values__print(json_t *value, FILE *out)
{
	print_at(value, 0, out);
	fputc('\n', out);
	json_decref(value);
}

static void print_items(const struct lazy_array *array, FILE *out)
{
	for (size_t i = 0; i < array->count; i++) {
		json_auto_t *item = array->item(array->context, i);

		fputs(i ? ",\n    " : "[\n    ", out);
		print_at(item, 4, out);
	}
	fputs(array->count ? "\n  ]" : "[]", out);
}

void values__print_lazily(json_t *object, const struct lazy_array *array, FILE *out)
{
	const char *key, *separator = "{";
	json_t *value;

	json_object_foreach(object, key, value) {
		fprintf(out, "%s\n  \"%s\": ", separator, key);
		separator = ",";
		if (strcmp(key, array->key) == 0)
			print_items(array, out);
		else
			print_at(value, 2, out);
	}
	fputs("\n}\n", out);
	json_decref(object);
}
