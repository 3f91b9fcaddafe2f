#include "profile/canonical.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <zlib.h>

#include "profile/model.h"
#include "util/escape.h"

#define DIGEST_MARK ", digest "
/* What a stored line takes beside its text: its entry, and two allocations. */
#define LINE_COST 128

struct canonical_writer {
	const struct profile *profile;
	struct canonical_section *section;
	struct process_list processes; /* the unknown one too, since it has losses */
	enum count_type type;
	struct slots sums; /* the section's lines that are sums, by key */
	struct buffer key;
	/* Checksums of what each is, by its index. */
	uint32_t *frames, *stacks, *threads;
};

/* A result has the label that was recorded, whatever reports have come to call the frame. */
static const char *recorded_label(const struct profile *profile, const struct frame *frame)
{
	return profile__name(profile, frame->ruby_label ?: frame->label);
}

__printf(1, 2) static uint32_t checksum_of(const char *format, ...)
{
	__cleanup(cleanup_free) char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	return (uint32_t)crc32_z(0, (const Bytef *)text, strlen(text));
}

static uint32_t extend(uint32_t checksum, uint64_t number)
{
	uint64_t bytes = htole64(number);

	return (uint32_t)crc32_z(checksum, (const Bytef *)&bytes, sizeof(bytes));
}

static void add_line(struct canonical_section *section, struct canonical_line line)
{
	ARRAY_PUSH(section->lines, section->count, section->capacity, line);
}

/* Adds a line. Keys may repeat. */
__printf(3, 4) static void say(struct canonical_writer *writer, const char *key, const char *format,
			       ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_line(writer->section,
		 (struct canonical_line){ .key = xstrdup(key),
					  .value = xvasprintf(format, arguments) });
	va_end(arguments);
}

/*
 * Adds to the line with this key, which shows the sum of its amounts and a digest of how they are
 * shared among `details`, a checksum. An amount adds the same whether whole or in parts.
 */
static void add_to_sum(struct canonical_writer *writer, const char *key, uint64_t amount,
		       uint32_t details)
{
	uint32_t number = *slots__at(&writer->sums, key, strlen(key), writer->section->count);
	struct canonical_line *line;

	if (number == writer->section->count)
		add_line(writer->section, (struct canonical_line){ .key = xstrdup(key) });
	line = &writer->section->lines[number];
	line->amount += amount;
	line->digest += amount * details;
}

static int by_key(const void *a, const void *b)
{
	const struct canonical_line *one = a, *other = b;

	return strcmp(one->key, other->key) ?: strcmp(one->value, other->value);
}

static struct canonical_section *add_section(struct canonical *result, char *name)
{
	ARRAY_PUSH(result->sections, result->count, result->capacity,
		   (struct canonical_section){ .name = name });
	return &result->sections[result->count - 1];
}

static void finish_section(struct canonical_writer *writer)
{
	for (size_t i = 0; i < writer->sums.count; i++) {
		struct canonical_line *line = &writer->section->lines[writer->sums.indexes[i]];

		line->value = xasprintf("%" PRIu64 DIGEST_MARK "%08" PRIx32, line->amount,
					extend(0, line->digest));
	}
	SORT(writer->section->lines, writer->section->count, by_key);
	slots__free(&writer->sums);
}

static void take_checksums(struct canonical_writer *writer, const struct profile *profile)
{
	writer->frames = xcalloc(profile->frame_count, sizeof(*writer->frames));
	writer->stacks = xcalloc(profile->stack_count, sizeof(*writer->stacks));
	writer->threads = xcalloc(profile->thread_count, sizeof(*writer->threads));
	for (size_t i = 0; i < profile->frame_count; i++) {
		const struct frame *frame = &profile->frames[i];

		writer->frames[i] = checksum_of("%d\n%s\n%s\n%" PRId64 "\n%" PRId64, frame->kind,
						recorded_label(profile, frame),
						profile__name(profile, frame->path), frame->line,
						frame->first_line);
	}
	for (size_t i = ROOT_STACK + 1; i < profile->stack_count; i++)
		writer->stacks[i] = extend(writer->stacks[profile->stacks[i].caller],
					   writer->frames[profile->stacks[i].frame]);
	for (size_t i = 0; i < profile->thread_count; i++) {
		const struct thread *thread = &profile->threads[i];
		const struct process *process = &profile->processes[thread->process];

		writer->threads[i] =
			checksum_of("%" PRIu64 "\n%" PRIu64 "\n%" PRIu64 "\n%s\n%s\n%d",
				    process->pid, process->since_ns, thread->tid, thread->name,
				    thread->ractor, thread->fiber);
	}
}

