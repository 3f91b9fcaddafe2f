/* Operand classes, causes, advice and dynamic dispatch, as the text reports and JSON show them. */
#pragma once

#include <jansson.h>

#include "analysis/exits/site_cause.h"
#include "analysis/jit/dispatches.h"

/* These take a row of side_exits__sites. */
void exit_causes__write(const struct exit_causes *causes, const struct tally_row *site, int indent,
			FILE *out);
/* Sets `operands`, `cause`, `causes` and `advice`. */
void exit_causes__put(const struct exit_causes *causes, const struct tally_row *site,
		      json_t *object);
/* Sets `operands`, `cause` and `advice`, in the words of the text reports. */
void exit_causes__put_words(const struct exit_causes *causes, const struct tally_row *site,
			    json_t *object);

/* "Circle (60%), Square (40%)", which the caller frees. */
char *dispatches__receivers(const struct profile *profile, const struct dispatch_site *site);
/* The section of the exits report. */
void dispatches__write(const struct profile *profile, const struct process_list *processes,
		       FILE *out);
/* The value of `dynamic_dispatch`. */
json_t *dispatches__json(const struct profile *profile, const struct process *process);
