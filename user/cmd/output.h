/* The OUTPUT options that commands share, and the writing of the report that they ask for. */
#pragma once

#include "cmd/options.h"
#include "report/report.h"

/* A zeroed struct holds the defaults. */
struct output {
	const struct report_format *format; /* NULL until it is given or resolved */
	const char *path;		    /* likewise; "-" is stdout */
	struct report_options options;
};

/* Fills a struct output. */
extern const struct option_group output_group;

/*
 * Fills in what is missing: the format from the path's extension, or the summary if there is no
 * path; the path as stdout. Then checks that the destination can be written, is not the file
 * `recording`, and is no terminal if the format is binary. A command with other defaults sets them
 * first.
 */
int output__resolve(struct output *output, const char *recording, struct error *error);

/* Writes the report of a resolved output. A failure leaves an existing file as it was. */
int output__write(const struct output *output, const struct profile *profile, struct error *error);
