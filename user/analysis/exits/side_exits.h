/* What the counts of side exits say, and how far they can be trusted. Every report asks here. */
#pragma once

#include "analysis/exits/exit_estimate.h"
#include "analysis/exits/site.h"
#include "profile/model.h"
#include "profile/tally.h"

struct exit_count {
	bool counted; /* if not, only `reason` is set */
	bool exact;
	bool estimated;	    /* if neither, there is no total */
	bool scaled;	    /* the sites and other returns are estimates, and not what was seen */
	bool ranks;	    /* they are, or else the probes saw all of some span of time */
	bool from_vm;	    /* the total is the VM's own, and says nothing of the sites */
	const char *reason; /* why they are not counted or not exact; else NULL */
	uint64_t by_kind[EXIT_KIND_COUNT];
	uint64_t seen;		      /* the side exits that the probes really saw */
	bool has_vm_counts;	      /* for some of the processes */
	bool is_bounded;	      /* so that there are intervals, even without a total */
	struct exit_sum sum;	      /* of the side exits */
	struct exit_doubt doubt;      /* about that */
	struct exit_doubt site_doubt; /* the VM's count does not say where the exits were */
	struct window_totals windows; /* under --exits auto */
	/* These are negative when they are not known. */
	double from_s;	 /* when counting began, if it did in just one process */
	double coverage; /* the share that was counted of their time, or under auto their CPU time
			  */
};

/* Processes without a JIT have no exits, so they take nothing from the others' exactness. */
struct exit_count side_exits__count(const struct profile *profile,
				    const struct process_list *processes);

static inline bool side_exits__has_total(const struct exit_count *count)
{
	return count->exact || count->estimated;
}

/* What the counts of the sites are shares of. */
static inline uint64_t side_exits__at_sites(const struct exit_count *count)
{
	return count->scaled ? count->by_kind[EXIT_KIND_SIDE] : count->seen;
}

/* "1,200 side exits, counted exactly.", or the bound, or why there is no count. Free it. */
char *side_exits__sentence(const struct exit_count *count);
/* What --exits auto cost, likewise; NULL under another mode. */
char *side_exits__probe_cost(const struct exit_count *count);

/* NULL if they were, for some of the time. */
const char *side_exits__why_not_counted(const struct profile *profile,
					const struct process *process);

struct sample_sums side_exits__sums(const struct process *process);
/* The most time that a process may have spent in the interpreter, going by its samples. */
double side_exits__interpreter_ns(const struct profile *profile, const struct process *process);

/*
 * The total as a figure whose range is of `margin` standard deviations. A count that is exact has
 * the range of events that come at random, and an interval of no width.
 */
struct figure side_exits__figure(const struct exit_count *count, double margin);
/* The same for a part of it. */
struct figure side_exits__part(const struct exit_count *count, struct exit_sum part, double margin);

/* What a process's estimates are multiplied by, to add up to its VM's own count. */
double side_exits__vm_factor(const struct profile *profile, const struct process *process);

/* How many exits a count stands for, with those that the probes did not see. */
uint64_t side_exits__estimate(const struct profile *profile, const struct count *count);

/* A count's site, with that estimate if the sites of `total` are scaled, else with what was seen.
 */
struct tally_row side_exits__site(const struct profile *profile, const struct exit_count *total,
				  const struct count *count);

/* These rank side exits by site, and by instruction (key: its name). */
struct tally side_exits__sites(const struct profile *profile, const struct process_list *processes);
struct tally side_exits__insns(const struct tally *sites);

/*
 * Returns how many of the sites a list of at most `limit` shows. Where they give no ranking, it
 * puts those in the order of their files and lines.
 */
size_t side_exits__order_shown(const struct profile *profile, const struct exit_count *total,
			       struct tally *sites, size_t limit);

#define SITE_CALLERS TALLY_KEY_PARTS

/* Ranks one site's exits by its nearest callers. Key: frames plus one, nearest first, then 0s. */
struct tally side_exits__callers(const struct profile *profile,
				 const struct process_list *processes,
				 const struct tally_row *site);
