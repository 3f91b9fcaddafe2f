#include "serve/metrics/collector.h"

#include <signal.h>
#include <stdlib.h>

#include "analysis/exits/side_exits.h"
#include "analysis/memory_use.h"
#include "analysis/place_share.h"
#include "profile/intake/checked.h"
#include "profile/names.h"
#include "profile/profile.h"
#include "serve/metrics/endpoint_cpu.h"
#include "serve/metrics/registry.h"
#include "util/number_map.h"

#define SHORT_ID_DIGITS 12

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

static const struct gc_metric {
	enum metric metric;
	const char *label;
	enum gc_stat stat;
} gc_metrics[] = {
	{ METRIC_ALLOCATED, NULL, GC_STAT_total_allocated_objects },
	{ METRIC_GCS, "minor", GC_STAT_minor_gc_count },
	{ METRIC_GCS, "major", GC_STAT_major_gc_count },
};

/* What is kept for each of the profile's processes, at the same index. */
struct collected_process {
	struct series_group *group;
	uint64_t key;		     /* the same in every part; 0 for none */
	bool from_zero;		     /* as the part before knew */
	uint64_t last_fall;	     /* as in the profile's readings, once it is made up for */
	double samples[PLACE_COUNT]; /* since its last CPU time */
	struct endpoint_cpu endpoints;
	int64_t gc_changes[ARRAY_SIZE(
		gc_metrics)]; /* in this part, as far as they have been added */
	struct counter_reading {
		bool is_known, was_known;
		uint64_t value;
		uint64_t number,
			overtaken; /* the reading that set it, and the value that it rose from */
	} readings[ARRAY_SIZE(jit_metrics)];
};

struct collector {
	struct registry registry;
	struct profile *profile; /* of this part */
	struct collected_process *members;
	size_t member_count, member_capacity;
	struct collected_process *former; /* of the part before */
	struct number_map former_of_key;
	uint64_t earlier_ns;	/* in the parts before */
	struct event_cost cost; /* of this part, so far */
	uint64_t rss_bytes;
};

static uint64_t now_of(const struct collector *collector)
{
	return collector->earlier_ns + collector->profile->duration_ns;
}

/* Whether its counters are known to have started at 0 in this run. A fork's do not. */
static bool is_from_zero(const struct collector *collector, uint32_t index)
{
	const struct process *process = &collector->profile->processes[index];
	bool inherits = process->forked || process->readings.from_fork;

	return (process->from_birth && !inherits) || process->jit_seen_off ||
	       collector->members[index].from_zero;
}

/* What a process gains between its last reading in a part and its first in the next counts too. */
static void retire_members(struct collector *collector)
{
	number_map__free(&collector->former_of_key);
	for (size_t i = 1; i < collector->member_count; i++) {
		collector->members[i].group->kept_ns = collector->earlier_ns;
		endpoint_cpu__drop_samples(&collector->members[i].endpoints);
		collector->members[i].from_zero = is_from_zero(collector, i);
		if (collector->members[i].key)
			number_map__set(&collector->former_of_key, collector->members[i].key, i);
	}
	free(collector->former);
	collector->former = collector->members;
	collector->members = NULL;
	collector->member_count = collector->member_capacity = 0;
}

static void begin_part(struct collector *collector)
{
	if (collector->profile)
		collector->earlier_ns = now_of(collector);
	retire_members(collector);
	registry__expire(&collector->registry, collector->earlier_ns);
	profile__free(collector->profile);
	collector->profile = profile__new();
	collector->cost = (struct event_cost){ 0 };
	ARRAY_PUSH(collector->members, collector->member_count, collector->member_capacity,
		   (struct collected_process){ 0 });
}

static double *host_value(struct collector *collector, enum metric metric, const char *label)
{
	return series_group__value(registry__host(&collector->registry), metric, label);
}

struct collector *collector__new(void)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));

	for (size_t i = 0; i < LOSS_COUNT; i++)
		host_value(collector, METRIC_LOST, losses[i]);
	begin_part(collector);
	return collector;
}

