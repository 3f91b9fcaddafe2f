/* Help text, made from the tables of commands and options. */
#pragma once

#include "cmd/command.h"

void help__print_overview(FILE *out);
void help__print_command(FILE *out, const struct command *command);
