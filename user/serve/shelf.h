/* --dir: a file for each part of the run, with the oldest removed to keep within a size. */
#pragma once

#include "event/listener.h"
#include "util/error.h"

struct shelf;

/* Makes the folder if it is missing, and checks that it can be written. */
int shelf__open(struct shelf **opened, const char *folder, uint64_t most_bytes,
		struct error *error);
/* Accepts NULL. */
void shelf__close(struct shelf *shelf);

/* A part that cannot be written is cut short, with a warning, and the next is tried again. */
struct listener shelf__listener(struct shelf *shelf);

/* Accepts NULL. */
uint64_t shelf__unsaved(const struct shelf *shelf);
