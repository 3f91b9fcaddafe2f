/* Which of a binary's two choices of sites costs one process less, found by trying the other. */
#pragma once

#include "ruby/code/exit_sites.h"
#include "trace/features/exits/window_plan.h"

/* A zeroed struct starts with the sites that only exits hit. */
struct site_chooser {
	enum site_choice choice;
	struct {
		double trapped_ns, exits; /* with the past fading */
	} costs[SITE_CHOICES];
	unsigned int windows_to_wait;
};

/* What the traps of a window that has closed took. */
struct window_traps {
	enum window_kind kind;
	double trapped_ns, exits;
};

/* Returns whether a trial should follow. `duty` is the share of the time that is in windows. */
bool site_chooser__learn(struct site_chooser *chooser, struct window_traps window, double duty);

enum site_choice site_chooser__for(const struct site_chooser *chooser, enum window_kind kind);
