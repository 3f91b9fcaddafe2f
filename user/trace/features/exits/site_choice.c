#include "trace/features/exits/site_choice.h"

#define LEAST_EXITS 16
#define FADING 0.9
#define WINDOWS_BETWEEN_TRIALS 16
/* With more of the time in windows than this, a trial is not worth its cost. */
#define ENOUGH_DUTY 0.05
#define CLEARLY_CHEAPER 0.8

enum site_choice site_chooser__for(const struct site_chooser *chooser, enum window_kind kind)
{
	return kind == WINDOW_TRIAL ? SITES_EMULATED : chooser->choice;
}

static double ns_per_exit(const struct site_chooser *chooser, enum site_choice choice)
{
	return chooser->costs[choice].trapped_ns / chooser->costs[choice].exits;
}

bool site_chooser__learn(struct site_chooser *chooser, struct window_traps window, double duty)
{
	enum site_choice used = site_chooser__for(chooser, window.kind);
	double past = window.kind == WINDOW_TRIAL ? 0 : FADING;

	chooser->costs[used].trapped_ns =
		past * chooser->costs[used].trapped_ns + window.trapped_ns;
	chooser->costs[used].exits = past * chooser->costs[used].exits + window.exits;
	if (used == SITES_EMULATED) {
		bool is_cheaper = chooser->costs[used].exits >= LEAST_EXITS &&
				  ns_per_exit(chooser, used) <
					  CLEARLY_CHEAPER * ns_per_exit(chooser, SITES_RARELY_HIT);

		chooser->choice = is_cheaper ? SITES_EMULATED : SITES_RARELY_HIT;
		return false;
	}
	chooser->windows_to_wait -= chooser->windows_to_wait > 0;
	if (chooser->windows_to_wait || duty > ENOUGH_DUTY || window.exits < LEAST_EXITS)
		return false;
	chooser->windows_to_wait = WINDOWS_BETWEEN_TRIALS;
	return true;
}
