/* Runs a command line: finds its command, parses its options, and calls the command. */
#pragma once

#include "cli/command.h"

/* `words` lacks the program's name. Both lists end in NULL. Returns as a command's `run` does. */
int dispatch__run(const struct command *const *commands, char **words, struct error *error);

/* `commands` ends in NULL. Returns NULL and sets a usage error if there is no such command. */
const struct command *dispatch__find(const struct command *const *commands, const char *name,
				     struct error *error);
