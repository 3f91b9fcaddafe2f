#include "report/export/firefox.h"

#include <inttypes.h>
#include <stdlib.h>

#include "profile/names.h"
#include "profile/sample_order.h"
#include "report/exports.h"
#include "report/values.h"

/* The first in which threads share their tables. The Profiler upgrades it as it opens the file. */
#define PROCESSED_VERSION 60
#define GECKO_VERSION 33
#define INTERVAL_PHASE 1
#define USUAL_RATE_HZ 99

/* Categories: one for callers, then the places, and then the kinds of wait. */
enum {
	CALLER_CATEGORY,
	FIRST_PLACE_CATEGORY,
	FIRST_WAIT_CATEGORY = FIRST_PLACE_CATEGORY + PLACE_COUNT,
	CATEGORY_COUNT = FIRST_WAIT_CATEGORY + WAIT_COUNT
};

struct firefox {
	const struct profile *profile;
	uint64_t period_ns;
	json_t *shared, *threads;
	struct interner strings, sources;
	/* Each has an index in its table, plus one. */
	struct number_map functions, frames, stacks, callers;
	uint32_t *tracks; /* by thread of the profile */
};

/* A table has an array for each column, and a length. */
static json_t *new_table(const char *const *columns)
{
	json_t *table = json_pack("{si}", "length", 0);

	for (; *columns; columns++)
		PUT(table, *columns, json_array());
	return table;
}

/* Takes an array with a value for each column. Returns the new length. */
static uint32_t add_row(json_t *table, json_t *row)
{
	json_t *length = json_object_get(table, "length"), *column;
	const char *name;
	size_t at = 0;

	json_object_foreach(table, name, column)
		if (json_is_array(column))
			json_array_append(column, json_array_get(row, at++));
	json_decref(row);
	json_integer_set(length, json_integer_value(length) + 1);
	return (uint32_t)json_integer_value(length);
}

static uint32_t add_shared(struct firefox *file, const char *table, json_t *row)
{
	return add_row(json_object_get(file->shared, table), row);
}

static json_t *milliseconds(uint64_t ns)
{
	return values__real((long double)ns / NS_PER_MS, 3);
}

static int string_of(struct firefox *file, const char *text)
{
	return (int)interner__add_string(&file->strings, text);
}

static json_t *source_of(struct firefox *file, const char *path)
{
	size_t known = file->sources.count;
	uint32_t number;

	if (!path[0])
		return json_null();
	number = interner__add_string(&file->sources, path);
	if (number == known)
		add_shared(file, "sources", json_pack("[ni]", string_of(file, path)));
	return json_integer(number);
}

static uint32_t frame_of(struct firefox *file, uint32_t index, int category)
{
	const struct frame *frame = &file->profile->frames[index];
	uint64_t key = (uint64_t)index * CATEGORY_COUNT + category;
	__cleanup(export_frame__free) struct export_frame named = { 0 };

	if (number_map__get(&file->frames, key))
		return number_map__get(&file->frames, key) - 1;
	named = export_frame__of(file->profile, (struct stack_label){ .frame = frame });
	if (!number_map__get(&file->functions, frame->method))
		number_map__set(&file->functions, frame->method,
				add_shared(file, "funcTable",
					   json_pack("[ibbioon]", string_of(file, named.name),
						     frame->kind == FRAME_RUBY,
						     frame->kind != FRAME_NATIVE &&
							     frame->kind != FRAME_KERNEL,
						     -1, source_of(file, named.path),
						     values__integer_if(named.first_line,
									named.first_line))));
	number_map__set(&file->frames, key,
			add_shared(file, "frameTable",
				   json_pack("[iiiiinnon]", -1, 0, category, 0,
					     number_map__get(&file->functions, frame->method) - 1,
					     values__integer_if(named.line, named.line))));
	return number_map__get(&file->frames, key) - 1;
}

