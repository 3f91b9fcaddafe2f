/* What native time was, why code was interpreted, and what exits cost, in text and in JSON. */
#pragma once

#include <jansson.h>

#include "analysis/time/interpreted.h"
#include "analysis/time/native_time.h"
#include "report/table.h"

/* What people call each kind. */
extern const char *const native_kind_names[NATIVE_KIND_COUNT];

/* These write nothing where there is nothing to tell. */
void time_kinds__write_native(const struct process_list *processes, FILE *out);
void time_kinds__write_interpreted(const struct interpreted *interpreted, FILE *out);
/* The table of the methods that were most often in the interpreter. */
void time_kinds__write_methods(const struct profile *profile, const struct interpreted *interpreted,
			       size_t limit, FILE *out);

/* "after a side exit at opt_plus in Cart#total", for a row of its `methods`. Free it. */
char *time_kinds__reason(const struct profile *profile, const struct interpreted *interpreted,
			 const struct tally_row *row);
/* "1.2%", or "n/a". */
struct words time_kinds__cost(const struct exit_costs *costs, const struct tally_row *site);

/* Sets a process's `native_time` and `interpreted`. */
void time_kinds__put(json_t *object, const struct profile *profile, const struct process *process,
		     const struct interpreted *interpreted);
/* Sets a site's `cost_percent`. */
void time_kinds__put_cost(json_t *object, const struct exit_costs *costs,
			  const struct tally_row *site);
