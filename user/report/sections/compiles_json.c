/* The compilations in the `json` format. */
#include "profile/names.h"
#include "report/sections/compiles.h"
#include "report/values.h"

#define JSON_CALLERS 8

static json_t *name_of(const struct profile *profile, uint32_t name)
{
	return values__text(profile__name(profile, name));
}

static json_t *figure(bool known, int64_t value)
{
	return known ? json_integer(value) : json_null();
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

static void add_callers(json_t *object, const struct profile *profile, uint32_t stack)
{
	json_t *callers = json_array();

	for (int depth = 0; depth < JSON_CALLERS && stack != ROOT_STACK; depth++) {
		__cleanup(cleanup_free) char *text =
			names__frame(profile, profile__leaf(profile, stack));

		json_array_append_new(callers, values__text(text));
		stack = profile->stacks[stack].caller;
	}
	PUT(object, "callers", callers);
	PUT(object, "callers_left_out", values__count(profile->stacks[stack].depth));
}

static json_t *invalidation_of(const struct profile *profile, const struct compile *compile)
{
	json_t *object = compile->invalidations ? json_object() : json_null();

	if (compile->invalidations) {
		PUT(object, "at_s", values__seconds(compile->invalidated_ns));
		PUT(object, "kind", json_string(compiles__invalidation_name(compile)));
		PUT(object, "pid", values__count(profile->processes[compile->invalidated_in].pid));
		PUT(object, "count", values__count(compile->invalidations));
	}
	return object;
}

static json_t *record_of(const struct profile *profile, const struct compile *compile)
{
	const struct frame *frame = compile__frame(profile, compile);
	json_t *object = json_object();

	PUT(object, "id", values__count(compile->id));
	PUT(object, "at_s", values__seconds(compile->at_ns));
	PUT(object, "method", name_of(profile, frame->label));
	PUT(object, "path", name_of(profile, frame->path));
	PUT(object, "line", figure(frame->line, frame->line));
	PUT(object, "trigger", json_string(compile_trigger_names[compile->trigger]));
	PUT(object, "listing", figure(compile->listing, compile->listing - 1LL));
	PUT(object, "position", figure(compile->position >= 0, compile->position));
	PUT(object, "insn", name_of(profile, compile->insn));
	PUT(object, "call", name_of(profile, compile->call));
	PUT(object, "self", name_of(profile, compile->self));
	PUT(object, "receiver", name_of(profile, compile->receiver));
	PUT(object, "argument", name_of(profile, compile->argument));
	add_callers(object, profile, profile->stacks[compile->stack].caller);
	PUT(object, "outcome", json_string(compile_outcome_names[compile->outcome]));
	PUT(object, "time_ns", figure(compile->has_counters, compile->time_ns));
	PUT(object, "inline_bytes", figure(compile->has_bytes, compile->inline_bytes));
	PUT(object, "outlined_bytes", figure(compile->has_bytes, compile->outlined_bytes));
	PUT(object, "counters", changes_of(profile, compile, false));
	PUT(object, "events", changes_of(profile, compile, true));
	PUT(object, "invalidated", invalidation_of(profile, compile));
	return object;
}

void compiles__add_json(json_t *object, const struct profile *profile,
			const struct process *process)
{
	__cleanup(compile_list__free) struct compile_list list = compiles__of(profile, process);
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
							name_of(profile, line->name),
							name_of(profile, line->operands)));
		}
		json_array_append_new(listings, json_pack("{sbso}", "cut", listing->is_cut,
							  "instructions", lines));
	}
	return listings;
}