/* `caller` and the result are indexes plus one. */
static uint32_t stack_of(struct firefox *file, uint32_t caller, uint32_t frame)
{
	uint64_t key = (uint64_t)caller << 32 | frame;

	if (!number_map__get(&file->stacks, key))
		number_map__set(&file->stacks, key,
				add_shared(file, "stackTable",
					   json_pack("[io]", frame,
						     values__integer_if(caller, caller - 1LL))));
	return number_map__get(&file->stacks, key);
}

static uint32_t callers_of(struct firefox *file, uint32_t stack)
{
	const struct stack *stacks = file->profile->stacks;
	uint32_t unknown[MAX_PROFILE_DEPTH + 1], count = 0, number;

	for (; stack != ROOT_STACK && !number_map__get(&file->callers, stack);
	     stack = stacks[stack].caller)
		unknown[count++] = stack;
	number = stack == ROOT_STACK ? 0 : number_map__get(&file->callers, stack);
	while (count--) {
		number = stack_of(file, number,
				  frame_of(file, stacks[unknown[count]].frame, CALLER_CATEGORY));
		number_map__set(&file->callers, unknown[count], number);
	}
	return number;
}

static int category_of(const struct timed_sample *sample)
{
	return (sample->is_wait ? FIRST_WAIT_CATEGORY : FIRST_PLACE_CATEGORY) + sample->state;
}

static json_t *track_of(struct firefox *file, uint32_t thread, const char *table)
{
	return json_object_get(json_array_get(file->threads, file->tracks[thread] - 1), table);
}

/* A thread has an entry for each endpoint, and they share a track. */
static void add_track(struct firefox *file, uint32_t index, struct slots *known)
{
	const struct thread *thread = &file->profile->threads[index];
	const struct process *process = &file->profile->processes[thread->process];
	uint64_t key[] = { thread->process, thread->tid, thread->fiber, (uintptr_t)thread->name,
			   (uintptr_t)thread->ractor };
	size_t count = json_array_size(file->threads);
	__cleanup(cleanup_free) char *name = NULL, *title = NULL;
	json_t *samples;

	file->tracks[index] = *slots__at(known, key, sizeof(key), count + 1);
	if (file->tracks[index] <= count)
		return;
	name = text__take_printable(names__thread(file->profile, thread));
	title = text__take_printable(names__process(file->profile, process));
	samples = new_table(WORDS("stack", "time", "weight"));
	PUT(samples, "weightType", json_string("samples"));
	json_array_append_new(
		file->threads,
		json_pack(
			"{sssisnsisns[]sssbsssssssoso}", "processType", "default",
			"processStartupTime", 0, "processShutdownTime", "registerTime", 0,
			"unregisterTime", "pausedRanges", "name", name, "isMainThread",
			thread->tid == process->pid && !thread->fiber, "processName", title, "pid",
			words__format("%" PRIu64 "%s%s", process->pid, process->host[0] ? " " : "",
				      process->host[0]
					      ? words__format("(%" PRIu32 ")", thread->process).text
					      : "")
				.text,
			"tid", words__format("%" PRIu64 " (%zu)", thread->tid, count).text,
			"samples", samples, "markers",
			new_table(WORDS("data", "name", "startTime", "endTime", "phase",
					"category"))));
}

static void add_marker(struct firefox *file, uint32_t thread, const char *type, const char *name,
		       uint64_t from_ns, uint64_t until_ns)
{
	add_row(track_of(file, thread, "markers"),
		json_pack("[{ssss}iooii]", "type", type, "name", name, string_of(file, type),
			  milliseconds(from_ns), milliseconds(until_ns), INTERVAL_PHASE,
			  strcmp(type, "GC") == 0 ? FIRST_PLACE_CATEGORY + PLACE_GC
						  : CALLER_CATEGORY));
}

static int by_track_and_time(const void *left, const void *right, void *tracks)
{
	const struct timed_sample *a = left, *b = right;

	return COMPARE(((uint32_t *)tracks)[a->thread], ((uint32_t *)tracks)[b->thread]) ?: COMPARE(a->at_ns, b->at_ns) ?: COMPARE(a->stack, b->stack) ?: COMPARE(category_of(a), category_of(b));
}

