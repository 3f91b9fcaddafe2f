#include "profile/canonical_sections.h"

#include <inttypes.h>

#include "analysis/exits/causes.h"

#define FOR_EACH_PROCESS(process, profile)                                                     \
	for (const struct process *process = (profile)->processes; /* NOLINT(*-parentheses) */ \
	     (process) < (profile)->processes + (profile)->process_count; (process)++)

static const char *yes_or_no(bool flag)
{
	return flag ? "yes" : "no";
}

/* "pid 12, title", which lives until the buffer's next change. */
static const char *key_of(struct buffer *key, const struct process *process, const char *topic)
{
	buffer__truncate(key, 0);
	buffer__printf(key, "pid %" PRIu64 "%s%s, %s", process->pid, process->host[0] ? " on " : "",
		       process->host, topic);
	return buffer__string(key);
}

static void write_processes(struct canonical_writer *writer)
{
	const struct profile *profile = writer->profile;
	__cleanup(buffer__free) struct buffer key = { 0 };

	FOR_EACH_PROCESS(process, profile) {
		if (!process__is_known(profile, process))
			continue;
		canonical__say(writer, key_of(&key, process, "Ruby"), "%s in %s", process->ruby,
			       process->binary);
		canonical__say(writer, key_of(&key, process, "JIT"),
			       "\"%s\", known %s, built in %s, full stats %s", process->jit,
			       yes_or_no(process->jit_told), yes_or_no(process->jit_built_in),
			       yes_or_no(process->full_stats));
		canonical__say(writer, key_of(&key, process, "start"),
			       "at %" PRIu64 " ns, from birth %s, parent %" PRIu64
			       ", own pid %" PRIu64,
			       process->since_ns, yes_or_no(process->from_birth),
			       profile->processes[process->parent].pid, process->ns_pid);
		if (process->has_cpu_time)
			canonical__say(writer, key_of(&key, process, "CPU time"),
				       "%" PRIu64 " ns, %" PRIu64 " samples in probes",
				       process->cpu_ns, process->tracer_samples);
		if (process->title)
			canonical__say(writer, key_of(&key, process, "title"), "%s",
				       process->title);
		if (process->container_id[0] || process->container_name[0] || process->pod[0])
			canonical__say(writer, key_of(&key, process, "container"),
				       "%s, name \"%s\", pod \"%s\"", process->container_id,
				       process->container_name, process->pod);
		if (process->ended)
			canonical__say(writer, key_of(&key, process, "end"),
				       "at %" PRIu64 " ns, status %" PRIu64 ", signal %" PRIu64
				       ", executed %s",
				       process->end.until_ns, process->end.status,
				       process->end.signal, yes_or_no(process->end.executed));
	}
}

static uint32_t details_of(const struct canonical_writer *writer, const struct count_key *key)
{
	const struct profile *profile = writer->profile;
	struct operands operands = causes__operands(profile, key->operands);

	return canonical__checksum(
		"%" PRIu32 " %" PRIu32 " %" PRIu32 " %" PRIu32 "\n%s\n%s\n%s",
		writer->threads[key->thread], writer->stacks[key->stack], key->kind,
		operands.call_traits, profile__name(profile, operands.receiver),
		profile__name(profile, operands.argument), profile__name(profile, operands.call));
}

/* A line for each innermost method, or exit site. Whole stacks would outweigh the recording. */
static void write_counts(struct canonical_writer *writer, enum measure measure)
{
	const struct profile *profile = writer->profile;
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	__cleanup(buffer__free) struct buffer key = { 0 };

	FOR_EACH_COUNT(count, &all, measure) {
		const struct frame *leaf = profile__leaf(profile, count->key.stack);
		const char *file = basename(profile__name(profile, leaf->path));

		buffer__truncate(&key, 0);
		buffer__add(&key, canonical__label(profile, leaf));
		if (file[0])
			buffer__printf(&key, " - %s", file);
		if (measure == COUNTED_EXITS)
			buffer__printf(&key, ":%" PRId64 " at %s", leaf->line,
				       profile__name(profile, count->key.insn));
		canonical__sum(writer, buffer__string(&key), count->amount,
			       details_of(writer, &count->key));
	}
}

