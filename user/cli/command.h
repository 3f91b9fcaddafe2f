/* What a command is, and the table of them. */
#pragma once

#include "cli/options.h"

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
	bool takes_command; /* "-- COMMAND..."; if it takes no operands, the dashes may be left out
			     */

	/* The struct that the options fill starts as a copy of `defaults`, or zeroed. */
	size_t settings_size;
	const void *defaults;

	/* Returns an exit status, or sets `error` and returns a negative errno or ERROR_USAGE. */
	int (*run)(void *settings, const struct arguments *arguments, struct error *error);
};

/* In the order that help lists them. X(name) is `const struct command name_command`. */
/* clang-format off */
#define COMMANDS(X)	\
	X(record)	\
	X(report)	\
	X(ps)		\
	X(top)		\
	X(snapshot)	\
	X(diff)		\
	X(replay)	\
	X(convert)	\
	X(history)	\
	X(doctor)	\
	X(serve)	\
	X(help)
/* clang-format on */

#define AS_COMMAND_DECLARATION(name) extern const struct command name##_command;
COMMANDS(AS_COMMAND_DECLARATION)

/* Command number `index`, or NULL after the last. */
const struct command *command__at(size_t index);

/* Returns NULL and sets a usage error if there is no such command. */
const struct command *command__find(const char *name, struct error *error);

/* Runs a command line that lacks the program's name and ends in NULL. Returns as `run` does. */
int command__dispatch(char **words, struct error *error);