static bool follows(const struct firefox *file, const struct timed_sample *before,
		    const struct timed_sample *after)
{
	return file->tracks[before->thread] == file->tracks[after->thread] &&
	       (after->at_ns - before->at_ns) / file->period_ns <= before->weight + 1;
}

/* The Profiler draws a sample up to the next, so an empty one stands on each side of a gap. */
static void add_samples(struct firefox *file, const struct timed_samples *samples)
{
	const struct timed_sample *first = samples->items, *end = first + samples->count,
				  *gc = NULL;

	for (const struct timed_sample *each = first; each < end; each++) {
		const struct stack *stack =
			&file->profile->stacks[profile__shown(file->profile, each->stack)];
		uint32_t leaf = stack_of(file, callers_of(file, stack->caller),
					 frame_of(file, stack->frame, category_of(each)));
		bool is_followed = each + 1 < end && follows(file, each, each + 1);
		json_t *table = track_of(file, each->thread, "samples");

		if ((each == first || !follows(file, each - 1, each)) &&
		    each->at_ns > file->period_ns / 2)
			add_row(table,
				json_pack("[noi]", milliseconds(each->at_ns - file->period_ns / 2),
					  0));
		add_row(table, json_pack("[ioo]", leaf - 1, milliseconds(each->at_ns),
					 values__count(each->weight)));
		if (!is_followed)
			add_row(table,
				json_pack("[noi]", milliseconds(each->at_ns + file->period_ns), 0));
		if (category_of(each) != FIRST_PLACE_CATEGORY + PLACE_GC)
			continue;
		gc = gc ?: each;
		if (is_followed && category_of(each + 1) == category_of(each))
			continue;
		add_marker(file, each->thread, "GC", "GC, as the samples show it", gc->at_ns,
			   each->at_ns + file->period_ns);
		gc = NULL;
	}
}

static void add_requests(struct firefox *file)
{
	const struct request_store *store = &file->profile->requests;

	for (size_t i = 0; i < store->count; i++) {
		const struct event_request *event = &store->all[i].event;
		const struct thread *thread = &file->profile->threads[store->all[i].thread];
		__cleanup(cleanup_free) char *name = text__take_printable(
			xstrdup(profile__name(file->profile, thread->endpoint)));

		if (file->tracks[store->all[i].thread])
			add_marker(file, store->all[i].thread,
				   thread->endpoint_kind == ENDPOINT_JOB ? "Job" : "Request", name,
				   event->until_ns > event->ns ? event->until_ns - event->ns : 0,
				   event->until_ns);
	}
}

static json_t *categories_of(void)
{
	static const char *const places[PLACE_COUNT][2] = {
		[PLACE_JIT] = { "JIT code", "green" },
		[PLACE_INTERPRETER] = { "Interpreter", "orange" },
		[PLACE_NATIVE] = { "Native", "yellow" },
		[PLACE_GC] = { "GC", "purple" },
		[PLACE_JIT_COMPILE] = { "JIT compiler", "green" },
		[PLACE_KERNEL] = { "Kernel", "darkgrey" },
	};
	static const char *const colours[WAIT_COUNT] = {
		[WAIT_BLOCKED] = "blue",     [WAIT_GVL] = "red",
		[WAIT_CPU] = "brown",	     [WAIT_IO] = "blue",
		[WAIT_SLEEP] = "lightblue",  [WAIT_LOCK] = "magenta",
		[WAIT_IDLE] = "transparent", [WAIT_THROTTLED] = "lightred",
	};
	json_t *categories = json_array();

	for (int i = 0; i < CATEGORY_COUNT; i++) {
		int place = i - FIRST_PLACE_CATEGORY, wait = i - FIRST_WAIT_CATEGORY;

		json_array_append_new(
			categories,
			json_pack("{sssss[s]}", "name",
				  wait >= 0    ? words__format("Waiting: %s", wait_names[wait]).text
				  : place >= 0 ? places[place][0]
					       : "Other",
				  "color",
				  wait >= 0    ? colours[wait]
				  : place >= 0 ? places[place][1]
					       : "grey",
				  "subcategories", "Other"));
	}
	return categories;
}

