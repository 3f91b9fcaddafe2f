/* All that `rbloupe doctor` finds out: about the host, and about each kind of Ruby on it. */
#pragma once

#include "doctor/verdict.h"
#include "trace/target.h"

/* The processes of one binary whose JIT is in one state. */
struct ruby_group {
	char *binary;
	char *version;	 /* NULL if the binary could not be analysed */
	const char *jit; /* "yjit", "zjit", "off", "none" if it has none, or NULL if not known */
	pid_t *pids;
	size_t pid_count, pid_capacity;
	struct verdicts features; /* a failure among them means that it cannot be traced */
};

struct doctor_report {
	char *kernel; /* its release, which is only shown */
	struct verdicts host;
	struct ruby_group *rubies;
	size_t ruby_count, ruby_capacity;
	bool can_record;
	char *summary;
};

/* It puts no probe in any process but rbloupe's own. */
void doctor_report__make(struct doctor_report *report, struct target *target, unsigned int rate_hz);
void doctor_report__free(struct doctor_report *report);