static const char *yes_or_no(bool flag)
{
	return flag ? "yes" : "no";
}

/* "pid 12, title", which lives until the next key is made. */
static const char *key_of(struct canonical_writer *writer, const struct process *process,
			  const char *topic)
{
	buffer__truncate(&writer->key, 0);
	buffer__printf(&writer->key, "pid %" PRIu64 "%s%s, %s", process->pid,
		       process->host[0] ? " on " : "", process->host, topic);
	return buffer__string(&writer->key);
}

static void write_processes(struct canonical_writer *writer)
{
	const struct profile *profile = writer->profile;

	FOR_EACH_PROCESS(process, &writer->processes) {
		if (!process__is_known(profile, process))
			continue;
		say(writer, key_of(writer, process, "Ruby"), "%s in %s", process->ruby,
		    process->binary);
		say(writer, key_of(writer, process, "JIT"),
		    "\"%s\", known %s, built in %s, full stats %s", process->jit,
		    yes_or_no(process->jit_told), yes_or_no(process->jit_built_in),
		    yes_or_no(process->full_stats));
		say(writer, key_of(writer, process, "start"),
		    "at %" PRIu64 " ns, from birth %s, parent %" PRIu64 ", own pid %" PRIu64,
		    process->since_ns, yes_or_no(process->from_birth),
		    profile->processes[process->parent].pid, process->ns_pid);
		if (process->has_cpu_time)
			say(writer, key_of(writer, process, "CPU time"),
			    "%" PRIu64 " ns, %" PRIu64 " samples in probes", process->cpu_ns,
			    process->tracer_samples);
		if (process->title)
			say(writer, key_of(writer, process, "title"), "%s", process->title);
		if (process__is_in_container(process) || process->pod[0])
			say(writer, key_of(writer, process, "container"),
			    "%s, name \"%s\", pod \"%s\"", process->container_id,
			    process->container_name, process->pod);
		if (process->ended)
			say(writer, key_of(writer, process, "end"),
			    "at %" PRIu64 " ns, status %" PRIu64 ", signal %" PRIu64
			    ", executed %s",
			    process->end.until_ns, process->end.status, process->end.signal,
			    yes_or_no(process->end.executed));
	}
}

static uint32_t details_of(const struct canonical_writer *writer, const struct counted *key)
{
	const struct profile *profile = writer->profile;
	struct operands operands = profile__operands(profile, key->operands);

	return checksum_of("%" PRIu32 " %" PRIu32 " %" PRIu32 " %" PRIu32 "\n%s\n%s\n%s",
			   writer->threads[key->thread], writer->stacks[key->stack], key->kind,
			   operands.call_traits, profile__name(profile, operands.receiver),
			   profile__name(profile, operands.argument),
			   profile__name(profile, operands.call));
}

/* A line for each innermost method, or exit site. Whole stacks would outweigh the recording. */
static void write_counts(struct canonical_writer *writer)
{
	const struct profile *profile = writer->profile;

	FOR_EACH_COUNT(count, &writer->processes, writer->type) {
		const struct frame *leaf = profile__leaf(profile, count->key.stack);
		const char *file = basename(profile__name(profile, leaf->path));

		buffer__truncate(&writer->key, 0);
		buffer__add(&writer->key, recorded_label(profile, leaf));
		if (file[0])
			buffer__printf(&writer->key, " - %s", file);
		if (writer->type == COUNTED_EXITS)
			buffer__printf(&writer->key, ":%" PRId64 " at %s", leaf->line,
				       profile__name(profile, count->key.insn));
		add_to_sum(writer, buffer__string(&writer->key), count->amount,
			   details_of(writer, &count->key));
	}
}

/* A line for each counter, whose digest covers every process's first and last value. */
static void write_stats(struct canonical_writer *writer)
{
	const struct profile *profile = writer->profile;

	FOR_EACH_PROCESS(process, &writer->processes) {
		const struct readings *readings = &process->readings;

		if (readings->count)
			say(writer, key_of(writer, process, "readings"),
			    "%" PRIu64 ", from fork %s, at exit %s", readings->count,
			    yes_or_no(readings->from_fork), yes_or_no(readings->at_exit));
		for (size_t i = 0; i < readings->counter_count; i++) {
			const struct counter *counter = &readings->counters[i];
			const char *name = profile__name(profile, counter->name);
			uint32_t details =
				checksum_of("%" PRIu64 " %" PRIu64 " %" PRIu64 " %d %d",
					    process->pid, process->since_ns, counter->first,
					    counter->in_first_reading, counter->withdrawn);

			/* Most counters stay 0, and share a line that counts them. */
			if (counter->last)
				add_to_sum(writer, name, counter->last, details);
			else
				add_to_sum(writer, "counters at 0", 1,
					   checksum_of("%" PRIu32 " %s", details, name));
		}
	}
}