static json_t *meta_of(const struct firefox *file, enum measure_id source)
{
	__cleanup(export_notes__free) struct export_notes notes =
		export_notes__of(file->profile, source);
	json_t *schemas = json_array(), *remarks = json_array();

	for (const char *const *type = WORDS("GC", "Request", "Job"); *type; type++)
		json_array_append_new(
			schemas,
			json_pack("{sssssssss[sss]s[{ssssss}]}", "name", *type, "tooltipLabel",
				  "{marker.data.name}", "tableLabel", "{marker.data.name}",
				  "chartLabel", "{marker.data.name}", "display", "marker-chart",
				  "marker-table", "timeline-overview", "fields", "key", "name",
				  "label", "Name", "format", "string"));
	for (size_t i = 0; i < notes.remarks.count; i++)
		json_array_append_new(remarks,
				      json_pack("{ssssss}", "label", "Note", "format", "string",
						"value", notes.remarks.lines[i]));
	return json_pack(
		"{sosososisisssisisisbsbsbsbsosos[{ssso}]}", "interval",
		milliseconds(file->period_ns), "startTime", milliseconds(file->profile->unix_ns),
		"profilingEndTime", milliseconds(file->profile->duration_ns), "profilingStartTime",
		0, "processType", 0, "product", notes.title, "stackwalk", 0, "version",
		GECKO_VERSION, "preprocessedProfileVersion", PROCESSED_VERSION, "symbolicated",
		true, "symbolicationNotSupported", true, "usesOnlyOneStackType",
		!file->profile->native, "sourceCodeIsNotOnSearchfox", true, "categories",
		categories_of(), "markerSchema", schemas, "extra", "label",
		"rbloupe " RBLOUPE_VERSION, "entries", remarks);
}

static json_t *new_shared(void)
{
	return json_pack(
		"{sosososososo}", "stackTable", new_table(WORDS("frame", "prefix")), "frameTable",
		new_table(WORDS("address", "inlineDepth", "category", "subcategory", "func",
				"nativeSymbol", "innerWindowID", "line", "column")),
		"funcTable",
		new_table(WORDS("name", "isJS", "relevantForJS", "resource", "source", "lineNumber",
				"columnNumber")),
		"resourceTable", new_table(WORDS("lib", "name", "host", "type")), "nativeSymbols",
		new_table(WORDS("libIndex", "address", "name", "functionSize")), "sources",
		new_table(WORDS("uuid", "filename")));
}

void firefox__write(const struct profile *profile, const struct report_options *options, FILE *out)
{
	__cleanup(timed_samples__free) struct timed_samples samples =
		sample_order__of(profile, measures[options->source].types);
	__cleanup(cleanup_free) uint32_t *tracks = xcalloc(profile->thread_count, sizeof(*tracks));
	__cleanup(slots__free) struct slots known = { 0 };
	struct firefox file = { profile, NS_PER_S / (profile->rate_hz ?: USUAL_RATE_HZ),
				new_shared(), json_array(), .tracks = tracks };
	json_auto_t *whole = json_pack("{sos[]soso}", "meta", meta_of(&file, options->source),
				       "libs", "shared", file.shared, "threads", file.threads);
	json_t *strings = json_array();

	for (size_t i = 0; i < samples.count; i++)
		tracks[samples.items[i].thread] = 1;
	for (uint32_t i = 0; i < profile->thread_count; i++)
		if (tracks[i])
			add_track(&file, i, &known);
	if (samples.count) {
		qsort_r(samples.items, samples.count, sizeof(*samples.items), by_track_and_time,
			tracks);
		add_samples(&file, &samples);
	}
	add_requests(&file);
	for (uint32_t i = 0; i < file.strings.count; i++)
		json_array_append_new(strings, json_string(interner__at(&file.strings, i)));
	PUT(file.shared, "stringArray", strings);
	json_dumpf(whole, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
	fputc('\n', out);
	interner__free(&file.strings);
	interner__free(&file.sources);
	number_map__free(&file.functions);
	number_map__free(&file.frames);
	number_map__free(&file.stacks);
	number_map__free(&file.callers);
}
