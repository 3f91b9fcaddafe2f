/*
 * Turns the walker's records into the recording's strings, frames and stacks. Each gets its event
 * only when a count first uses it, so nothing is recorded of a process that is not traced.
 */
#pragma once

#include "event/listener.h"
#include "records.h"

struct dictionary;

struct native_frame {
	const char *symbol;
	const char *file; /* NULL in the kernel */
};

/* Names a user or kernel address. The texts need only last until the next call. */
typedef struct native_frame native_namer(uint32_t process, uint64_t address, void *context);

struct dictionary *dictionary__new(const struct listeners *listeners);
void dictionary__free(struct dictionary *dictionary);

/* Without a namer, an address on a stack is an unreadable frame. */
void dictionary__set_namer(struct dictionary *dictionary, native_namer *name_native, void *context);

/* Call it when the namer may give another name for an address than it has given. */
void dictionary__forget_addresses(struct dictionary *dictionary);

/* How much more it may learn. What is there stays. It starts without bounds. */
struct dictionary_room {
	uint64_t stacks, frames;
	bool closed; /* to anything new */
};

void dictionary__set_room(struct dictionary *dictionary, struct dictionary_room room);

struct dictionary_drops {
	bool stacks, frames;
};

struct dictionary_drops dictionary__drops(const struct dictionary *dictionary);

/*
 * From the first of these calls to the second, what is added is also set aside. The second forgets
 * everything else, and starts the ids of a new recording.
 */
void dictionary__begin_renewal(struct dictionary *dictionary);
void dictionary__renew(struct dictionary *dictionary);
/* Between the two, sets aside a stack that will not be added again. */
void dictionary__keep_stack(struct dictionary *dictionary, uint64_t id);

/* A string that is never added makes the frames that use it unreadable. */
void dictionary__add_string(struct dictionary *dictionary, uint64_t id, const char *bytes,
			    size_t length, bool cut);
/* Takes a string, frame or stack record, and ignores any other. */
void dictionary__add_record(struct dictionary *dictionary, const void *record);

/* What was added under `id`, or empty text. It lives as long as the dictionary. */
struct text dictionary__text(const struct dictionary *dictionary, uint64_t id);

/* A stack's innermost frame, with empty texts if it is not known. They last as that does. */
struct dictionary_leaf {
	const char *label, *path;
	uint32_t node; /* 0 if there is no such frame */
};

struct dictionary_leaf dictionary__leaf(const struct dictionary *dictionary, uint64_t stack);
struct dictionary_leaf dictionary__caller(const struct dictionary *dictionary,
					  struct dictionary_leaf leaf);

/*
 * These give ids for events, and emit what has not been emitted. An unknown stack gives 0, or once
 * any has been dropped, the stack that says so.
 */
uint32_t dictionary__use_stack(struct dictionary *dictionary, uint64_t id);
/* The stack with the frames on top that say what it waits for. */
uint32_t dictionary__use_wait(struct dictionary *dictionary, uint64_t id, enum wait kind);
uint32_t dictionary__use_string(struct dictionary *dictionary, const char *text);