static void write_windows(struct canonical_writer *writer, const struct process *process,
			  const char *key)
{
	const struct window_totals *windows = &process->windows;
	double estimate = 0;

	for (size_t i = 0; i < process->count_count; i++)
		if (process->counts[i].key.type == COUNTED_EXITS)
			estimate += (double)process->counts[i].amount +
				    process->counts[i].weighed.beyond;
	say(writer, key,
	    "%" PRIu64 ", %" PRIu64 " heavy, %" PRIu64 " bursts, %" PRIu64
	    " overruns; ns: %.0f counted, %.0f skipped, %.0f unknown, %.0f in probes; "
	    "scaled exits %.6g",
	    windows->windows, windows->heavy_windows, windows->burst_windows, windows->overruns,
	    windows->counted_ns, windows->skipped_ns, windows->unknown_ns, windows->probe_ns,
	    estimate);
}

static void write_doubts(struct canonical_writer *writer, const struct window_totals *windows,
			 const char *key)
{
	say(writer, key,
	    "%.0f ns whole, %.0f doubtful exits; instructions: %.0f expected, %.0f unwatched",
	    windows->whole_ns, windows->doubtful_exits, windows->insns.beyond,
	    windows->unwatched_insns);
}

/* What decides whether a count is exact, an estimate or a lower bound. */
static void write_coverage(struct canonical_writer *writer)
{
	FOR_EACH_PROCESS(process, &writer->processes) {
		const struct invalidation_counting *invalidations = &process->invalidations;
		const struct counting *counting = &process->counting;

		if (counting->told)
			say(writer, key_of(writer, process, "exits"),
			    "counted %s, late %s, stopped %s; %" PRIu64 " ns up to %" PRIu64
			    ", first at %" PRIu64 "; \"%s\"",
			    yes_or_no(counting->now), yes_or_no(counting->late),
			    yes_or_no(counting->stopped), counting->counted_ns,
			    counting->changed_ns, counting->first_ns, counting->reason ?: "");
		if (process->windows.told)
			write_windows(writer, process, key_of(writer, process, "windows"));
		if (process->windows.whole_ns > 0 || process->windows.unwatched_insns > 0)
			write_doubts(writer, &process->windows, key_of(writer, process, "doubts"));
		if (invalidations->yjit_reason)
			say(writer, key_of(writer, process, "invalidations"),
			    "missed %s; YJIT \"%s\"; ZJIT \"%s\"", yes_or_no(invalidations->missed),
			    invalidations->yjit_reason, invalidations->zjit_reason);
		for (size_t i = 0; i < LOSS_COUNT; i++)
			if (process->lost[i])
				say(writer, key_of(writer, process, "lost"),
				    "%" PRIu64 " of kind %zu", process->lost[i], i);
	}
}

static void write_recording(struct canonical_writer *writer)
{
	const struct profile *profile = writer->profile;

	say(writer, "duration", "%" PRIu64 " ns", profile->duration_ns);
	say(writer, "options", "%" PRIu64 " Hz, exits %s, wall %s, native %s", profile->rate_hz,
	    profile->exits_mode, yes_or_no(profile->wall), yes_or_no(profile->native));
	say(writer, "inconsistencies", "%" PRIu64, profile->inconsistencies);
	if (profile->error)
		say(writer, "error", "%s", profile->error);
	for (size_t i = 0; i < profile->notice_count; i++) {
		const struct notice *notice = &profile->notices[i];

		add_to_sum(writer, "notices", 1,
			   checksum_of("%" PRIu64 " %s", profile->processes[notice->process].pid,
				       notice->message));
	}
}

static uint32_t listing_checksum(const struct profile *profile, const struct bytecode *listing)
{
	uint32_t sum = listing->is_cut;

	for (size_t i = 0; i < listing->count; i++) {
		const struct listing_line *line = &listing->lines[i];

		sum = checksum_of("%" PRIu32 " %" PRIu64 " %s\n%s", sum, line->position,
				  profile__name(profile, line->name),
				  profile__name(profile, line->operands));
	}
	return sum;
}

