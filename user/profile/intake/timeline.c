#include "profile/intake/timeline.h"

/* Maps are drained early when a process ends, and a span that short would be mostly noise. */
#define SHORTEST_SPAN_NS (NS_PER_S / 2)

static void halve_track(struct timeline_track *track)
{
	size_t kept = 0;

	for (size_t i = 0; i < track->count; i++) {
		struct timeline_point point = track->points[i];

		point.span /= 2;
		if (!kept || track->points[kept - 1].span != point.span) {
			track->points[kept++] = point;
			continue;
		}
		for (size_t place = 0; place < PLACE_COUNT; place++)
			track->points[kept - 1].samples[place] += point.samples[place];
		track->points[kept - 1].exits += point.exits;
	}
	track->count = kept;
}

static void halve(struct profile *profile)
{
	struct timeline *timeline = &profile->timeline;
	uint64_t mean_ns = timeline->ends_ns[timeline->last] / (MAX_SPANS / 2);

	for (size_t i = 0; i < MAX_SPANS / 2; i++)
		timeline->ends_ns[i] = timeline->ends_ns[2 * i + 1];
	timeline->last /= 2;
	/* A little less, since clocks do not come exactly on time. */
	timeline->shortest_ns = mean_ns - mean_ns / 16;
	for (size_t i = 0; i < profile->process_count; i++) {
		struct span_counts *counts = &profile->processes[i].span_counts;

		halve_track(&profile->processes[i].track);
		for (size_t at = 0; at < counts->count; at++)
			counts->items[at].span /= 2;
	}
}

void timeline__advance(struct profile *profile, uint64_t elapsed_ns)
{
	struct timeline *timeline = &profile->timeline;
	uint64_t end_ns = timeline->ends_ns[timeline->last];
	uint64_t length_ns = end_ns - (timeline->last ? timeline->ends_ns[timeline->last - 1] : 0);

	if (elapsed_ns > end_ns && length_ns >= (timeline->shortest_ns ?: SHORTEST_SPAN_NS)) {
		if (timeline->last == MAX_SPANS - 1)
			halve(profile);
		timeline->last++;
	}
	timeline->ends_ns[timeline->last] = elapsed_ns;
}

void timeline__add(struct profile *profile, const struct counted *key, uint64_t amount)
{
	struct timeline_track *track = &profile__process_of(profile, key->thread)->track;
	bool is_exit = counted__is_side_exit(key);
	uint32_t span = profile->timeline.last;

	if (!is_exit && key->type != COUNTED_SAMPLES)
		return;
	if (!track->count || track->points[track->count - 1].span != span)
		ARRAY_PUSH(track->points, track->count, track->capacity,
			   (struct timeline_point){ .span = span });
	if (is_exit)
		track->points[track->count - 1].exits += amount;
	else
		track->points[track->count - 1].samples[key->kind] += amount;
}

void timeline__split(struct profile *profile, struct process *process, uint32_t count,
		     uint64_t amount)
{
	struct span_counts *counts = &process->span_counts;

	if (!profile->timeline.splits_counts)
		return;
	/* A full array grows only if merging does not free half of it. */
	if (counts->count == counts->capacity) {
		span_counts__merge(counts);
		if (counts->count > counts->capacity / 2)
			counts->items = xgrow(counts->items, &counts->capacity, counts->capacity,
					      sizeof(*counts->items));
	}
	ARRAY_PUSH(counts->items, counts->count, counts->capacity,
		   (struct span_count){ count, profile->timeline.last, amount });
}
