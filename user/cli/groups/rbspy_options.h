/* What rbspy's users type, where it differs from rbloupe's options. Help lists none of it. */
#pragma once

#include "cli/options.h"

struct output;

/* A zeroed struct holds the defaults. */
struct rbspy_options {
	bool on_cpu;
};

/* Fills a struct rbspy_options: --on-cpu, --nonblocking and --force-version. */
extern const struct option_group rbspy_group;

/* In rbspy's `record`, -o is the format and -f the file. Their values say which was meant. */
struct output_letters {
	const char *o, *f; /* NULL, or pointing into argv */
};

/* Fills a struct output_letters. It takes -o and -f over, so it goes before output_group. */
extern const struct option_group output_letters_group;

/* Adds them to what the long options said, or returns ERROR_USAGE with what to type. */
int output_letters__apply(const struct output_letters *letters, struct output *output,
			  struct error *error);