#define DEFINE_COUNTS(name, measure)                              \
	static void write_##name(struct canonical_writer *writer) \
	{                                                         \
		write_counts(writer, measure);                    \
	}

DEFINE_COUNTS(samples, COUNTED_SAMPLES)
DEFINE_COUNTS(waits, COUNTED_WAITS)
DEFINE_COUNTS(exits, COUNTED_EXITS)
DEFINE_COUNTS(dispatches, COUNTED_DISPATCHES)
DEFINE_COUNTS(invalidations, COUNTED_INVALIDATIONS)

/* A line for each counter, whose digest covers every process's first and last value. */
static void write_stats(struct canonical_writer *writer)
{
	const struct profile *profile = writer->profile;
	__cleanup(buffer__free) struct buffer key = { 0 };

	FOR_EACH_PROCESS(process, profile) {
		const struct readings *readings = &process->readings;

		if (readings->count)
			canonical__say(writer, key_of(&key, process, "readings"),
				       "%" PRIu64 ", from fork %s, at exit %s", readings->count,
				       yes_or_no(readings->from_fork),
				       yes_or_no(readings->at_exit));
		for (size_t i = 0; i < readings->counter_count; i++) {
			const struct counter *counter = &readings->counters[i];
			const char *name = profile__name(profile, counter->name);
			uint32_t details =
				canonical__checksum("%" PRIu64 " %" PRIu64 " %" PRIu64 " %d %d",
						    process->pid, process->since_ns, counter->first,
						    counter->in_first_reading, counter->withdrawn);

			/* Most counters stay 0, and share a line that counts them. */
			if (counter->last)
				canonical__sum(writer, name, counter->last, details);
			else
				canonical__sum(
					writer, "counters at 0", 1,
					canonical__checksum("%" PRIu32 " %s", details, name));
		}
	}
}

static void write_windows(struct canonical_writer *writer, const struct process *process,
			  const char *key)
{
	const struct window_totals *windows = &process->windows;
	double estimate = 0;

	for (size_t i = 0; i < process->count_count; i++)
		if (process->counts[i].key.measure == COUNTED_EXITS)
			estimate += (double)process->counts[i].amount +
				    process->counts[i].weighed.beyond;
	canonical__say(writer, key,
		       "%" PRIu64 ", %" PRIu64 " heavy, %" PRIu64 " bursts, %" PRIu64
		       " overruns; ns: %.0f counted, %.0f skipped, %.0f unknown, %.0f in probes; "
		       "scaled exits %.6g",
		       windows->windows, windows->heavy_windows, windows->burst_windows,
		       windows->overruns, windows->counted_ns, windows->skipped_ns,
		       windows->unknown_ns, windows->probe_ns, estimate);
}

static void write_doubts(struct canonical_writer *writer, const struct window_totals *windows,
			 const char *key)
{
	canonical__say(
		writer, key,
		"%.0f ns whole, %.0f doubtful exits; instructions: %.0f expected, %.0f unwatched",
		windows->whole_ns, windows->doubtful_exits, windows->insns.beyond,
		windows->unwatched_insns);
}

/* What decides whether a count is exact, an estimate or a lower bound. */
static void write_coverage(struct canonical_writer *writer)
{
	__cleanup(buffer__free) struct buffer key = { 0 };

	FOR_EACH_PROCESS(process, writer->profile) {
		const struct invalidation_counting *invalidations = &process->invalidations;
		const struct counting *counting = &process->counting;

		if (counting->told)
			canonical__say(writer, key_of(&key, process, "exits"),
				       "counted %s, late %s, stopped %s; %" PRIu64
				       " ns up to %" PRIu64 ", first at %" PRIu64 "; \"%s\"",
				       yes_or_no(counting->now), yes_or_no(counting->late),
				       yes_or_no(counting->stopped), counting->counted_ns,
				       counting->changed_ns, counting->first_ns,
				       counting->reason ?: "");
		if (process->windows.told)
			write_windows(writer, process, key_of(&key, process, "windows"));
		if (process->windows.whole_ns > 0 || process->windows.unwatched_insns > 0)
			write_doubts(writer, &process->windows, key_of(&key, process, "doubts"));
		if (invalidations->yjit_reason)
			canonical__say(writer, key_of(&key, process, "invalidations"),
				       "missed %s; YJIT \"%s\"; ZJIT \"%s\"",
				       yes_or_no(invalidations->missed), invalidations->yjit_reason,
				       invalidations->zjit_reason);
		for (size_t i = 0; i < LOSS_COUNT; i++)
			if (process->lost[i])
				canonical__say(writer, key_of(&key, process, "lost"),
					       "%" PRIu64 " of kind %zu", process->lost[i], i);
	}
}

