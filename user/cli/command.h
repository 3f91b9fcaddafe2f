/* What a command is: its help, its options, and the function that runs it. */
#pragma once

#include "cli/option_values.h"

enum exit_status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_DIFFERENT = 3, /* a comparison or check found a difference */
};

struct example {
	const char *line;
	const char *effect;
};

struct command {
	const char *name;
	const char *summary;		/* one short line, for the list of commands */
	const char *usage;		/* what follows the name: "FILE [OUTPUT]" */
	const char *description;	/* help wraps it; a newline starts a new line */
	const struct group_use *groups; /* ends in { 0 }; NULL without options */
	const struct example *examples; /* ends in { 0 } */
	const char *const *actions;	/* the words that its first operand can be, or NULL */
	size_t max_operands;
	enum command_start start;

	/* The struct that the options fill starts as a copy of `defaults`, or zeroed. */
	size_t settings_size;
	const void *defaults;

	/* Returns an exit status, or sets `error` and returns a negative errno or ERROR_USAGE. */
	int (*run)(void *settings, const struct arguments *arguments, struct error *error);
};
