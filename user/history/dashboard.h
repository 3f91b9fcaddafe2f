/* Writes the dashboard: one page that holds its own data, and the same data as JSON files. */
#pragma once

#include "history/store.h"

int history__write_dashboard(const struct store *store, struct error *error);
