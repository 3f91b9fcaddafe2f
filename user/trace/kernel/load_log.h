/* Keeps what libbpf and the verifier say while programs load, and prints it under --verbose. */
#pragma once

#include "util/common.h"

/* Each is empty if nothing of its kind was said. */
struct load_log {
	char warning[200];   /* libbpf's first */
	char program[64];    /* the one that the verifier refused */
	char objection[360]; /* the verifier's last lines, joined into one */
};

/* Forgets what was said before. libbpf has one printer for a process, so there is one log. */
void load_log__start(void);
const struct load_log *load_log__get(void);
