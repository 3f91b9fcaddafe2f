#include "report/sections/causes.h"

#include "report/cells.h"
#include "report/values.h"

#define TOP_OPERANDS 4
#define LEAST_CAUSE_SHARE 0.05
#define TOP_DISPATCH_SITES 10
#define TOP_RECEIVERS 6
#define DETAIL_INDENT 6
#define NOT_READ "(not read)"

static const char *class_name(const struct profile *profile, uint64_t name)
{
	return name == NO_NAME ? NOT_READ : profile__name(profile, name);
}

/* "Integer + Float", "Cart: total", "Array" */
static void add_operands(struct buffer *line, const struct profile *profile, uint64_t index)
{
	struct operands operands = profile__operands(profile, index);
	const char *call = profile__name(profile, operands.call);

	buffer__add(line, class_name(profile, operands.receiver));
	if (operands.argument != NO_NAME)
		buffer__printf(line, " %s %s", call[0] ? call : "with",
			       profile__name(profile, operands.argument));
	else if (call[0])
		buffer__printf(line, " gets `%s`", call);
}

static void add_receiver(struct buffer *line, const struct profile *profile, uint64_t name)
{
	buffer__add(line, class_name(profile, name));
}

/* "Circle (60%), Square (30%) and 2 more" */
static char *shares_of(const struct profile *profile, const struct tally *seen, size_t limit,
		       void (*add)(struct buffer *, const struct profile *, uint64_t))
{
	struct buffer line = { 0 };

	for (size_t i = 0; i < tally__top(seen, limit); i++) {
		buffer__add(&line, i ? ", " : "");
		add(&line, profile, seen->rows[i].key[0]);
		buffer__printf(&line, " (%s)",
			       words__percent(seen->rows[i].count, seen->total, 0).text);
	}
	if (seen->count > limit)
		buffer__printf(&line, " and %zu more", seen->count - limit);
	return buffer__take(&line);
}

static void add_cause(struct buffer *line, const struct profile *profile, uint64_t cause)
{
	(void)profile;
	buffer__add(line, exit_cause_names[cause]);
}

/* "overflow", or "overflow (90%), interrupt (10%)". The caller frees it. */
static char *cause_words(const struct profile *profile, const struct site_cause *cause)
{
	size_t shown = 1;
	struct tally large = cause->all;

	while (shown < large.count &&
	       (double)large.rows[shown].count >= LEAST_CAUSE_SHARE * (double)large.total)
		shown++;
	if (shown == 1)
		return xstrdup(exit_cause_names[cause->commonest]);
	large.count = shown;
	return shares_of(profile, &large, shown, add_cause);
}

void exit_causes__write(const struct exit_causes *causes, const struct tally_row *site, int indent,
			FILE *out)
{
	__cleanup(site_cause__free) struct site_cause cause = site_cause__of(causes, site);
	__cleanup(cleanup_free) char *operands =
		shares_of(causes->profile, &cause.operands, TOP_OPERANDS, add_operands);
	__cleanup(cleanup_free) char *words = cause_words(causes->profile, &cause);

	text__wrapped(out, indent, "Cause: %s", words);
	if (cause.operands.count)
		text__wrapped(out, indent, "Operands: %s", operands);
	if (cause.advice)
		text__wrapped(out, indent, "Advice: %s", cause.advice);
}

void exit_causes__put_words(const struct exit_causes *causes, const struct tally_row *site,
			    json_t *object)
{
	__cleanup(site_cause__free) struct site_cause cause = site_cause__of(causes, site);
	__cleanup(cleanup_free) char *operands =
		shares_of(causes->profile, &cause.operands, TOP_OPERANDS, add_operands);
	__cleanup(cleanup_free) char *words = cause_words(causes->profile, &cause);

	PUT(object, "operands", values__text(operands));
	PUT(object, "cause", values__text(words));
	PUT(object, "advice", values__text(cause.advice));
}

static json_t *operands_value(const struct profile *profile, uint64_t index)
{
	struct operands operands = profile__operands(profile, index);
	json_t *classes = json_array();

	if (operands.receiver != NO_NAME)
		json_array_append_new(classes, values__name(profile, operands.receiver));
	if (operands.argument != NO_NAME)
		json_array_append_new(classes, values__name(profile, operands.argument));
	return json_pack("{soso}", "classes", classes, "call",
			 values__name(profile, operands.call));
}

static json_t *cause_counts(const struct tally *causes)
{
	json_t *object = json_object();

	for (size_t i = 0; i < causes->count; i++)
		PUT(object, exit_cause_names[causes->rows[i].key[0]],
		    values__count(causes->rows[i].count));
	return object;
}

