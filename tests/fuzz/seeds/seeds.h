/* What the makers of seeds share. Each cuts a few kilobytes out of one real Ruby. */
#pragma once

#include "ruby/elf/image.h"
#include "util/buffer.h"

/* Each program defines this, and main.c calls it for each Ruby. */
void make_seeds(const struct image *ruby);

/* Writes a seed, under the name of the current Ruby and this one. */
void save_seed(const char *name, const struct buffer *seed);
