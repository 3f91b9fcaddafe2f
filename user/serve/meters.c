#include "serve/meters.h"

#include <signal.h>
#include <stdlib.h>

#include "profile/checked.h"
#include "profile/place_share.h"
#include "profile/side_exits.h"
#include "serve/registry.h"
#include "util/number_map.h"

#define SHORT_ID_DIGITS 12
#define AS_KEY(name, number, key) [number] = (key),

static const char *const tiers[] = { PLACES(AS_KEY) };
static const char *const losses[] = { LOSSES(AS_KEY) };
static const char *const invalidation_kinds[] = { INVALIDATION_KINDS(AS_KEY) };

/* The VM's own counters, under YJIT's name and ZJIT's. */
static const struct jit_metric {
	enum metric metric;
	const char *names[2];
	double unit; /* 0 for a gauge */
} jit_metrics[] = {
	{ METRIC_COMPILED_ISEQS, { "compiled_iseq_count", "" }, 1 },
	{ METRIC_COMPILED_BLOCKS, { "compiled_block_count", "" }, 1 },
	{ METRIC_INVALIDATED_BLOCKS, { "invalidation_count", "" }, 1 },
	{ METRIC_COMPILE_FAILURES, { "compilation_failure", "failed_iseq_count" }, 1 },
	{ METRIC_COMPILE_TIME, { "compile_time_ns", "" }, 1e-9 },
	{ METRIC_CODE_GCS, { "code_gc_count", "" }, 1 },
	{ METRIC_CODE_BYTES, { "code_region_size", "code_region_bytes" }, 0 },
	{ METRIC_METADATA_BYTES, { "yjit_alloc_size", "zjit_alloc_bytes" }, 0 },
	{ METRIC_OUT_OF_MEMORY, { "out_of_code_memory", "" }, 0 },
};

/* Beside each of the profile's processes. */
struct member {
	struct series_group *group;
	uint64_t key;		     /* the same in every part; 0 for none */
	bool from_zero;		     /* as the part before knew */
	uint64_t last_fall;	     /* as in the profile's readings, once it is made up for */
	double samples[PLACE_COUNT]; /* since its last CPU time */
	struct reading {
		bool is_known, was_known;
		uint64_t value;
		uint64_t number,
			overtaken; /* the reading that set it, and the value that it rose from */
	} readings[ARRAY_SIZE(jit_metrics)];
};

struct meters {
	struct registry *registry;
	struct profile *profile; /* of this part */
	struct listeners to_profile;
	struct member *members;
	size_t member_count, member_capacity;
	struct member *former; /* of the part before */
	struct number_map former_of_key;
	uint64_t earlier_ns;	/* in the parts before */
	struct event_cost cost; /* of this part, so far */
	uint64_t rss_bytes;
};

static uint64_t now_of(const struct meters *meters)
{
	return meters->earlier_ns + meters->profile->duration_ns;
}

/* Whether its JIT is known to have begun in this run. The parent of a fork may be in no recording.
 */
static bool is_from_zero(const struct meters *meters, uint32_t index)
{
	const struct process *process = &meters->profile->processes[index];
	bool inherits = process->forked || process->readings.from_fork;

	return (process->from_birth && !inherits) || process->jit_seen_off ||
	       meters->members[index].from_zero;
}

/* What a process gains between its last reading in a part and its first in the next counts too. */
static void retire_members(struct meters *meters)
{
	number_map__free(&meters->former_of_key);
	for (size_t i = 1; i < meters->member_count; i++) {
		series_group__keep(meters->members[i].group, meters->earlier_ns);
		meters->members[i].from_zero = is_from_zero(meters, i);
		if (meters->members[i].key)
			number_map__set(&meters->former_of_key, meters->members[i].key, i);
	}
	free(meters->former);
	meters->former = meters->members;
	meters->members = NULL;
	meters->member_count = meters->member_capacity = 0;
}

static void begin_part(struct meters *meters)
{
	if (meters->profile)
		meters->earlier_ns = now_of(meters);
	retire_members(meters);
	registry__expire(meters->registry, meters->earlier_ns);
	profile__free(meters->profile);
	meters->profile = profile__new();
	meters->to_profile = (struct listeners){ 0 };
	listeners__add(&meters->to_profile, profile__listener(meters->profile));
	meters->cost = (struct event_cost){ 0 };
	ARRAY_PUSH(meters->members, meters->member_count, meters->member_capacity,
		   (struct member){ 0 });
}

static double *host_value(struct meters *meters, enum metric metric, const char *label)
{
	return series_group__value(registry__host(meters->registry), metric, label);
}

