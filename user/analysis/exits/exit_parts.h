/* Divides side exits by a key, such as their site, so that each part can have its interval. */
#pragma once

#include "analysis/exits/side_exits.h"

/* A zeroed struct is empty. */
struct exit_parts {
	struct exit_part {
		uint64_t key[TALLY_KEY_PARTS];
		struct exit_sum sum;
	} * items; /* in the order of their keys */
	size_t count, capacity;
};

/* Fills in a key, which comes zeroed. */
typedef void exit_key_maker(const struct count *count, const void *context, uint64_t *key);

struct exit_parts exit_parts__by(const struct profile *profile,
				 const struct process_list *processes, exit_key_maker *make_key,
				 const void *context);
/* With the keys of side_exits__sites. */
struct exit_parts exit_parts__by_site(const struct profile *profile,
				      const struct process_list *processes);
/* It suits __cleanup(). */
void exit_parts__free(struct exit_parts *parts);

/* Zeroed for a key at which no exit was seen. */
struct exit_sum exit_parts__at(const struct exit_parts *parts, const uint64_t *key);
/* The figure for a row that has the same key, with the row's count as its value. */
struct figure exit_parts__figure(const struct exit_parts *parts, const struct exit_count *all,
				 const struct tally_row *row);
