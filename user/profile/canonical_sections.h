/* The sections of a canonical result, and what they are written with. */
#pragma once

#include "profile/canonical.h"
#include "profile/model.h"
#include "util/buffer.h"

struct canonical_writer {
	const struct profile *profile;
	struct canonical_section *section;
	struct interner keys; /* of the section's sums */
	size_t *sums;	      /* by key: its line */
	size_t sum_count, sum_capacity;
	/* Checksums of what each is, by its index. */
	uint32_t *frames, *stacks, *threads;
};

struct canonical_source {
	const char *name;
	void (*write)(struct canonical_writer *writer);
};

/*
 * Stored results outlive releases, so a section's lines never change. To cover more, add a
 * section: a recording is compared only in those that it has. Ends in { 0 }.
 */
extern const struct canonical_source canonical_sources[];

/* Adds a line. Keys may repeat. */
void canonical__say(struct canonical_writer *writer, const char *key, const char *format, ...)
	__printf(3, 4);

/*
 * Adds to the line with this key, which shows the sum of its amounts and a digest of how they are
 * shared among `details`, a checksum. An amount adds the same whether whole or in parts.
 */
void canonical__sum(struct canonical_writer *writer, const char *key, uint64_t amount,
		    uint32_t details);

uint32_t canonical__checksum(const char *format, ...) __printf(1, 2);

/* A result has the label that was recorded, whatever reports have come to call the frame. */
static inline const char *canonical__label(const struct profile *profile, const struct frame *frame)
{
	return profile__name(profile, frame->ruby_label ?: frame->label);
}
