#include "cli/command.h"

#include <string.h>

#include "util/suggest.h"

const struct command *command__find(const struct command *const *commands, const char *name,
				    struct error *error)
{
	struct suggestion suggestion = { .typed = name };

	for (const struct command *const *command = commands; *command; command++) {
		if (strcmp((*command)->name, name) == 0)
			return *command;
		suggestion__offer(&suggestion, (*command)->name);
	}
	suggestion__offer(&suggestion, "--help");
	suggestion__offer(&suggestion, "--version");
	error__set(error, ERROR_USAGE, "unknown command \"%s\"", name);
	if (strcmp(name, "inspect") == 0) /* rbspy's */
		error__cure(error, "`rbloupe doctor --pid PID` says what can be read in a Ruby.");
	else if (suggestion.nearest)
		error__cure(error, "Did you mean `rbloupe %s`?", suggestion.nearest);
	else
		error__cure(error, "`rbloupe --help` lists the commands.");
	return NULL;
}
