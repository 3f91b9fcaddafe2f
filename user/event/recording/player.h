/* Plays one recording, or the merge of several, as many times as its reader needs. */
#pragma once

#include "event/listener.h"
#include "event/recording/merge/inputs.h"
#include "event/recording/status.h"

/* It starts zeroed. */
struct player {
	const char *path;
	FILE *stream;			/* NULL for a merge */
	struct recording_status status; /* of that stream, once it has been played */
	struct merge_inputs merged;
};

/* `host` is as for merge_inputs__read. `list` must outlive it. */
int player__open(struct player *player, const struct recording_list *list, const char *host,
		 struct error *error);
int player__play(struct player *player, const struct listeners *listeners, struct error *error);
/* It suits __cleanup(). */
void player__free(struct player *player);