void collector__free(struct collector *collector)
{
	for (size_t i = 1; i < collector->member_count; i++)
		endpoint_cpu__drop_samples(&collector->members[i].endpoints);
	registry__free(&collector->registry);
	profile__free(collector->profile);
	free(collector->members);
	free(collector->former);
	number_map__free(&collector->former_of_key);
	free(collector);
}

/* Does nothing for the unknown process. */
static void add(struct collector *collector, uint32_t process, enum metric metric,
		const char *label, double amount)
{
	if (process)
		*series_group__value(collector->members[process].group, metric, label) += amount;
}

static uint32_t process_of(const struct collector *collector, uint64_t id)
{
	return id_map__get(&collector->profile->process_ids, id, UNKNOWN_PROCESS);
}

static uint32_t owner_of(const struct collector *collector, uint64_t thread)
{
	const struct profile *profile = collector->profile;

	return profile->threads[id_map__get(&profile->thread_ids, thread, UNKNOWN_THREAD)].process;
}

static uint32_t endpoint_of(const struct collector *collector, uint64_t thread)
{
	const struct profile *profile = collector->profile;

	return profile->threads[id_map__get(&profile->thread_ids, thread, UNKNOWN_THREAD)].endpoint;
}

/* A process whose endpoints cannot be told is in none of their series. */
static bool has_endpoints(const struct collector *collector, uint32_t process)
{
	return process && collector->profile->processes[process].has_endpoints;
}

static struct endpoint_sink sink_of(struct collector *collector, uint32_t process)
{
	return (struct endpoint_sink){ &collector->registry, collector->members[process].group,
				       collector->profile, &collector->profile->processes[process],
				       now_of(collector) };
}

/* Prometheus sees a rise only in a series that it has seen before, so these start at once. */
static void add_member(struct collector *collector, uint64_t key)
{
	uint32_t former = key ? number_map__get(&collector->former_of_key, key) : 0;
	uint32_t index = collector->member_count;
	const struct process *process = &collector->profile->processes[index];
	__cleanup(cleanup_free) char *id = xstrndup(process->container_id, SHORT_ID_DIGITS);
	const char *name = process->container_name[0] ? process->container_name : id;

	ARRAY_PUSH(collector->members, collector->member_count, collector->member_capacity,
		   (struct collected_process){ .group = registry__group(&collector->registry, name,
									process->pod,
									now_of(collector)),
					       .key = key });
	if (former) {
		collector->members[index].from_zero = collector->former[former].from_zero;
		collector->members[index].endpoints.waiting_s =
			collector->former[former].endpoints.waiting_s;
		memcpy(collector->members[index].readings, collector->former[former].readings,
		       sizeof(collector->former->readings));
	}
	/* A gauge needs a reading of this part. */
	for (size_t row = 0; row < ARRAY_SIZE(jit_metrics); row++) {
		collector->members[index].readings[row].is_known = false;
		collector->members[index].readings[row].number = 0;
	}
	for (size_t i = 0; i < PLACE_COUNT; i++)
		if (!place_share__why_unknown(process, i))
			add(collector, index, METRIC_CPU, place_keys[i], 0);
	for (size_t i = 0; collector->profile->wall && i < WAIT_COUNT; i++)
		if (i != WAIT_BLOCKED)
			add(collector, index, METRIC_WAITS, wait_keys[i], 0);
	if (collector->profile->slow_ns && process->has_endpoints)
		add(collector, index, METRIC_SLOW_REQUESTS, NULL, 0);
	add(collector, index, METRIC_SAMPLES, NULL, 0);
	add(collector, index, METRIC_INCOMPLETE_SAMPLES, NULL, 0);
	add(collector, index, METRIC_CRASHES, "fault", 0);
	add(collector, index, METRIC_CRASHES, "killed", 0);
}

static void on_event(void *context, const struct event *event)
{
	struct collector *collector = context;

	if (event->kind == EVENT_start)
		begin_part(collector);
	listener__emit(profile__listener(collector->profile), event);
	if (collector->member_count < collector->profile->process_count)
		add_member(collector, event->kind == EVENT_process ? event->process.key : 0);
}

