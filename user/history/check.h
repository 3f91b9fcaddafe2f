/* Says in words whether a series' newest entry is a regression. */
#pragma once

#include "analysis/regression.h"
#include "history/store.h"

/* Prints its verdict. Returns whether it is a regression. */
bool check__series(const struct series_id *id, const struct series *series,
		   const struct check_options *options, FILE *out);