void exit_causes__put(const struct exit_causes *causes, const struct tally_row *site,
		      json_t *object)
{
	__cleanup(site_cause__free) struct site_cause cause = site_cause__of(causes, site);
	json_t *array = json_array();

	for (size_t i = 0; i < cause.operands.count; i++) {
		json_t *entry = operands_value(causes->profile, cause.operands.rows[i].key[0]);

		PUT(entry, "count", values__count(cause.operands.rows[i].count));
		json_array_append_new(array, entry);
	}
	PUT(object, "operands", array);
	PUT(object, "cause", json_string(exit_cause_names[cause.commonest]));
	PUT(object, "causes", cause_counts(&cause.all));
	PUT(object, "advice", values__text(cause.advice));
}

char *dispatches__receivers(const struct profile *profile, const struct dispatch_site *site)
{
	return shares_of(profile, &site->receivers, TOP_RECEIVERS, add_receiver);
}

static void write_dispatch_site(const struct profile *profile, const struct dispatch_site *site,
				size_t rank, uint64_t samples, FILE *out)
{
	const uint64_t *key = site->row.key;
	__cleanup(cleanup_free) char *location = site__location(profile, &site->row);
	__cleanup(cleanup_free) char *receivers = dispatches__receivers(profile, site);

	text__line(out, "  %2zu. %s self, %s under `%s` in %s", rank,
		   words__percent(site->self, samples, 1).text,
		   words__percent(site->row.count, samples, 1).text,
		   class_name(profile, key[SITE_CALL]), profile__name(profile, key[SITE_LABEL]));
	if (location[0])
		text__line(out, "      %s", location);
	text__wrapped(out, DETAIL_INDENT, "Receivers in %s: %s",
		      words__count(site->row.count, "sample", "samples").text, receivers);
}

void dispatches__write(const struct profile *profile, const struct process_list *processes,
		       FILE *out)
{
	__cleanup(dispatch_sites__free) struct dispatch_sites sites =
		dispatch_sites__of(profile, processes);
	uint64_t samples = process_list__total(processes, COUNTED_SAMPLES);

	fputs("\nCalls Through Dynamic Dispatch\n", out);
	if (!sites.count) {
		fputs(samples ? "  No sample found one. Calls of C methods and blocks do not "
				"show.\n"
			      : "  n/a: no samples\n",
		      out);
		return;
	}
	if (sites.ranked)
		text__wrapped(
			out, 2,
			"Shares of all samples, not the cost of dispatch: `self` had the called "
			"method as the innermost Ruby frame, and `under` had this as the innermost "
			"such call. Calls of C methods and blocks do not show.");
	for (size_t i = 0; i < sites.ranked && i < TOP_DISPATCH_SITES; i++)
		write_dispatch_site(profile, &sites.items[i], i + 1, samples, out);
	cells__more(out, sites.ranked, TOP_DISPATCH_SITES, "more site", "more sites");
	cells__paragraph(out, 2, dispatches__unranked(&sites));
}

static json_t *dispatch_site_value(const struct profile *profile, const struct dispatch_site *site,
				   bool is_ranked)
{
	json_t *object = json_object(), *receivers = json_array();
	const uint64_t *key = site->row.key;

	PUT(object, "call", values__name(profile, key[SITE_CALL]));
	values__put_line(object, profile, key[SITE_LABEL], key[SITE_PATH], (int64_t)key[SITE_LINE]);
	PUT(object, "samples", values__count(site->row.count));
	PUT(object, "self_samples", values__count(site->self));
	PUT(object, "ranked", json_boolean(is_ranked));
	for (size_t i = 0; i < site->receivers.count; i++) {
		json_t *receiver = json_object();

		PUT(receiver, "class", values__name(profile, site->receivers.rows[i].key[0]));
		PUT(receiver, "samples", values__count(site->receivers.rows[i].count));
		json_array_append_new(receivers, receiver);
	}
	PUT(object, "receivers", receivers);
	return object;
}

json_t *dispatches__json(const struct profile *profile, const struct process *process)
{
	__cleanup(dispatch_sites__free) struct dispatch_sites sites =
		dispatch_sites__of(profile, ALONE(process));
	json_t *array;

	if (!sites.count && (!process->jit[0] || !process->totals[COUNTED_SAMPLES]))
		return json_null();
	array = json_array();
	for (size_t i = 0; i < sites.count; i++)
		json_array_append_new(
			array, dispatch_site_value(profile, &sites.items[i], i < sites.ranked));
	return array;
}
