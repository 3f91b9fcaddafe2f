/*
 * The labels of a thread's samples in a pprof file.
 *
 * Pyroscope makes a series of each set of text labels, and drops labels that are numbers. So a text
 * says only what kind of thing a sample is from, and ids are numbers. A scraper's own label
 * replaces one of the same name, so those that it may have too start with "ruby_".
 */
#pragma once

#include "profile/model.h"
#include "report/report.h"

#define MAX_THREAD_LABELS 7

struct thread_labels {
	struct thread_label {
		const char *key;
		char *text; /* printable and not empty; NULL for a number */
		uint64_t number;
	} items[MAX_THREAD_LABELS];
	size_t count;
};

/* Leaves out what is not known. */
struct thread_labels thread_labels__of(const struct profile *profile, const struct thread *thread,
				       const struct report_options *options);
/* It suits __cleanup(). */
void thread_labels__free(struct thread_labels *labels);