struct meters *meters__new(void)
{
	struct meters *meters = xcalloc(1, sizeof(*meters));

	meters->registry = registry__new();
	for (size_t i = 0; i < LOSS_COUNT; i++)
		host_value(meters, METRIC_LOST, losses[i]);
	begin_part(meters);
	return meters;
}

void meters__free(struct meters *meters)
{
	registry__free(meters->registry);
	profile__free(meters->profile);
	free(meters->members);
	free(meters->former);
	number_map__free(&meters->former_of_key);
	free(meters);
}

/* Does nothing for the unknown process. */
static void add(struct meters *meters, uint32_t process, enum metric metric, const char *label,
		double amount)
{
	if (process)
		*series_group__value(meters->members[process].group, metric, label) += amount;
}

static uint32_t process_of(const struct meters *meters, uint64_t id)
{
	uint32_t index;

	return id_map__find(&meters->profile->process_ids, id, &index) ? index : UNKNOWN_PROCESS;
}

static uint32_t owner_of(const struct meters *meters, uint64_t thread)
{
	uint32_t index;

	if (!id_map__find(&meters->profile->thread_ids, thread, &index))
		return UNKNOWN_PROCESS;
	return meters->profile->threads[index].process;
}

/* Prometheus sees a rise only in a series that it has seen before, so these start at once. */
static void add_member(struct meters *meters, uint64_t key)
{
	uint32_t former = key ? number_map__get(&meters->former_of_key, key) : 0;
	uint32_t index = meters->member_count;
	const struct process *process = &meters->profile->processes[index];
	__cleanup(cleanup_free) char *id = xstrndup(process->container_id, SHORT_ID_DIGITS);
	const char *name = process->container_name[0] ? process->container_name : id;

	ARRAY_PUSH(meters->members, meters->member_count, meters->member_capacity,
		   (struct member){ .group = registry__group(meters->registry, name, process->pod,
							     now_of(meters)),
				    .key = key });
	if (former) {
		meters->members[index].from_zero = meters->former[former].from_zero;
		memcpy(meters->members[index].readings, meters->former[former].readings,
		       sizeof(meters->former->readings));
	}
	/* A gauge needs a reading of this part. */
	for (size_t row = 0; row < ARRAY_SIZE(jit_metrics); row++) {
		meters->members[index].readings[row].is_known = false;
		meters->members[index].readings[row].number = 0;
	}
	for (size_t i = 0; i < PLACE_COUNT; i++)
		if (!place_share__why_unknown(process, i))
			add(meters, index, METRIC_CPU, tiers[i], 0);
	add(meters, index, METRIC_SAMPLES, NULL, 0);
	add(meters, index, METRIC_INCOMPLETE_SAMPLES, NULL, 0);
	add(meters, index, METRIC_CRASHES, "fault", 0);
	add(meters, index, METRIC_CRASHES, "killed", 0);
}

static void on_event(void *context, const struct event *event)
{
	struct meters *meters = context;

	if (event->kind == EVENT_start)
		begin_part(meters);
	listeners__emit(&meters->to_profile, event);
	if (meters->member_count < meters->profile->process_count)
		add_member(meters, event->kind == EVENT_process ? event->process.key : 0);
}

static void on_samples(void *context, const struct event_samples *event)
{
	struct meters *meters = context;
	const struct profile *profile = meters->profile;
	uint32_t process = owner_of(meters, event->thread), stack;
	double count = (double)event->count;

	if (event->place >= PLACE_COUNT)
		return;
	meters->members[process].samples[event->place] += count;
	add(meters, process, METRIC_SAMPLES, NULL, count);
	if (!id_map__find(&profile->stack_ids, event->stack, &stack) ||
	    profile->stacks[stack].unreadable)
		add(meters, process, METRIC_INCOMPLETE_SAMPLES, NULL, count);
}

/* Shares out the time among the tiers as `weights` are. False if they are all 0. */
static bool share_out(struct meters *meters, uint32_t process, const double *weights,
		      double seconds)
{
	double whole = 0;

	for (size_t i = 0; i < PLACE_COUNT; i++)
		whole += weights[i];
	for (size_t i = 0; whole > 0 && i < PLACE_COUNT; i++)
		if (weights[i] > 0)
			add(meters, process, METRIC_CPU, tiers[i], seconds * weights[i] / whole);
	return whole > 0;
}

