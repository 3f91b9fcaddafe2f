/* Runs the stack walker or the layout check on a failure's inputs, and puts the result in words. */
#pragma once

#include "diagnose/evidence.h"

#define NO_FAILURE "no failure"

void trial__describe_walk(struct walk_failure failure, struct error *outcome);

/* On any memory. The inputs must be sound. */
void trial__run(const struct evidence *evidence, struct memory memory, struct error *outcome);

/*
 * On the evidence alone, of any kind, which is untrusted. Returns 0 with the result in `outcome`,
 * or a negative errno with the reason why it cannot be run.
 */
int trial__repeat(struct evidence *evidence, struct error *outcome);
