#include "report/sections/compiles.h"

#include <inttypes.h>

#include "profile/names.h"
#include "report/cells.h"
#include "report/sections/invalidations.h"
#include "report/sections/notes.h"
#include "report/values.h"

#define SHOWN_CALLERS 3
#define JSON_CALLERS 8
#define INDENT 6

const char *const compile_trigger_names[] = { COMPILE_TRIGGERS(AS_KEY) };
const char *const compile_outcome_names[] = { COMPILE_OUTCOMES(AS_KEY) };

const char *compiles__invalidation_name(const struct compile *compile)
{
	return compile->invalidation == INVALIDATION_CODE_GC
		       ? "code_gc"
		       : invalidation_kind_names[compile->invalidation];
}

static struct words milliseconds(int64_t ns)
{
	return words__format("%.3f ms", (double)ns / NS_PER_MS);
}

static struct words signed_number(int64_t number, const char *plus)
{
	return words__format("%s%s", number < 0 ? "-" : plus,
			     words__number(number < 0 ? -(uint64_t)number : (uint64_t)number).text);
}

char *compiles__sentence(const struct profile *profile, const struct process *process)
{
	__cleanup(compile_list__free) struct compile_list list =
		compiles__of(profile, ALONE(process));
	struct compile_coverage coverage = compiles__coverage(profile, process);
	struct compile_totals all = { 0 };
	struct buffer text = { 0 };

	if (!coverage.recorded)
		return xasprintf("n/a: %s", coverage.reason);
	for (size_t i = 0; i < list.count; i++)
		compile_totals__add(&all, profile, list.items[i]);
	buffer__printf(&text, "%s%s", coverage.reason ? "At least " : "",
		       words__count(all.count, "compilation", "compilations").text);
	if (all.count > all.unmeasured)
		buffer__printf(&text, " took %s%s", all.unmeasured ? "over " : "",
			       milliseconds(all.time_ns).text);
	if (all.failed)
		buffer__printf(&text, "; %s failed", words__number(all.failed).text);
	if (all.invalidated)
		buffer__printf(&text, "; %s invalidated later",
			       words__count(all.invalidated, "was", "were").text);
	buffer__printf(&text, "%s%s.", coverage.reason ? ": " : "", coverage.reason ?: "");
	return buffer__take(&text);
}

static void write_methods(const struct profile *profile, const struct process *process,
			  const struct compile_totals *rows, size_t count, FILE *out)
{
	bool knows_invalidations = !compiles__coverage(profile, process).invalidations_reason;
	struct table table = { .indent = 2 };

	fputs("\nBy Method\n", out);
	table__columns(&table, WORDS("time", "count", "failed", "invalid"), COLUMN_NUMBER);
	if (!process__runs_zjit(process))
		table__column(&table, "blocks", COLUMN_NUMBER);
	table__column(&table, "bytes", COLUMN_NUMBER);
	cells__method_columns(&table);
	for (const struct compile_totals *row = rows; row < rows + count; row++) {
		table__cell(&table, row->unmeasured ? "n/a" : milliseconds(row->time_ns).text);
		table__cell(&table, words__number(row->count).text);
		table__cell(&table, words__number(row->failed).text);
		table__cell(&table,
			    knows_invalidations ? words__number(row->invalidated).text : "n/a");
		if (!process__runs_zjit(process))
			table__cell(&table,
				    row->unmeasured ? "n/a" : signed_number(row->blocks, "").text);
		table__cell(&table, row->unsized ? "n/a" : signed_number(row->bytes, "").text);
		cells__method(&table, profile, compile__frame(profile, row->first)->method);
	}
	table__finish(&table, out);
}

static void write_inputs(const struct profile *profile, const struct compile *compile, FILE *out)
{
	__cleanup(buffer__free) struct buffer text = { 0 };

	buffer__add(&text, compile_trigger_names[compile->trigger]);
	if (compile->position >= 0)
		buffer__printf(&text, " at %04" PRId64, compile->position);
	if (compile->insn)
		buffer__printf(&text, " %s", profile__name(profile, compile->insn));
	if (compile->call)
		buffer__printf(&text, " %s", profile__name(profile, compile->call));
	if (compile->receiver)
		buffer__printf(&text, " on %s", profile__name(profile, compile->receiver));
	if (compile->argument)
		buffer__printf(&text, " and %s", profile__name(profile, compile->argument));
	if (compile->self)
		buffer__printf(&text, "; self is %s", profile__name(profile, compile->self));
	text__wrapped(out, INDENT, "%s", text.bytes);
}