/* Time without a sample goes where its container's time has gone. */
static void on_cpu_time(void *context, const struct event_cpu_time *event)
{
	struct meters *meters = context;
	uint32_t process = process_of(meters, event->process);
	struct member *member = &meters->members[process];
	double seconds = (double)event->ns / NS_PER_S, so_far[PLACE_COUNT], sampled = 0;

	if (!process)
		return;
	for (size_t i = 0; i < PLACE_COUNT; i++) {
		so_far[i] = place_share__why_unknown(&meters->profile->processes[process], i)
				    ? 0
				    : *series_group__value(member->group, METRIC_CPU, tiers[i]);
		sampled += member->samples[i];
	}
	if (event->tracer_samples)
		seconds *= sampled / (sampled + (double)event->tracer_samples);
	if (!share_out(meters, process, member->samples, seconds) &&
	    !share_out(meters, process, so_far, seconds))
		add(meters, process, METRIC_CPU, "unknown", seconds);
	memset(member->samples, 0, sizeof(member->samples));
}

static void on_exits(void *context, const struct event_exits *event)
{
	struct meters *meters = context;
	const char *insn =
		profile__name(meters->profile, checked__name(meters->profile, event->insn));

	if (event->kind == EXIT_KIND_SIDE)
		add(meters, owner_of(meters, event->thread), METRIC_EXITS_SEEN,
		    insn[0] ? insn : "(unknown)", (double)event->count);
}

static void on_exit_windows(void *context, const struct event_exit_windows *event)
{
	struct meters *meters = context;
	uint32_t process = process_of(meters, event->process);

	add(meters, process, METRIC_WATCHED, "in", (double)event->counted_cpu_ns / NS_PER_S);
	add(meters, process, METRIC_WATCHED, "out",
	    ((double)event->skipped_cpu_ns + (double)event->unknown_cpu_ns +
	     (double)event->pending_cpu_ns) /
		    NS_PER_S);
	add(meters, process, METRIC_PROBE_COST, NULL, (double)event->probe_ns / NS_PER_S);
}

static void on_invalidations(void *context, const struct event_invalidations *event)
{
	if (event->kind < INVALIDATION_KIND_COUNT)
		add(context, owner_of(context, event->thread), METRIC_INVALIDATIONS,
		    invalidation_kinds[event->kind], (double)event->count);
}

static void on_crash(void *context, const struct event_crash *event)
{
	add(context, process_of(context, event->process), METRIC_CRASHES,
	    event->signal == SIGKILL ? "killed" : "fault", 1);
}

/* A first reading is only a starting point, unless the JIT is known to have begun in this run. */
static void take_reading(struct meters *meters, uint32_t index, size_t row,
			 const struct event_stat *event)
{
	const struct process *process = &meters->profile->processes[index];
	struct reading *last = &meters->members[index].readings[row];
	uint64_t before =
		last->was_known || is_from_zero(meters, index) ? last->value : event->value;

	last->is_known = !event->withdrawn;
	if (event->withdrawn)
		return;
	/* One that has fallen was reset. */
	if (jit_metrics[row].unit)
		add(meters, index, jit_metrics[row].metric, process->jit,
		    (double)(event->value - (before > event->value ? 0 : before)) *
			    jit_metrics[row].unit);
	last->overtaken = before > event->value ? 0 : before;
	last->number = process->readings.count;
	last->was_known = true;
	last->value = event->value;
}

/* A reset that one counter shows has also cleared those that are now as high as before. */
static void follow_reset(struct meters *meters, uint32_t index)
{
	const struct process *process = &meters->profile->processes[index];
	struct member *member = &meters->members[index];

	if (member->last_fall == process->readings.last_fall)
		return;
	member->last_fall = process->readings.last_fall;
	for (size_t row = 0; row < ARRAY_SIZE(jit_metrics); row++) {
		struct reading *last = &member->readings[row];

		if (!jit_metrics[row].unit || !last->was_known)
			continue;
		if (last->number == member->last_fall)
			add(meters, index, jit_metrics[row].metric, process->jit,
			    (double)last->overtaken * jit_metrics[row].unit);
		else
			last->value = 0;
	}
}

static void on_stat(void *context, const struct event_stat *event)
{
	struct meters *meters = context;
	const char *name =
		profile__name(meters->profile, checked__name(meters->profile, event->name));
	uint32_t process = process_of(meters, event->process);

	follow_reset(meters, process);
	for (size_t row = 0; process && name[0] && row < ARRAY_SIZE(jit_metrics); row++)
		if (strcmp(name, jit_metrics[row].names[0]) == 0 ||
		    strcmp(name, jit_metrics[row].names[1]) == 0)
			take_reading(meters, process, row, event);
}

