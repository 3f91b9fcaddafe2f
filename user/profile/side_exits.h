/* What the counts of side exits say, and how far they can be trusted. Every report asks here. */
#pragma once

#include "profile/model.h"
#include "profile/tally.h"

struct exit_count {
	bool counted; /* if not, only `reason` is set */
	bool exact;
	bool estimated;	    /* if neither, the counts are lower bounds */
	const char *reason; /* why they are not counted or not exact; else NULL */
	uint64_t by_kind[EXIT_KIND_COUNT];
	uint64_t seen;		      /* the side exits that the probes really saw */
	struct window_totals windows; /* under --exits auto */
	/* These are negative when they are not known. */
	double from_s;	 /* when counting began, if it did in just one process */
	double coverage; /* the share that was counted of their time, or under auto their CPU time
			  */
};

/* Processes without a JIT have no exits, so they take nothing from the others' exactness. */
struct exit_count side_exits__count(const struct profile *profile,
				    const struct process_list *processes);

/* NULL if they were, for some of the time. */
const char *side_exits__why_not_counted(const struct profile *profile,
					const struct process *process);

void window_totals__add(struct window_totals *totals, const struct event_exit_windows *event);
void window_totals__merge(struct window_totals *sum, const struct window_totals *totals);
/* Why these windows give no estimate, or NULL. `inexact` is the reason if there were none. */
const char *window_totals__why_unfair(const struct window_totals *totals, const char *inexact);

/* The CPU time that the windows cover or skip, without that of the probes. */
double side_exits__own_cpu_ns(const struct window_totals *totals);

/* How many exits a count stands for, among processes whose total is `total`. */
uint64_t side_exits__amount(const struct profile *profile, const struct exit_count *total,
			    const struct count *count);

/* The parts of a site's key. The line is an int64_t, and the others are names. */
enum {
	SITE_INSN,
	SITE_LABEL,
	SITE_PATH,
	SITE_LINE
};

/* These rank side exits by site, and by instruction (key: its name). */
struct tally side_exits__sites(const struct profile *profile, const struct process_list *processes);
struct tally side_exits__insns(const struct tally *sites);

#define SITE_CALLERS TALLY_KEY_PARTS

/* Ranks one site's exits by its nearest callers. Key: frames plus one, nearest first, then 0s. */
struct tally side_exits__callers(const struct profile *profile,
				 const struct process_list *processes,
				 const struct tally_row *site);
