/* The events with which a merge opens and closes. */
#pragma once

#include "event/listener.h"
#include "event/recording/merge/plan.h"

/* The start event, and a notice for each thing that the plan leaves out. */
void merge_header__emit_start(const struct merge_plan *plan, const struct listeners *out);
/* Emits nothing unless every input is whole. */
void merge_header__emit_end(const struct merge_plan *plan, const struct listeners *out);
