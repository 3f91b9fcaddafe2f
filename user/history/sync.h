/* Commits a history with the user's own git, so that its settings, hooks and credentials apply. */
#pragma once

#include "history/store.h"

/* `message` may be NULL. */
int history__sync(const struct store *store, const char *message, bool wants_push,
		  struct error *error);
