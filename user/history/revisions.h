/*
 * Several entries on one day. rubybench's scripts need one entry under each date, so a day's newest
 * entry is there, and lists the others under a key of its own.
 */
#pragma once

#include "history/series.h"

#define MAX_REVISION 128

/* Fails unless it can be a line of a report. */
int revision__check(const char *revision, struct error *error);
/* An entry's; NULL if it has none. */
const char *revision__of(const json_t *metrics);

/* Every entry of a series, the oldest first. It shares their metrics with the series. */
struct revisions {
	struct dated_entry {
		history_date date;
		json_t *metrics;
	} * items;
	size_t count, capacity;
};

struct revisions revisions__of(const struct series *series);
/* It suits __cleanup(). */
void revisions__free(struct revisions *revisions);

/*
 * Makes `metrics` the newest entry of its day, by adding that day's others to it. Returns whether
 * it takes the place of one with the same revision, whose unknown keys it then keeps.
 */
bool revisions__join_day(const struct revisions *revisions, history_date date, json_t *metrics);

/* Takes a day's other entries out of its newest. */
void revisions__detach(json_t *metrics);

/*
 * Appends a day's exit reports: `report`, and then those in `earlier` of other revisions. Each is
 * under a heading, unless it is alone and has no revision.
 */
void revisions__join_reports(struct buffer *out, const char *revision, const char *report,
			     const char *earlier);
