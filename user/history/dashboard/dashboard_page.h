/* The dashboard's page, with the metrics that it shows. data.js describes its data. */
#pragma once

#include "history/revisions.h"
#include "history/store.h"

/* `report` is the path of the entry's exit report in the store, or NULL. A new reference. */
json_t *dashboard_page__row(const struct dated_entry *entry, const char *report);
/* `json_path` is that of its JSON file in the store. It shares the rows. A new reference. */
json_t *dashboard_page__series(const struct series_id *id, const char *json_path, json_t *rows);

/* `series` is an array of those. */
int dashboard_page__write(const struct store *store, json_t *series, struct error *error);
