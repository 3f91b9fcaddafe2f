/*
 * The timers that take the samples. Each CPU has two, whose rates add up to the sampling rate. How
 * they divide it is drawn again at random times, so no period of a program can keep step with them.
 */
#pragma once

#include "util/common.h"

struct sample_clocks;

/* Has the BPF program `program` run `rate_hz` times a second on each CPU. A negative errno. */
int sample_clocks__start(struct sample_clocks **started, int program, unsigned int rate_hz);
/* Accepts NULL. */
void sample_clocks__stop(struct sample_clocks *clocks);

/* When the next update has work to do. */
uint64_t sample_clocks__due_ns(const struct sample_clocks *clocks);
/* Draws the rates again if that is due, and takes in the CPUs that have come online. */
void sample_clocks__update(struct sample_clocks *clocks);
