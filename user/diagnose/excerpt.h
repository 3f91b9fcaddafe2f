/* The parts of a Ruby binary that its analysis reads, and that analysis run on them alone. */
#pragma once

#include "diagnose/evidence.h"

/* Analyses the file once more, which failed with `error`. NULL if it is too large to keep. */
struct evidence *excerpt__take(enum failure_kind kind, int fd, const char *path, const char *error);

/* As reproducer__run_recorded. What was not kept reads as zeros. */
int excerpt__analyse(const struct evidence *evidence, struct error *outcome);