static void write_results(const struct profile *profile, const struct compile *compile, FILE *out)
{
	__cleanup(buffer__free) struct buffer text = { 0 };
	const char *separator = "; ";

	buffer__add(&text, compile_outcome_names[compile->outcome]);
	if (compile->has_counters)
		buffer__printf(&text, " in %s", milliseconds(compile->time_ns).text);
	if (compile->has_bytes)
		buffer__printf(
			&text, ", %s bytes",
			signed_number(compile->inline_bytes + compile->outlined_bytes, "").text);
	for (size_t i = 0; i < compile->change_count; i++) {
		const struct compile_change *change =
			&profile->compiles.changes[compile->first_change + i];
		const char *name = profile__name(profile, change->name);

		if (strcmp(name, "compile_time_ns") == 0)
			continue;
		buffer__printf(&text, "%s%s%s%s", separator, name, change->is_perf ? "=" : "",
			       signed_number(change->change, change->is_perf ? "" : "+").text);
		separator = " ";
	}
	text__wrapped(out, INDENT, "%s", text.bytes);
	if (compile->invalidations)
		text__line(out, "%*sinvalidated at %.6f s in pid %" PRIu64 ": %s", INDENT, "",
			   (double)compile->invalidated_ns / NS_PER_S,
			   profile->processes[compile->invalidated_in].pid,
			   compiles__invalidation_name(compile));
}

static void write_compile(const struct profile *profile, const struct compile *compile, FILE *out)
{
	__cleanup(cleanup_free) char *method =
		names__frame(profile, compile__frame(profile, compile));

	text__line(out, "  #%" PRIu64 " at %.6f s: %s", compile->id,
		   (double)compile->at_ns / NS_PER_S, method);
	write_inputs(profile, compile, out);
	write_results(profile, compile, out);
	cells__backtrace(out, profile, profile->stacks[compile->stack].caller, SHOWN_CALLERS,
			 "from");
}

void compiles__write_each(const struct profile *profile, const struct process *process, FILE *out)
{
	__cleanup(compile_list__free) struct compile_list list =
		compiles__of(profile, ALONE(process));

	for (size_t i = 0; i < list.count; i++)
		write_compile(profile, list.items[i], out);
}

static void write_listing(const struct profile *profile, const struct compile *compile, FILE *out)
{
	const struct bytecode *listing = &profile->compiles.listings[compile->listing - 1];
	const struct frame *frame = compile__frame(profile, compile);
	__cleanup(cleanup_free) char *method = names__method(profile, frame);
	__cleanup(cleanup_free) char *definition = names__definition(profile, frame);

	text__line(out, "  %s%s%s, first compiled in #%" PRIu64, method, definition[0] ? " - " : "",
		   definition, compile->id);
	for (size_t i = 0; i < listing->count; i++) {
		const struct listing_line *line = &listing->lines[i];

		text__line(out, "%*s%04" PRIu64 " %-*s%s", INDENT, "", line->position,
			   line->operands ? 28 : 0, profile__name(profile, line->name),
			   profile__name(profile, line->operands));
	}
	if (listing->is_cut)
		text__line(out, "%*s(the rest is past the limit, or could not be read)", INDENT,
			   "");
}

/* Methods may share a listing, and one that is redefined has several. */
static void write_listings(const struct profile *profile, const struct compile_list *list,
			   FILE *out)
{
	__cleanup(interner__free) struct interner shown = { 0 };

	for (size_t i = 0; i < list->count; i++) {
		const struct compile *compile = list->items[i];
		uint32_t key[] = { compile->listing, compile__frame(profile, compile)->method };
		size_t before = shown.count;

		if (!compile->listing || interner__add(&shown, key, sizeof(key)) < before)
			continue;
		if (!before)
			fputs("\nInstructions\n", out);
		write_listing(profile, compile, out);
	}
}

static void write_process(const struct profile *profile, const struct process *process, FILE *out)
{
	__cleanup(compile_list__free) struct compile_list list =
		compiles__of(profile, ALONE(process));
	__cleanup(cleanup_free) char *name = names__process(profile, process);
	struct compile_coverage coverage = compiles__coverage(profile, process);
	size_t method_count;
	__cleanup(cleanup_free) struct compile_totals *methods =
		compiles__by_method(profile, &list, &method_count);

	fputc('\n', out);
	text__line(out, "%s: Ruby %s, JIT %s", name, process->ruby[0] ? process->ruby : "n/a",
		   names__jit(process));
	cells__paragraph(out, 2, compiles__sentence(profile, process));
	if (process->compiles.futile_count)
		text__wrapped(out, 2,
			      "Also, in all of its methods, %s found nothing to compile or no "
			      "room, in %s.",
			      words__count(process->compiles.futile_count, "hit of a stub",
					   "hits of stubs")
				      .text,
			      milliseconds((int64_t)process->compiles.futile_ns).text);
	if (!list.count)
		return;
	if (coverage.invalidations_reason)
		text__wrapped(out, 2, "Which were invalidated is not known: %s.",
			      coverage.invalidations_reason);
	write_methods(profile, process, methods, method_count, out);
	fputs("\nIn Time Order\n", out);
	compiles__write_each(profile, process, out);
	write_listings(profile, &list, out);
}

