#include "analysis/waits/repeated_calls.h"

#include <stdlib.h>

#include "analysis/waits/wait_lines.h"

/* In a method that does I/O, at least this part of the waits is for that, and not a page fault. */
#define IO_SHARE 0.05
#define FEWEST_SEEN 3
/* A line's site that is seen less than this beside its commonest is one that few requests reach. */
#define USUAL_SHARE 0.25

enum {
	ROW_FRAME,
	ROW_ENDPOINT,
	ROW_METHOD,
	ROW_SITE
};

/*
 * The answer to a query can be there before its thread has a CPU or the GVL again, and then the
 * thread never waits for I/O.
 */
static bool is_query(const char *method)
{
	return text__after(method, "PG::Connection#exec") ||
	       text__is_among(method, WORDS("Mysql2::Client#_query", "Mysql2::Statement#execute",
					    "Trilogy#query"));
}

/* By method. The caller frees it. */
static bool *find_io_methods(const struct profile *profile, const struct process_list *processes)
{
	__cleanup(cleanup_free) double *balance = xcalloc(profile->frame_count, sizeof(*balance));
	bool *does_io = xcalloc(profile->frame_count, sizeof(*does_io));

	FOR_EACH_COUNT(count, processes, COUNTED_ENDED_WAITS)
		balance[wait_lines__call_in(profile, count->key.stack)] +=
			(double)count->amount * ((count->key.kind == WAIT_IO) - IO_SHARE);
	for (size_t i = 0; i < profile->frame_count; i++)
		does_io[i] = balance[i] > 0 ||
			     is_query(profile__name(profile, profile->frames[i].label));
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

static const struct origin_time *spender_of(const struct profile *profile,
					    const struct origins *origins,
					    const struct process_list *processes,
					    const struct tally_row *row)
{
	__cleanup(tally__free) struct tally spenders = { 0 };

	FOR_EACH_COUNT(count, processes, COUNTED_CALLS)
		if (origins__own_frame(origins, count->key.stack) == row->key[ROW_FRAME] &&
		    wait_lines__call_in(profile, count->key.stack) == row->key[ROW_METHOD])
			TALLY_ADD(&spenders, count->amount,
				  origins__spender_number(origins, count->key.stack));
	tally__rank(&spenders);
	return origins__numbered(origins, spenders.rows[0].key[0]);
}

/*
 * Only the method of a line's commonest row counts, since a query may come with a check of its
 * connection. Lines that share a site divide its calls as they were seen.
 */
static double calls_per_request(const struct profile *profile, const struct process_list *processes,
				const struct tally *seen, const struct tally_row *first)
{
	double calls = 0;

	FOR_EACH_ROW(row, seen)
		if (row->key[ROW_FRAME] == first->key[ROW_FRAME] &&
		    row->key[ROW_ENDPOINT] == first->key[ROW_ENDPOINT] &&
		    row->key[ROW_METHOD] == first->key[ROW_METHOD] &&
		    (double)row->count >= USUAL_SHARE * (double)first->count)
			calls += (double)row->count / requests_seen(profile, processes, row);
	return calls;
}

/* A call counts whatever it waits for. */
size_t repeated_calls__find(const struct profile *profile, const struct origins *origins,
			    const struct process_list *processes, struct repeated_calls *lines,
			    size_t limit)
{
	__cleanup(cleanup_free) bool *does_io = find_io_methods(profile, processes);
	__cleanup(cleanup_free) bool *is_found = xcalloc(profile->frame_count, sizeof(*is_found));
	__cleanup(tally__free) struct tally seen = { 0 };
	size_t found = 0;

	FOR_EACH_COUNT(count, processes, COUNTED_CALLS) {
		uint32_t method = wait_lines__call_in(profile, count->key.stack);
		uint32_t endpoint = profile->threads[count->key.thread].endpoint;

		if (does_io[method] && endpoint != NO_NAME)
			TALLY_ADD(&seen, count->amount,
				  origins__own_frame(origins, count->key.stack), endpoint, method,
				  count->key.call_site);
	}
	tally__rank(&seen);
	FOR_EACH_ROW(row, &seen) {
		if (found == limit || row->count < FEWEST_SEEN || is_found[row->key[ROW_FRAME]])
			continue;
		is_found[row->key[ROW_FRAME]] = true;
		lines[found++] =
			(struct repeated_calls){ (uint32_t)row->key[ROW_FRAME],
						 (uint32_t)row->key[ROW_ENDPOINT],
						 calls_per_request(profile, processes, &seen, row),
						 spender_of(profile, origins, processes, row) };
	}
	return found;
}