static uint32_t compile_checksum(const struct canonical_writer *writer,
				 const struct compile *compile, uint32_t sum)
{
	const struct profile *profile = writer->profile;
	const uint32_t names[] = { compile->insn, compile->self, compile->receiver,
				   compile->argument, compile->call };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		sum = checksum_of("%" PRIu32 " %s", sum, profile__name(profile, names[i]));
	for (size_t i = 0; i < compile->change_count; i++) {
		const struct compile_change *change =
			&profile->compiles.changes[compile->first_change + i];

		sum = checksum_of("%" PRIu32 " %s %" PRId64, sum,
				  profile__name(profile, change->name), change->change);
	}
	return checksum_of("%" PRIu32 " %" PRIu32 " %" PRIu32 " %" PRIu64 " %d %d %" PRId64
			   " %" PRId64 " %" PRId64 " %" PRId64 " %" PRIu64 " %d",
			   sum, writer->threads[compile->thread], writer->stacks[compile->stack],
			   compile->at_ns, compile->trigger, compile->outcome, compile->position,
			   compile->time_ns, compile->inline_bytes, compile->outlined_bytes,
			   compile->invalidations, compile->invalidation);
}

static void write_compiles(struct canonical_writer *writer)
{
	const struct profile *profile = writer->profile;
	const struct compile_store *store = &profile->compiles;
	__cleanup(cleanup_free) uint32_t *listings =
		xcalloc(store->listing_count + 1, sizeof(*listings));

	for (size_t i = 0; i < store->listing_count; i++)
		listings[i + 1] = listing_checksum(profile, &store->listings[i]);
	for (size_t i = 0; i < store->count; i++) {
		const struct compile *compile = &store->items[i];

		add_to_sum(writer, recorded_label(profile, profile__leaf(profile, compile->stack)),
			   1, compile_checksum(writer, compile, listings[compile->listing]));
	}
}

static void write_crashes(struct canonical_writer *writer)
{
	FOR_EACH_PROCESS(process, &writer->processes) {
		const struct crash *crash = &process->crash;

		if (crash->signal)
			say(writer, key_of(writer, process, "crash"),
			    "signal %d at %" PRIu64 " ns, compiler %d, thread %08" PRIx32
			    ", stack %08" PRIx32,
			    crash->signal, crash->at_ns, crash->compiler,
			    writer->threads[crash->thread], writer->stacks[crash->stack]);
	}
}

static void write_slow_requests(struct canonical_writer *writer)
{
	const struct profile *profile = writer->profile;

	for (size_t i = 0; i < profile->requests.slowest_count; i++) {
		const struct seen_request *request = &profile->requests.slowest[i];
		uint32_t sum = extend(writer->threads[request->thread], request->event.ns);

		for (size_t j = 0; j < request->steps.count; j++)
			sum = extend(extend(sum, writer->stacks[request->steps.items[j].stack]),
				     request->steps.items[j].ns);
		add_to_sum(writer,
			   profile__name(profile, profile->threads[request->thread].endpoint), 1,
			   sum);
	}
}

/*
 * Stored results outlive releases, so a section's lines never change. To cover more, add a
 * section: a recording is compared only in those that it has.
 */
static const struct {
	const char *name;
	void (*write)(struct canonical_writer *writer);
	enum count_type type; /* for write_counts */
} sections[] = {
	{ "processes", .write = write_processes },
	{ "samples", write_counts, COUNTED_SAMPLES },
	{ "waits", write_counts, COUNTED_WAITS },
	{ "exits", write_counts, COUNTED_EXITS },
	{ "dispatches", write_counts, COUNTED_DISPATCHES },
	{ "invalidations", write_counts, COUNTED_INVALIDATIONS },
	{ "stats", .write = write_stats },
	{ "coverage", .write = write_coverage },
	{ "recording", .write = write_recording },
	{ "compiles", .write = write_compiles },
	{ "crashes", .write = write_crashes },
	{ "idle", write_counts, COUNTED_IDLE },
	{ "gvl waiters", write_counts, COUNTED_GVL_WAITERS },
	{ "ended waits", write_counts, COUNTED_ENDED_WAITS },
	{ "slow requests", .write = write_slow_requests },
	{ "calls", write_counts, COUNTED_CALLS },
	{ "allocations", write_counts, COUNTED_ALLOCATIONS },
};

struct canonical canonical__of(const struct profile *profile)
{
	struct canonical_writer writer = {
		profile, .processes = { .items = xcalloc(profile->process_count, sizeof(void *)) }
	};
	struct canonical result = { 0 };

