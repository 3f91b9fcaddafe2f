/* Help text, made from the tables of commands and options. */
#pragma once

#include "cli/command.h"

#define HELP_PURPOSE                                                                            \
	"Shows where every Ruby process on this host spends its time, and where its JIT falls " \
	"back to the interpreter."
#define HELP_STATUSES "0 done, 1 failed, 2 wrong usage, 3 a comparison found a difference."

/* "-o, --output FILE", and what is said of it. The caller frees each. */
char *help__option_forms(const struct option_spec *option);
char *help__option_text(const struct option_spec *option);

void help__print_overview(FILE *out, const struct command *const *commands);
void help__print_command(FILE *out, const struct command *command);
