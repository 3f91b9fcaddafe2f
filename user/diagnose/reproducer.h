/* Runs the stack walker or the layout check on a failure's inputs, and puts the result in words. */
#pragma once

#include "diagnose/evidence.h"

void reproducer__describe_walk(struct walk_failure failure, struct error *outcome);

/* On any memory. The inputs must be sound. */
void reproducer__run(const struct evidence *evidence, struct memory memory, struct error *outcome);

/*
 * On the evidence alone, of any kind, which is untrusted. Returns 0 with the result in `outcome`,
 * or a negative errno with the reason why it cannot be run.
 */
int reproducer__run_recorded(struct evidence *evidence, struct error *outcome);
