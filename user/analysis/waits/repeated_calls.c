#include "analysis/waits/repeated_calls.h"

#include <stdlib.h>

#include "analysis/waits/wait_lines.h"

/* In a method that does I/O, at least this part of the waits is for that, and not a page fault. */
#define IO_SHARE 0.05
#define FEWEST_SEEN 3
/* A line's site that is seen less than this beside its commonest is one that few requests reach. */
#define USUAL_SHARE 0.25

enum {
	ROW_ENDPOINT,
	ROW_METHOD,
	ROW_SITE
};

bool *repeated_calls__io_methods(const struct profile *profile,
				 const struct process_list *processes)
{
	__cleanup(cleanup_free) double *balance = xcalloc(profile->frame_count, sizeof(*balance));
	bool *does_io = xcalloc(profile->frame_count, sizeof(*does_io));

	FOR_EACH_COUNT(count, processes, COUNTED_ENDED_WAITS)
		balance[wait_lines__call_in(profile, count->key.stack)] +=
			(double)count->amount * ((count->key.kind == WAIT_IO) - IO_SHARE);
	for (size_t i = 0; i < profile->frame_count; i++)
		does_io[i] = balance[i] > 0;
	return does_io;
}

/* A request is seen in proportion to its calls, so each sight is of that part of one request. */
static double requests_seen(const struct profile *profile, const struct process_list *processes,
			    const struct tally_row *site)
{
	double requests = 0;

	FOR_EACH_COUNT(count, processes, COUNTED_CALLS)
		if (count->key.call_site == site->key[ROW_SITE] &&
		    profile->threads[count->key.thread].endpoint == site->key[ROW_ENDPOINT])
			requests += (double)count->amount / count->key.calls;
	return requests;
}

/*
 * A call counts whatever it waits for: its answer may arrive while it still waits for the GVL. Only
 * the commonest method counts, since a query may come with a check of its connection. Lines that
 * share a site divide its calls as they were seen.
 */
struct repeated_calls repeated_calls__of(const struct profile *profile,
					 const struct origins *origins,
					 const struct process_list *processes, const bool *does_io,
					 uint32_t frame)
{
	__cleanup(tally__free) struct tally seen = { 0 };
	struct repeated_calls calls = { .endpoint = NO_NAME };
	const struct tally_row *first;

	FOR_EACH_COUNT(count, processes, COUNTED_CALLS) {
		uint32_t method = wait_lines__call_in(profile, count->key.stack);
		uint32_t endpoint = profile->threads[count->key.thread].endpoint;

		if (origins__own_frame(origins, count->key.stack) == frame && does_io[method] &&
		    endpoint != NO_NAME)
			TALLY_ADD(&seen, count->amount, endpoint, method, count->key.call_site);
	}
	tally__rank(&seen);
	first = seen.rows;
	if (!seen.count || first->count < FEWEST_SEEN)
		return calls;
	calls.endpoint = (uint32_t)first->key[ROW_ENDPOINT];
	FOR_EACH_ROW(row, &seen)
		if (row->key[ROW_ENDPOINT] == calls.endpoint &&
		    row->key[ROW_METHOD] == first->key[ROW_METHOD] &&
		    (double)row->count >= USUAL_SHARE * (double)first->count)
			calls.per_request +=
				(double)row->count / requests_seen(profile, processes, row);
	return calls;
}