	for (size_t i = 0; i < profile->process_count; i++)
		writer.processes.items[writer.processes.count++] = &profile->processes[i];
	take_checksums(&writer, profile);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		writer.section = add_section(&result, xstrdup(sections[i].name));
		writer.type = sections[i].type;
		sections[i].write(&writer);
		finish_section(&writer);
	}
	process_list__free(&writer.processes);
	buffer__free(&writer.key);
	free(writer.frames);
	free(writer.stacks);
	free(writer.threads);
	return result;
}

void canonical__free(struct canonical *result)
{
	for (size_t i = 0; i < result->count; i++) {
		struct canonical_section *section = &result->sections[i];

		for (size_t line = 0; line < section->count; line++) {
			free(section->lines[line].key);
			free(section->lines[line].value);
		}
		free(section->lines);
		free(section->name);
	}
	free(result->sections);
	*result = (struct canonical){ 0 };
}

void canonical__emit(const struct canonical *result, const struct listeners *listeners)
{
	for (size_t i = 0; i < result->count; i++) {
		const struct canonical_section *section = &result->sections[i];

		listeners__emit(listeners, EVENT(result, .section = text__of(section->name)));
		for (size_t line = 0; line < section->count; line++)
			listeners__emit(listeners,
					EVENT(result_line,
					      .key = text__of(section->lines[line].key),
					      .value = text__of(section->lines[line].value)));
	}
}

static char *copy_text(struct canonical *stored, struct text text)
{
	__cleanup(buffer__free) struct buffer copy = { 0 };

	escape__utf8(&copy, text.bytes, text.length);
	stored->cost += copy.length;
	return xstrdup(buffer__string(&copy));
}

static bool has_room(struct canonical *stored)
{
	stored->cost += LINE_COST;
	return stored->cost <= MAX_RESULT_COST;
}

static void on_result(void *context, const struct event_result *event)
{
	if (has_room(context))
		add_section(context, copy_text(context, event->section));
}

static void on_result_line(void *context, const struct event_result_line *event)
{
	struct canonical *stored = context;

	if (!has_room(stored))
		return;
	/* Lines whose heading was lost make a section that no release knows. */
	if (!stored->count)
		add_section(stored, xstrdup(""));
	add_line(&stored->sections[stored->count - 1],
		 (struct canonical_line){ .key = copy_text(stored, event->key),
					  .value = copy_text(stored, event->value) });
}

struct listener canonical__listener(struct canonical *stored)
{
	static const struct listener_handlers handlers = { .on_result = on_result,
							   .on_result_line = on_result_line };

	return (struct listener){ &handlers, stored };
}

static void note_difference(struct canonical_comparison *comparison, const char *section,
			    const char *key, const char *recorded, const char *replayed)
{
	const char *digest = replayed ? strstr(replayed, DIGEST_MARK) : NULL;

	if (comparison->differences++)
		return;
	comparison->same_amount =
		digest && recorded &&
		strncmp(recorded, replayed, (size_t)(digest - replayed) + strlen(DIGEST_MARK)) == 0;
	comparison->section = section;
	comparison->key = key;
	comparison->recorded = recorded;
	comparison->replayed = replayed;
}

static void compare_lines(struct canonical_comparison *comparison,
			  const struct canonical_section *stored,
			  const struct canonical_section *replayed)
{
	for (size_t i = 0, j = 0; i < stored->count || j < replayed->count;) {
		int order = i == stored->count ? 1
			    : j == replayed->count
				    ? -1
				    : strcmp(stored->lines[i].key, replayed->lines[j].key);
		const char *key = order <= 0 ? stored->lines[i].key : replayed->lines[j].key;
		const char *then = order <= 0 ? stored->lines[i++].value : NULL;
		const char *now = order >= 0 ? replayed->lines[j++].value : NULL;

		if (!then || !now || strcmp(then, now) != 0)
			note_difference(comparison, stored->name, key, then, now);
	}
}

struct canonical_comparison canonical__compare(struct canonical *stored,
					       const struct canonical *replayed)
{
	struct canonical_comparison comparison = { 0 };

	for (size_t i = 0; i < replayed->count; i++) {
		bool met = false;

		for (size_t j = 0; j < stored->count; j++) {
			struct canonical_section *section = &stored->sections[j];

			if (strcmp(section->name, replayed->sections[i].name) != 0)
				continue;
			comparison.compared++;
			/* Comparing each of many copies would take quadratic time. */
			if (met) {
				note_difference(&comparison, section->name, "the section",
						"stored twice", NULL);
				continue;
			}
			met = true;
			SORT(section->lines, section->count, by_key);
			compare_lines(&comparison, section, &replayed->sections[i]);
		}
	}
	comparison.skipped = stored->count - comparison.compared;
	return comparison;
}
