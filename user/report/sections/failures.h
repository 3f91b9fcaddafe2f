/* Crashes, and the failures that --diagnose kept, in the summary, JSON and `replay --verbose`. */
#pragma once

#include <jansson.h>

#include "profile/model.h"

/* "a stack walk", "the layout check" */
const char *failure_report__kind(enum failure_kind kind);

/* The sections of the summary. Each is left out if it would be empty. */
void failure_report__write(const struct profile *profile, FILE *out);
void failure_report__write_details(const struct profile *profile, FILE *out);

/* null if the process did not crash. */
json_t *failure_report__crash_json(const struct profile *profile, const struct process *process);
void failure_report__add_json(json_t *report, const struct profile *profile);
