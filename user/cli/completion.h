/* Bash completion, made from the tables of commands and options. */
#pragma once

#include "cli/command.h"

void completion__print(FILE *out, const struct command *const *commands);
