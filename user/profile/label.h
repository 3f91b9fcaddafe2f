/*
 * The table of labels: what a count belongs to. Reports group stacks and processes by any row,
 * filter by any row, and export the tags of every row.
 */
#pragma once

#include "profile/model.h"

enum label_id {
	LABEL_DEFAULT, /* each format has its own */
	LABEL_NONE,
	LABEL_PROCESS,
	LABEL_CONTAINER,
	LABEL_THREAD,
	LABEL_HOST,
	LABEL_ENDPOINT,
	LABEL_WAIT,
	LABEL_COUNT,
};

/*
 * A count's labels as a store of profiles keeps them. Pyroscope makes a series of each set of text
 * tags, and drops tags that are numbers. So a text says only what kind of thing a count is from,
 * and ids are numbers. A scraper's own tag replaces one of the same name, so those that it may have
 * too start with "ruby_".
 */
struct tags {
	bool for_scraper; /* it leaves out texts that would make too many series */
	struct tag {
		const char *key;
		char *text; /* printable and not empty; NULL for a number */
		uint64_t number;
	} items[2 * LABEL_COUNT];
	size_t count;
};

struct label {
	const char *name; /* the value of --group-by; NULL for the default */
	/* Counts with the same value have the same text and tags. */
	uint32_t (*value)(const struct counted *key);
	bool spans_processes;  /* processes with the same text are one group */
	enum event_kind event; /* that defines its values */
	/* Its text, which the caller frees. A row has the first if all of a process shares it. */
	char *(*of_process)(const struct profile *profile, const struct process *process);
	char *(*of_count)(const struct profile *profile, const struct counted *key);
	/* Adds up to two. */
	void (*add_tags)(struct tags *tags, const struct profile *profile,
			 const struct counted *key);

	/* A filter picks among the events that define its values. */
	char *(*value_of)(const struct event *event); /* as a user types it; the caller frees it */
	bool (*matches)(const struct event *event, const char *pattern); /* NULL to glob that */
	const char *noun; /* for that value in a message, if it is not the label's name */
};

extern const struct label labels[LABEL_COUNT];

/* The values of --group-by, from 0; NULL after the last. The id of each is its index plus one. */
const char *label__name_at(size_t index);

/* The caller frees it. */
char *label__text(const struct label *label, const struct profile *profile,
		  const struct counted *key);

/* Leaves out what is not known. */
struct tags tags__of(const struct profile *profile, const struct counted *key, bool for_scraper);
/* It suits __cleanup(). */
void tags__free(struct tags *tags);
