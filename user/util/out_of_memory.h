/*
 * The end of a process that has run out of memory. It cannot return to main, so whatever must not
 * be left as it is has a rescue for that time.
 */
#pragma once

#include "util/error.h"

/* The exit status of a child that has called out_of_memory__leave_to_parent(). */
#define STATUS_OUT_OF_MEMORY 12

/* Either function may be NULL, and is given up if it runs out of memory too. */
struct rescue {
	/* Puts things in order, before the message. */
	void (*save)(void *context);
	/* Does what may take long, after the message. */
	void (*finish)(void *context);
	void *context;

	struct rescue *next;
	int process; /* a fork does not run its parent's rescues */
};

/* For the main thread. The rescue stays the caller's. The one that was added last runs first. */
void rescue__add(struct rescue *rescue);
/* Accepts one that has not been added. It suits __cleanup(). */
void rescue__remove(struct rescue *rescue);

/* Call it first. Sets aside stack, which cannot grow without memory, and what the message needs. */
void out_of_memory__prepare(void);

/* Sets aside at least this much for the rescues. It is address space only, until they use it. */
void out_of_memory__set_aside(size_t bytes);

/* For a rescue: has the message say where the recording is. */
void out_of_memory__name_recording(const char *path);

/* In a child: from now on it ends with no message, and its parent tells by its status. */
void out_of_memory__leave_to_parent(void);

/* Says that memory ran out, and under which `ulimit`. Returns whether there is one. */
bool out_of_memory__describe(struct error *error);

/* Runs the rescues, prints the error, and exits with 1. */
__attribute__((noreturn)) void out_of_memory__exit(void);