static void on_samples(void *context, const struct event_samples *event)
{
	struct collector *collector = context;
	const struct profile *profile = collector->profile;
	uint32_t process = owner_of(collector, event->thread);
	double count = (double)event->count;

	if (event->place >= PLACE_COUNT)
		return;
	collector->members[process].samples[event->place] += count;
	add(collector, process, METRIC_SAMPLES, NULL, count);
	if (has_endpoints(collector, process))
		endpoint_cpu__add_samples(&collector->members[process].endpoints,
					  endpoint_of(collector, event->thread), event->place,
					  event->count);
	if (profile->stacks[id_map__get(&profile->stack_ids, event->stack, MISSING_STACK)]
		    .unreadable)
		add(collector, process, METRIC_INCOMPLETE_SAMPLES, NULL, count);
}

/* Shares out the time among the tiers as `weights` are. False if they are all 0. */
static bool share_out(struct collector *collector, uint32_t process, const double *weights,
		      double seconds)
{
	double whole = 0;

	for (size_t i = 0; i < PLACE_COUNT; i++)
		whole += weights[i];
	for (size_t i = 0; whole > 0 && i < PLACE_COUNT; i++)
		if (weights[i] > 0)
			add(collector, process, METRIC_CPU, place_keys[i],
			    seconds * weights[i] / whole);
	return whole > 0;
}

/* CPU time without a sample is shared among the tiers as its container's has been so far. */
static void on_cpu_time(void *context, const struct event_cpu_time *event)
{
	struct collector *collector = context;
	uint32_t process = process_of(collector, event->process);
	struct collected_process *member = &collector->members[process];
	double seconds = (double)event->ns / NS_PER_S, so_far[PLACE_COUNT], sampled = 0;
	struct endpoint_sink sink = sink_of(collector, process);

	if (!process)
		return;
	for (size_t i = 0; i < PLACE_COUNT; i++) {
		so_far[i] =
			place_share__why_unknown(&collector->profile->processes[process], i)
				? 0
				: *series_group__value(member->group, METRIC_CPU, place_keys[i]);
		sampled += member->samples[i];
	}
	if (event->tracer_samples)
		seconds *= sampled / (sampled + (double)event->tracer_samples);
	if (!share_out(collector, process, member->samples, seconds) &&
	    !share_out(collector, process, so_far, seconds))
		add(collector, process, METRIC_CPU, "unknown", seconds);
	memset(member->samples, 0, sizeof(member->samples));
	if (has_endpoints(collector, process))
		endpoint_cpu__add_time(&member->endpoints, &sink, seconds);
}

static void on_process_end(void *context, const struct event_process_end *event)
{
	struct collector *collector = context;
	uint32_t process = process_of(collector, event->process);
	struct endpoint_sink sink = sink_of(collector, process);

	endpoint_cpu__finish(&collector->members[process].endpoints, &sink);
}

static void on_waits(void *context, const struct event_waits *event)
{
	struct collector *collector = context;
	uint32_t process = owner_of(collector, event->thread);
	struct endpoint_sink sink = sink_of(collector, process);
	double seconds = (double)event->ns / NS_PER_S;

	if (event->wait >= WAIT_COUNT)
		return;
	add(collector, process, METRIC_WAITS, wait_keys[event->wait], seconds);
	if (event->wait != WAIT_IDLE && has_endpoints(collector, process))
		endpoint_series__add(
			endpoint_sink__series(&sink, endpoint_of(collector, event->thread)),
			METRIC_ENDPOINT_WAITS, seconds);
}

static void on_request(void *context, const struct event_request *event)
{
	if (event->is_slow)
		add(context, owner_of(context, event->thread), METRIC_SLOW_REQUESTS, NULL, 1);
}

static void on_exits(void *context, const struct event_exits *event)
{
	struct collector *collector = context;
	const char *insn =
		profile__name(collector->profile, checked__name(collector->profile, event->insn));
	uint32_t process = owner_of(collector, event->thread);
	struct endpoint_sink sink = sink_of(collector, process);

	if (event->kind != EXIT_KIND_SIDE)
		return;
	add(collector, process, METRIC_EXITS_SEEN, insn[0] ? insn : UNKNOWN_LABEL,
	    (double)event->count);
	if (has_endpoints(collector, process))
		endpoint_series__add(
			endpoint_sink__series(&sink, endpoint_of(collector, event->thread)),
			METRIC_ENDPOINT_EXITS_SEEN, (double)event->count);
}