static void write_recording(struct canonical_writer *writer)
{
	const struct profile *profile = writer->profile;

	canonical__say(writer, "duration", "%" PRIu64 " ns", profile->duration_ns);
	canonical__say(writer, "options", "%" PRIu64 " Hz, exits %s, wall %s, native %s",
		       profile->rate_hz, profile->exits_mode, yes_or_no(profile->wall),
		       yes_or_no(profile->native));
	canonical__say(writer, "inconsistencies", "%" PRIu64, profile->inconsistencies);
	if (profile->error)
		canonical__say(writer, "error", "%s", profile->error);
	for (size_t i = 0; i < profile->notice_count; i++) {
		const struct notice *notice = &profile->notices[i];

		canonical__sum(writer, "notices", 1,
			       canonical__checksum("%" PRIu64 " %s",
						   profile->processes[notice->process].pid,
						   notice->message));
	}
}

static uint32_t listing_checksum(const struct profile *profile, const struct listing *listing)
{
	uint32_t sum = listing->is_cut;

	for (size_t i = 0; i < listing->count; i++) {
		const struct listing_line *line = &listing->lines[i];

		sum = canonical__checksum("%" PRIu32 " %" PRIu64 " %s\n%s", sum, line->position,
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
		sum = canonical__checksum("%" PRIu32 " %s", sum, profile__name(profile, names[i]));
	for (size_t i = 0; i < compile->change_count; i++) {
		const struct compile_change *change =
			&profile->compiles.changes[compile->first_change + i];

		sum = canonical__checksum("%" PRIu32 " %s %" PRId64, sum,
					  profile__name(profile, change->name), change->change);
	}
	return canonical__checksum("%" PRIu32 " %" PRIu32 " %" PRIu32 " %" PRIu64 " %d %d %" PRId64
				   " %" PRId64 " %" PRId64 " %" PRId64 " %" PRIu64 " %d",
				   sum, writer->threads[compile->thread],
				   writer->stacks[compile->stack], compile->at_ns, compile->trigger,
				   compile->outcome, compile->position, compile->time_ns,
				   compile->inline_bytes, compile->outlined_bytes,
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

		canonical__sum(writer,
			       canonical__label(profile, profile__leaf(profile, compile->stack)), 1,
			       compile_checksum(writer, compile, listings[compile->listing]));
	}
}

static void write_crashes(struct canonical_writer *writer)
{
	const struct profile *profile = writer->profile;
	__cleanup(buffer__free) struct buffer key = { 0 };

	FOR_EACH_PROCESS(process, profile) {
		const struct crash *crash = &process->crash;

		if (crash->signal)
			canonical__say(writer, key_of(&key, process, "crash"),
				       "signal %d at %" PRIu64 " ns, compiler %d, thread %08" PRIx32
				       ", stack %08" PRIx32,
				       crash->signal, crash->at_ns, crash->compiler,
				       writer->threads[crash->thread],
				       writer->stacks[crash->stack]);
	}
}

/* clang-format off */
const struct canonical_source canonical_sources[] = {
	{ "processes", write_processes },
	{ "samples", write_samples },
	{ "waits", write_waits },
	{ "exits", write_exits },
	{ "dispatches", write_dispatches },
	{ "invalidations", write_invalidations },
	{ "stats", write_stats },
	{ "coverage", write_coverage },
	{ "recording", write_recording },
	{ "compiles", write_compiles },
	{ "crashes", write_crashes },
	{ 0 },
};
/* clang-format on */
