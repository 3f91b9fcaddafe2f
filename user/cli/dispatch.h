/* Runs a command line: finds its command, parses its options, and calls the command. */
#pragma once

#include "cli/command.h"

/* `words` lacks the program's name. Both lists end in NULL. Returns as a command's `run` does. */
int dispatch__run(const struct command *const *commands, char **words, struct error *error);
