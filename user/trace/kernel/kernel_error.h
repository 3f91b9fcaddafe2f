/* Finds why the kernel refused a step: a limit, a privilege, a missing feature, or rbloupe. */
#pragma once

#include "util/error.h"

struct bpf_object;

struct failed_step {
	int status;	    /* a negative errno */
	const char *action; /* follows "cannot" */
	bool opens_perf_events;

	/* These are set for a load, whose words are in the load_log. */
	const struct bpf_object *object;
	const char *compiler; /* of its programs, as in "clang 14.0.6" */
};

/* Sets the cause and its cure, and returns the status. */
int kernel_error__explain(const struct failed_step *step, struct error *error);

/* Fails if a seccomp filter would kill rbloupe for its first bpf or perf_event_open. */
int kernel_error__foresee(struct error *error);
