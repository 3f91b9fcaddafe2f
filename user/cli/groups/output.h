/* The OUTPUT options that commands share, and the writing of the report that they ask for. */
#pragma once

#include "cli/option_values.h"
#include "report/report.h"

/* A zeroed struct holds the defaults. */
struct output {
	const struct report_format *format; /* NULL until it is given or resolved */
	const char *path;		    /* likewise; "-" is stdout */
	struct report_options options;
};

/* Fills a struct output. */
extern const struct option_group output_group;
/* Fills a bool. */
extern const struct option_group json_array_group;

/* As --format NAME does, with the same error. */
int output__set_format(struct output *output, const char *name, struct error *error);

/* The format that the file's name says, after a shell's `> FILE`. Otherwise NULL. */
const struct report_format *output__format_of_stdout(void);

/*
 * Fills in what is missing: the path as stdout, and the format from the file's name, or for stdout
 * else the summary. Then checks that the destination can be written, is not the file
 * `recording`, and is no terminal if the format is binary. A command with other defaults sets them
 * first.
 */
int output__resolve(struct output *output, const char *recording, struct error *error);

/* For a resolved output: refuses an option that its format lacks, and warns of an idle one. */
int output__check_options(const struct output *output, struct error *error);

/* Writes the report of a resolved output. A failure leaves an existing file as it was. */
int output__write(const struct output *output, const struct profile *profile, struct error *error);
