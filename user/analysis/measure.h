/* The table of measures: what a report can weigh stacks by. Every format works from a row. */
#pragma once

#include "profile/call_tree.h"
#include "util/error.h"
#include "util/text.h"

enum measure_id {
	MEASURE_DEFAULT, /* see measure__default */
	MEASURE_CPU,
	MEASURE_WALL,
	MEASURE_SIDE_EXITS,
	MEASURE_WALL_AND_IDLE,
	MEASURE_ALLOCATIONS,
	MEASURE_ALLOCATED_BYTES,
	MEASURE_COUNT,
};

struct measurement;

struct measure {
	const char *name;   /* the value of --source; NULL for the default */
	unsigned int types; /* the types of count that it adds up, as bits */
	size_t time_shares; /* the first so many shares divide it; 0 if it is no time */
	const char *unit, *units;
	const char *label;		     /* of its switch in the HTML report */
	const char *option;		     /* of COUNTING_OPTIONS, that it needs; or NULL */
	const char *title;		     /* of a picture of it */
	const char *subject;		     /* of a file of its counts */
	const char *by_self, *by_total, *by; /* the ends of the headings of its rankings */
	const char *pprof_type, *callgrind_event;
	const char *pprof_unit; /* NULL for "count" */

	/* Each of these may be NULL. */
	bool (*takes)(const struct counted *key); /* only some counts of those types */
	/* The text of a count's leaf, which is one more frame on top of its stack. */
	const char *(*leaf)(const struct profile *profile, uint64_t name);
	/* Returns 0, or -ENODATA if the recording lacks it. */
	int (*check)(const struct profile *profile, struct error *error);
	/* Where only a part of it was seen: how far to trust it, and what a count stands for. */
	void (*assess)(struct measurement *measurement, const struct process_list *processes);
	uint64_t (*estimate)(const struct profile *profile, const struct count *count);
};

extern const struct measure measures[MEASURE_COUNT];

/* The values of --source, from 0; NULL after the last. The id of each is its index plus one. */
const char *measure__name_at(size_t index);

/* Wall-clock time if the recording has it, else CPU time. */
enum measure_id measure__default(const struct profile *profile);
bool measure__is_recorded(const struct measure *measure, const struct profile *profile);

static inline bool measure__has_type(const struct measure *measure, enum count_type type)
{
	return measure->types & 1U << type;
}

static inline bool measure__is_of_allocations(const struct measure *measure)
{
	return measure__has_type(measure, COUNTED_ALLOCATIONS) ||
	       measure__has_type(measure, COUNTED_ALLOCATED_BYTES);
}

static inline bool measure__takes(const struct measure *measure, const struct counted *key)
{
	return measure__has_type(measure, key->type) && (!measure->takes || measure->takes(key));
}

/* "1,200 samples" */
static inline struct words measure__words(const struct measure *measure, uint64_t amount)
{
	return words__count(amount, measure->unit, measure->units);
}

/* One measure of some processes. */
struct measurement {
	const struct measure *measure;
	const struct profile *profile;
	double total;	   /* in its unit, to within one */
	bool uncounted;	   /* `assess` found that these processes lack it; `sentence` says why */
	bool ranks;	   /* enough of it was seen to rank code by it */
	bool scaled;	   /* its amounts are estimates */
	const char *doubt; /* "estimates" or "lower bounds"; NULL if its amounts are exact */
	char *sentence;	   /* on how it was counted, or NULL */
};

struct measurement measurement__of(enum measure_id id, const struct profile *profile,
				   const struct process_list *processes);
/* It suits __cleanup(). */
void measurement__free(struct measurement *measurement);

/* What a count that the measure takes adds to it: in its unit, but waits in nanoseconds. */
static inline uint64_t measurement__amount(const struct measurement *measurement,
					   const struct count *count)
{
	return measurement->scaled ? measurement->measure->estimate(measurement->profile, count)
				   : count->amount;
}

/* How much of one measure ended on each stack, for rankings that give shares of it. */
struct stack_weights {
	uint64_t *of_stack;
	uint64_t total;
	bool ranks; /* as in struct measurement */
};

/* In the measure's unit, or with waits in none. A wait counts for the method that waited. */
struct stack_weights stack_weights__of(enum measure_id id, const struct profile *profile,
				       const struct process_list *processes);
/* The same, of the counts in one endpoint, which is a name, or NO_NAME for those in none. */
struct stack_weights stack_weights__in_endpoint(enum measure_id id, const struct profile *profile,
						const struct process_list *processes,
						uint32_t endpoint);
/* Moves them to the stacks that are shown. Of the application alone, a gem's go to its caller. */
void stack_weights__show(struct stack_weights *weights, const struct profile *profile);
/* It suits __cleanup(). */
void stack_weights__free(struct stack_weights *weights);
