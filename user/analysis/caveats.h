/* What a recording lacks: events that were lost, stacks that were cut, or a part of the run. */
#pragma once

#include "profile/model.h"
#include "util/text.h"

/* What was lost, cut or unreadable. The sentences are printable, and the caller frees them. */
struct sentences caveats__of(const struct profile *profile);

/*
 * Whether it has these processes from their start to their natural end. A run that --duration or a
 * signal has stopped says nothing of what all of it takes.
 */
bool caveats__is_whole_run(const struct profile *profile, const struct process_list *processes);
