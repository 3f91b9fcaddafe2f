/* Man pages, made from the tables of commands and options. */
#pragma once

#include "cli/command.h"

/* rbloupe(1) if `command` is NULL, and else rbloupe-COMMAND(1). */
void manual__print(FILE *out, const struct command *const *commands, const struct command *command);
