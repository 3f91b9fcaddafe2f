/* Picks processes and threads by their labels, and says what there is when a pattern finds none. */
#pragma once

#include "profile/label.h"
#include "util/buffer.h"
#include "util/error.h"

/* Zero it, and set the separator. Each label must match one of its patterns, if it has any. */
struct label_filter {
	struct label_pattern {
		enum label_id label;
		char *text;
		bool has_matched;
	} * patterns;
	size_t count, capacity;
	const char *separator;		      /* between the words for two patterns */
	struct buffer words;		      /* "pid 12, thread main" */
	struct buffer own_host;		      /* the recording's; its reader sets it */
	struct interner offered[LABEL_COUNT]; /* the first few values of each */
};

void label_filter__add(struct label_filter *filter, enum label_id label, const char *format, ...)
	__printf(3, 4);
/* It suits __cleanup(). */
void label_filter__free(struct label_filter *filter);

/* Takes an event that defines a process or a thread. */
bool label_filter__picks(struct label_filter *filter, const struct event *event);
/* Whether it can leave out a part of a process. */
bool label_filter__divides_processes(const struct label_filter *filter);

/* Returns 0, or -ENOENT if a pattern for that kind of event has matched none. */
int label_filter__check(struct label_filter *filter, enum event_kind kind, struct error *error);