static void on_exit_windows(void *context, const struct event_exit_windows *event)
{
	struct collector *collector = context;
	uint32_t process = process_of(collector, event->process);

	add(collector, process, METRIC_WATCHED, "in", (double)event->counted_cpu_ns / NS_PER_S);
	add(collector, process, METRIC_WATCHED, "out",
	    ((double)event->skipped_cpu_ns + (double)event->unknown_cpu_ns +
	     (double)event->pending_cpu_ns) /
		    NS_PER_S);
	add(collector, process, METRIC_PROBE_COST, NULL, (double)event->probe_ns / NS_PER_S);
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
static void take_reading(struct collector *collector, uint32_t index, size_t row,
			 const struct event_stat *event)
{
	const struct process *process = &collector->profile->processes[index];
	struct counter_reading *last = &collector->members[index].readings[row];
	uint64_t before =
		last->was_known || is_from_zero(collector, index) ? last->value : event->value;

	last->is_known = !event->withdrawn;
	if (event->withdrawn)
		return;
	/* One that has fallen was reset. */
	if (jit_metrics[row].unit)
		add(collector, index, jit_metrics[row].metric, process->jit,
		    (double)(event->value - (before > event->value ? 0 : before)) *
			    jit_metrics[row].unit);
	last->overtaken = before > event->value ? 0 : before;
	last->number = process->readings.count;
	last->was_known = true;
	last->value = event->value;
}

/* If one counter fell, all were reset, even those that have since risen past their old value. */
static void follow_reset(struct collector *collector, uint32_t index)
{
	const struct process *process = &collector->profile->processes[index];
	struct collected_process *member = &collector->members[index];

	if (member->last_fall == process->readings.last_fall)
		return;
	member->last_fall = process->readings.last_fall;
	for (size_t row = 0; row < ARRAY_SIZE(jit_metrics); row++) {
		struct counter_reading *last = &member->readings[row];

		if (!jit_metrics[row].unit || !last->was_known)
			continue;
		if (last->number == member->last_fall)
			add(collector, index, jit_metrics[row].metric, process->jit,
			    (double)last->overtaken * jit_metrics[row].unit);
		else
			last->value = 0;
	}
}

static void on_stat(void *context, const struct event_stat *event)
{
	struct collector *collector = context;
	const char *name =
		profile__name(collector->profile, checked__name(collector->profile, event->name));
	uint32_t process = process_of(collector, event->process);

	follow_reset(collector, process);
	for (size_t row = 0; process && name[0] && row < ARRAY_SIZE(jit_metrics); row++)
		if (strcmp(name, jit_metrics[row].names[0]) == 0 ||
		    strcmp(name, jit_metrics[row].names[1]) == 0)
			take_reading(collector, process, row, event);
}

static void on_memory(void *context, const struct event_memory *event)
{
	struct collector *collector = context;
	uint32_t index = process_of(collector, event->process);
	const struct process *process = &collector->profile->processes[index];

	for (size_t row = 0; !memory_use__why_no_gc(process) && row < ARRAY_SIZE(gc_metrics);
	     row++) {
		int64_t change = memory_use__change(process, gc_metrics[row].stat);
		int64_t *added = &collector->members[index].gc_changes[row];

		if (change < *added)
			continue;
		add(collector, index, gc_metrics[row].metric, gc_metrics[row].label,
		    (double)(change - *added));
		*added = change;
	}
}

static void on_lost(void *context, const struct event_lost *event)
{
	if (event->what < LOSS_COUNT)
		*host_value(context, METRIC_LOST, losses[event->what]) += (double)event->count;
}

static void on_cost(void *context, const struct event_cost *event)
{
	struct collector *collector = context;

	*host_value(collector, METRIC_OWN_CPU, "tracer") +=
		((double)event->user_cpu_ns - (double)collector->cost.user_cpu_ns) / NS_PER_S;
	if (event->bpf_cpu_ns >= 0)
		*host_value(collector, METRIC_OWN_CPU, "bpf") +=
			((double)event->bpf_cpu_ns - (double)collector->cost.bpf_cpu_ns) / NS_PER_S;
	if (event->has_traps)
		*host_value(collector, METRIC_OWN_CPU, "traps") +=
			((double)event->trap_ns - (double)collector->cost.trap_ns) / NS_PER_S;
	collector->cost = *event;
	collector->rss_bytes = event->rss_bytes;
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
	struct collector *collector = context;

	(void)event;
	for (uint32_t i = 1; i < collector->member_count; i++) {
		const struct process *process = &collector->profile->processes[i];
		struct exit_count exits = side_exits__count(collector->profile, ALONE(process));
		size_t accuracy = exits.exact ? 0 : exits.estimated ? 1 : 2;

		for (size_t j = 0; exits.counted && j < ARRAY_SIZE(accuracies); j++)
			add(collector, i, METRIC_EXITS, accuracies[j],
			    j == accuracy ? (double)exits.by_kind[EXIT_KIND_SIDE] : 0);
		for (size_t j = 0; exits.counted && j < ARRAY_SIZE(bounds); j++)
			add(collector, i, METRIC_EXITS_INTERVAL, bounds[j],
			    side_exits__has_total(&exits)
				    ? side_exits__figure(&exits, MARGIN_95).interval[j]
				    : 0);
	}
}

struct listener collector__listener(struct collector *collector)
{
	static const struct listener_handlers handlers = {
		.on_event = on_event,
		.on_samples = on_samples,
		.on_cpu_time = on_cpu_time,
		.on_process_end = on_process_end,
		.on_waits = on_waits,
		.on_request = on_request,
		.on_exits = on_exits,
		.on_exit_windows = on_exit_windows,
		.on_invalidations = on_invalidations,
		.on_crash = on_crash,
		.on_stat = on_stat,
		.on_memory = on_memory,
		.on_lost = on_lost,
		.on_cost = on_cost,
		.on_upkeep = on_upkeep,
		.on_end = on_end,
	};

	return (struct listener){ &handlers, collector };
}

static void add_gauges(struct collector *collector, uint32_t index)
{
	const struct process *process = &collector->profile->processes[index];
	const struct counter_reading *readings = collector->members[index].readings;

	add(collector, index, METRIC_PROCESSES,
	    process->jit[0]	? process->jit
	    : process->jit_told ? "none"
				: "unknown",
	    1);
	if (process->memory)
		add(collector, index, METRIC_RESIDENT, NULL,
		    (double)process->memory->last.resident_bytes);
	if (process->memory && process->memory->last.known) {
		add(collector, index, METRIC_HEAP, NULL, (double)process->memory->last.heap_bytes);
		add(collector, index, METRIC_LIVE_OBJECTS, NULL,
		    (double)process->memory->last.heap_live_slots);
	}
	for (size_t row = 0; row < ARRAY_SIZE(jit_metrics); row++)
		if (!jit_metrics[row].unit && readings[row].is_known)
			add(collector, index, jit_metrics[row].metric, process->jit,
			    (double)readings[row].value);
}

void collector__write(struct collector *collector, struct server_cost server, bool with_endpoints,
		      struct buffer *out)
{
	registry__clear_gauges(&collector->registry);
	for (uint32_t i = 1; i < collector->member_count; i++)
		if (!collector->profile->processes[i].ended)
			add_gauges(collector, i);
	*host_value(collector, METRIC_BUILD, RBLOUPE_VERSION) = 1;
	*host_value(collector, METRIC_RATE, NULL) = (double)collector->profile->rate_hz;
	*host_value(collector, METRIC_OWN_CPU, "server") = server.cpu_s;
	if (collector->rss_bytes)
		*host_value(collector, METRIC_OWN_MEMORY, "tracer") = (double)collector->rss_bytes;
	if (server.rss_bytes)
		*host_value(collector, METRIC_OWN_MEMORY, "server") = (double)server.rss_bytes;
	registry__write(&collector->registry, with_endpoints, out);
}
