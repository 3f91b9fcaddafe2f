#include "analysis/app/recent_endpoints.h"

#include <stdlib.h>

#include "analysis/place_share.h"

/* An endpoint's exits, added up over the processes. */
struct exits_so_far {
	double seen, value, interval[2];
	bool has_estimate, lacks_total;
};

static void make_key(const struct count *count, const void *code, uint64_t *key)
{
	key[0] = ((const struct profile *)code)->threads[count->key.thread].endpoint;
}

/* A process has a say in the endpoints in which it was seen. */
static void add_exits(struct exits_so_far *sums, const struct number_map *item_of_name,
		      const struct profile *code, const struct recent_row *row)
{
	const struct process *process = row->process;
	__cleanup(exit_parts__free) struct exit_parts parts =
		exit_parts__by(code, ALONE(process), make_key, code);
	__cleanup(number_map__free) struct number_map added = { 0 };

	for (size_t i = 0; i < process->count_count; i++) {
		uint64_t key[TALLY_KEY_PARTS] = { 0 };
		struct exits_so_far *sum;
		struct exit_sum part;
		struct figure figure;

		make_key(&process->counts[i], code, key);
		if (key[0] == NO_NAME || number_map__get(&added, key[0]))
			continue;
		number_map__set(&added, key[0], 1);
		sum = &sums[number_map__get(item_of_name, key[0]) - 1];
		part = exit_parts__at(&parts, key);
		figure = side_exits__part(&row->exits, part, MARGIN_95);
		sum->seen += row->exits.counted ? part.seen : 0;
		sum->value += row->exits.exact ? part.seen : figure.value;
		for (size_t end = 0; end < ARRAY_SIZE(sum->interval); end++)
			sum->interval[end] += row->exits.exact ? part.seen : figure.interval[end];
		sum->has_estimate |= !row->exits.exact;
		sum->lacks_total |= !side_exits__has_total(&row->exits);
	}
}

static struct figure figure_of(const struct exits_so_far *sum)
{
	struct figure estimate = { FIGURE_ESTIMATE, .has_interval = true, .value = sum->value,
				   .interval = { sum->interval[0], sum->interval[1] } };
	const char *reason = "too few of its exits were seen";

	if (!sum->has_estimate)
		return figure__exact(sum->seen);
	if (!sum->lacks_total && sum->seen > 0 && figure__is_narrow(estimate))
		return estimate;
	return sum->seen > 0 ? figure__at_least(figure__exact(sum->seen), reason)
			     : figure__unknown(reason);
}

static struct recent_endpoint endpoint_of(const struct recent_endpoints *all, size_t index,
					  const struct exits_so_far *exits)
{
	const struct endpoint_time *time = &all->times.items[index];
	struct recent_endpoint endpoint = { -1, -1, -1, figure__unknown("the time is too short") };

	if (all->times.samples >= FEWEST_SAMPLES_FOR_SHARE)
		endpoint.share = (double)time->samples / (double)all->times.samples;
	if (endpoint.share >= 0 && all->seconds > 0 && time->cpu_s >= 0)
		endpoint.cpu = time->cpu_s / all->seconds;
	if (time->samples >= FEWEST_SAMPLES_FOR_SHARE && !all->times.gc_reason)
		endpoint.gc_share = (double)time->gc_samples / (double)time->samples;
	if (all->seconds > 0)
		endpoint.exits = figure_of(exits);
	return endpoint;
}

struct recent_endpoints recent_endpoints__of(const struct profile *code,
					     const struct recent_row *rows, size_t count,
					     double seconds)
{
	__cleanup(process_list__free) struct process_list processes = {
		xcalloc(count, sizeof(*processes.items)), count
	};
	__cleanup(number_map__free) struct number_map item_of_name = { 0 };
	__cleanup(cleanup_free) struct exits_so_far *exits = NULL;
	struct recent_endpoints all = { .seconds = seconds };

	for (size_t i = 0; i < count; i++)
		processes.items[i] = rows[i].process;
	all.times = endpoints__times(code, NULL, &processes);
	if (code->wall)
		endpoint_times__rank(&all.times, code, MEASURE_WALL);
	all.items = xcalloc(all.times.count, sizeof(*all.items));
	exits = xcalloc(all.times.count, sizeof(*exits));
	for (size_t i = 0; i < all.times.count; i++)
		number_map__set(&item_of_name, all.times.items[i].name, i + 1);
	for (size_t i = 0; all.times.count && i < count; i++)
		add_exits(exits, &item_of_name, code, &rows[i]);
	for (size_t i = 0; i < all.times.count; i++)
		all.items[i] = endpoint_of(&all, i, &exits[i]);
	return all;
}

void recent_endpoints__free(struct recent_endpoints *endpoints)
{
	endpoint_times__free(&endpoints->times);
	free(endpoints->items);
}
