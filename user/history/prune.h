/* Packs old exit reports into archives, or drops them. */
#pragma once

#include "history/store.h"

/* Takes the reports from before a date. If there is a dashboard, its links are mended. */
int history__prune(const struct store *store, history_date before, bool drop, struct error *error);
