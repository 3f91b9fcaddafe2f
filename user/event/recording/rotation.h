/* --dir: a file for each part of the run, with the oldest removed to keep within a size. */
#pragma once

#include "event/listener.h"
#include "util/error.h"

struct rotation;

/* Makes the folder if it is missing, and checks that it can be written. */
int rotation__open(struct rotation **opened, const char *folder, uint64_t most_bytes,
		   struct error *error);
/* Accepts NULL. */
void rotation__close(struct rotation *rotation);

/* A part that cannot be written is cut short, with a warning, and the next is tried again. */
struct listener rotation__listener(struct rotation *rotation);

/* Accepts NULL. */
uint64_t rotation__unsaved(const struct rotation *rotation);