void compiles__write(const struct profile *profile, const struct report_options *options, FILE *out)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	__cleanup(cleanup_free) char *recording = names__recording(profile);

	(void)options;
	text__wrapped(out, 0, "JIT compilations: %s", recording);
	if (profile->compiles.filter)
		text__wrapped(out, 0, "Filter: %s", profile->compiles.filter);
	else
		text__line(out, "n/a: the recording was made without --compiles");
	for (size_t i = 0; i < all.count && profile->compiles.filter; i++)
		write_process(profile, all.items[i], out);
	notes__write(profile, out);
}

static json_t *changes_of(const struct profile *profile, const struct compile *compile,
			  bool is_perf)
{
	json_t *object = json_object();

	for (size_t i = 0; i < compile->change_count; i++) {
		const struct compile_change *change =
			&profile->compiles.changes[compile->first_change + i];

		if (change->is_perf == is_perf)
			PUT(object, profile__name(profile, change->name),
			    json_integer(change->change));
	}
	if (is_perf ? json_object_size(object) : compile->has_counters)
		return object;
	json_decref(object);
	return json_null();
}

static json_t *invalidation_of(const struct profile *profile, const struct compile *compile)
{
	if (!compile->invalidations)
		return json_null();
	return json_pack("{sosssoso}", "at_s", values__seconds(compile->invalidated_ns), "kind",
			 compiles__invalidation_name(compile), "pid",
			 values__count(profile->processes[compile->invalidated_in].pid), "count",
			 values__count(compile->invalidations));
}

static json_t *record_of(const struct profile *profile, const struct compile *compile)
{
	const struct frame *frame = compile__frame(profile, compile);
	uint32_t callers = profile->stacks[compile->stack].caller;
	json_t *object = json_object();

	PUT(object, "id", values__count(compile->id));
	PUT(object, "at_s", values__seconds(compile->at_ns));
	values__put_line(object, profile, frame->label, frame->path, frame->line);
	PUT(object, "trigger", json_string(compile_trigger_names[compile->trigger]));
	PUT(object, "listing", values__integer_if(compile->listing, compile->listing - 1LL));
	PUT(object, "position", values__integer_if(compile->position >= 0, compile->position));
	PUT(object, "insn", values__name(profile, compile->insn));
	PUT(object, "call", values__name(profile, compile->call));
	PUT(object, "self", values__name(profile, compile->self));
	PUT(object, "receiver", values__name(profile, compile->receiver));
	PUT(object, "argument", values__name(profile, compile->argument));
	PUT(object, "callers", values__backtrace(profile, &callers, JSON_CALLERS));
	PUT(object, "callers_left_out", values__count(profile->stacks[callers].depth));
	PUT(object, "outcome", json_string(compile_outcome_names[compile->outcome]));
	PUT(object, "time_ns", values__integer_if(compile->has_counters, compile->time_ns));
	PUT(object, "inline_bytes", values__integer_if(compile->has_bytes, compile->inline_bytes));
	PUT(object, "outlined_bytes",
	    values__integer_if(compile->has_bytes, compile->outlined_bytes));
	PUT(object, "counters", changes_of(profile, compile, false));
	PUT(object, "events", changes_of(profile, compile, true));
	PUT(object, "invalidated", invalidation_of(profile, compile));
	return object;
}

void compiles__add_json(json_t *object, const struct profile *profile,
			const struct process *process)
{
	__cleanup(compile_list__free) struct compile_list list =
		compiles__of(profile, ALONE(process));
	struct compile_coverage coverage = compiles__coverage(profile, process);
	json_t *value = coverage.recorded ? json_object() : json_null(), *records;

	PUT(object, "compiles", value);
	if (!coverage.recorded) {
		PUT(object, "compiles_reason", json_string(coverage.reason));
		return;
	}
	PUT(value, "filter", values__text(profile->compiles.filter));
	PUT(value, "exact", json_boolean(!coverage.reason));
	PUT(value, "reason", values__text(coverage.reason));
	PUT(value, "invalidations_reason", values__text(coverage.invalidations_reason));
	PUT(value, "futile_stubs", values__count(process->compiles.futile_count));
	PUT(value, "futile_ns", values__count(process->compiles.futile_ns));
	records = json_array();
	for (size_t i = 0; i < list.count; i++)
		json_array_append_new(records, record_of(profile, list.items[i]));
	PUT(value, "records", records);
}

json_t *compiles__listings_json(const struct profile *profile)
{
	json_t *listings = json_array();

	for (size_t i = 0; i < profile->compiles.listing_count; i++) {
		const struct bytecode *listing = &profile->compiles.listings[i];
		json_t *lines = json_array();

		for (size_t at = 0; at < listing->count; at++) {
			const struct listing_line *line = &listing->lines[at];

			json_array_append_new(lines,
					      json_pack("[ooo]", values__count(line->position),
							values__name(profile, line->name),
							values__name(profile, line->operands)));
		}
		json_array_append_new(listings, json_pack("{sbso}", "cut", listing->is_cut,
							  "instructions", lines));
	}
	return listings;
}
