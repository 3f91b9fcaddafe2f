#include "report/export/stats.h"

#include "profile/jit_counters.h"
#include "report/values.h"
#include "util/escape.h"

/* YAML allows a key 1,024 characters, unless it is introduced by a question mark. */
#define LONGEST_SIMPLE_KEY 1000

static bool is_plain(const char *key)
{
	static const char *const keywords[] = { "yes",	 "no",	 "on", "off", "true",
						"false", "null", "y",  "n",   NULL };

	return !text__is_among(key, keywords) && key[0] >= 'a' &&
	       !key[strspn(key, "abcdefghijklmnopqrstuvwxyz_0123456789")];
}

static void add_key(struct buffer *yaml, const char *key, const char *before_colon)
{
	__cleanup(buffer__free) struct buffer text = { 0 };

	if (is_plain(key))
		buffer__add(&text, key);
	else
		escape__yaml(&text, key, strlen(key));
	if (text.length > LONGEST_SIMPLE_KEY)
		buffer__printf(yaml, "? %s%s:", text.bytes, before_colon);
	else
		buffer__printf(yaml, "%s:", text.bytes);
}

static void add_scalar(struct buffer *yaml, const json_t *value)
{
	if (json_is_string(value)) {
		escape__yaml(yaml, json_string_value(value), json_string_length(value));
	} else if (json_is_integer(value)) {
		buffer__printf(yaml, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	} else if (json_is_real(value)) {
		/* Ruby reads a number as a Float only if it has a point. */
		buffer__printf(yaml, "%.6f", json_real_value(value));
		while (yaml->bytes[yaml->length - 1] == '0' && yaml->bytes[yaml->length - 2] != '.')
			buffer__truncate(yaml, yaml->length - 1);
	} else {
		buffer__add(yaml, json_is_null(value)	? "null"
				  : json_is_true(value) ? "true"
							: "false");
	}
}

/* A scalar, or an object of scalars, to the end of the line. */
static void add_inline(struct buffer *yaml, json_t *value)
{
	const char *key, *separator = "";
	json_t *member;

	buffer__add(yaml, json_is_object(value) ? " {" : " ");
	json_object_foreach(value, key, member) {
		buffer__add(yaml, separator);
		add_key(yaml, key, " ");
		buffer__add(yaml, " ");
		add_scalar(yaml, member);
		separator = ", ";
	}
	if (json_is_object(value))
		buffer__add(yaml, "}");
	else
		add_scalar(yaml, value);
	buffer__add(yaml, "\n");
}

/* Prints a line for each member, and releases the object. */
static void print_members(json_t *object, const char *first_margin, const char *margin, FILE *out)
{
	__cleanup(buffer__free) struct buffer yaml = { 0 };
	__cleanup(cleanup_free) char *new_line = xasprintf("\n%s", margin);
	const char *key;
	json_t *member;

	json_object_foreach(object, key, member) {
		buffer__add(&yaml, yaml.length ? margin : first_margin);
		add_key(&yaml, key, new_line);
		add_inline(&yaml, member);
	}
	fputs(buffer__string(&yaml), out);
	json_decref(object);
}

static void print_section(const char *name, json_t *object, FILE *out)
{
	fprintf(out, "  %s:%s\n", name, json_object_size(object) ? "" : " {}");
	print_members(object, "    ", "    ", out);
}

static json_t *counters_of(const struct jit_stats *stats)
{
	json_t *counters = json_object();

	for (size_t i = 0; i < stats->count; i++) {
		json_t *counter = json_object();

		PUT(counter, "value", values__count(stats->counters[i].value));
		PUT(counter, "change", values__change(&stats->counters[i]));
		if (stats->counters[i].is_bound)
			PUT(counter, "change_at_least", json_integer(stats->counters[i].change));
		PUT(counters, stats->counters[i].name, counter);
	}
	return counters;
}

static void print_process(const struct profile *profile, const struct process *process, FILE *out)
{
	__cleanup(jit_stats__free) struct jit_stats stats = jit_stats__of(profile, ALONE(process));
	json_t *head = values__process(profile, process), *derived, *reasons;

	if (stats.reason) {
		values__put_unknown(head, "counters", stats.reason);
		print_members(head, "- ", "  ", out);
		return;
	}
	PUT(head, "read_at_exit", json_boolean(stats.at_exit));
	if (stats.was_reset)
		PUT(head, "change_reason", json_string(RESET_REASON));
	print_members(head, "- ", "  ", out);
	derived = json_object();
	reasons = values__add_derived(derived, profile, &stats);
	print_section("derived", derived, out);
	print_section("derived_reasons", reasons, out);
	print_section("counters", counters_of(&stats), out);
}

void stats__write(const struct profile *profile, const struct report_options *options, FILE *out)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);

	(void)options;
	fputs("---\n", out);
	print_members(values__recording(profile), "", "", out);
	fputs(all.count ? "processes:\n" : "processes: []\n", out);
	FOR_EACH_PROCESS(process, &all)
		print_process(profile, process, out);
}