static void on_lost(void *context, const struct event_lost *event)
{
	if (event->what < LOSS_COUNT)
		*host_value(context, METRIC_LOST, losses[event->what]) += (double)event->count;
}

static void on_cost(void *context, const struct event_cost *event)
{
	struct meters *meters = context;

	*host_value(meters, METRIC_OWN_CPU, "tracer") +=
		((double)event->user_cpu_ns - (double)meters->cost.user_cpu_ns) / NS_PER_S;
	if (event->bpf_cpu_ns >= 0)
		*host_value(meters, METRIC_OWN_CPU, "bpf") +=
			((double)event->bpf_cpu_ns - (double)meters->cost.bpf_cpu_ns) / NS_PER_S;
	if (event->has_traps)
		*host_value(meters, METRIC_OWN_CPU, "traps") +=
			((double)event->trap_ns - (double)meters->cost.trap_ns) / NS_PER_S;
	meters->cost = *event;
	meters->rss_bytes = event->rss_bytes;
}

static void on_upkeep(void *context, const struct event_upkeep *event)
{
	*host_value(context, METRIC_LOST_PARTS, "dir") = (double)event->unsaved_parts;
	*host_value(context, METRIC_LOST_PARTS, "server") = (double)event->unsent_parts;
}

/* Whether a count may be scaled is only known from many windows, so it waits for the part's end. */
static void on_end(void *context, const struct event_end *event)
{
	static const char *const accuracies[] = { "exact", "estimate", "lower_bound" };
	static const char *const bounds[] = { "low", "high" };
	struct meters *meters = context;

	(void)event;
	for (uint32_t i = 1; i < meters->member_count; i++) {
		const struct process *process = &meters->profile->processes[i];
		struct exit_count exits =
			side_exits__count(meters->profile, &(struct process_list){ &process, 1 });
		size_t accuracy = exits.exact ? 0 : exits.estimated ? 1 : 2;

		for (size_t j = 0; exits.counted && j < ARRAY_SIZE(accuracies); j++)
			add(meters, i, METRIC_EXITS, accuracies[j],
			    j == accuracy ? (double)exits.by_kind[EXIT_KIND_SIDE] : 0);
		for (size_t j = 0; exits.counted && j < ARRAY_SIZE(bounds); j++)
			add(meters, i, METRIC_EXITS_INTERVAL, bounds[j],
			    side_exits__has_total(&exits)
				    ? side_exits__figure(&exits, MARGIN_95).interval[j]
				    : 0);
	}
}

struct listener meters__listener(struct meters *meters)
{
	static const struct listener_handlers handlers = {
		.on_event = on_event,
		.on_samples = on_samples,
		.on_cpu_time = on_cpu_time,
		.on_exits = on_exits,
		.on_exit_windows = on_exit_windows,
		.on_invalidations = on_invalidations,
		.on_crash = on_crash,
		.on_stat = on_stat,
		.on_lost = on_lost,
		.on_cost = on_cost,
		.on_upkeep = on_upkeep,
		.on_end = on_end,
	};

	return (struct listener){ &handlers, meters };
}

static void add_gauges(struct meters *meters, uint32_t index)
{
	const struct process *process = &meters->profile->processes[index];
	const struct reading *readings = meters->members[index].readings;

	add(meters, index, METRIC_PROCESSES,
	    process->jit[0]	? process->jit
	    : process->jit_told ? "none"
				: "unknown",
	    1);
	for (size_t row = 0; row < ARRAY_SIZE(jit_metrics); row++)
		if (!jit_metrics[row].unit && readings[row].is_known)
			add(meters, index, jit_metrics[row].metric, process->jit,
			    (double)readings[row].value);
}

void meters__write(struct meters *meters, struct server_cost server, struct buffer *out)
{
	registry__clear_gauges(meters->registry);
	for (uint32_t i = 1; i < meters->member_count; i++)
		if (!meters->profile->processes[i].ended)
			add_gauges(meters, i);
	*host_value(meters, METRIC_BUILD, RBLOUPE_VERSION) = 1;
	*host_value(meters, METRIC_RATE, NULL) = (double)meters->profile->rate_hz;
	*host_value(meters, METRIC_OWN_CPU, "server") = server.cpu_s;
	if (meters->rss_bytes)
		*host_value(meters, METRIC_OWN_MEMORY, "tracer") = (double)meters->rss_bytes;
	if (server.rss_bytes)
		*host_value(meters, METRIC_OWN_MEMORY, "server") = (double)server.rss_bytes;
	registry__write(meters->registry, out);
}
