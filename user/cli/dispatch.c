#include "cli/dispatch.h"

#include <string.h>

#include "cli/help.h"
#include "util/suggest.h"

const struct command *dispatch__find(const struct command *const *commands, const char *name,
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

static int check_arguments(const struct command *command, const struct arguments *arguments,
			   struct error *error)
{
	if (arguments->command && !arguments->command[0])
		return error__set(error, ERROR_USAGE, "no command follows --");
	if (arguments->operand_count > command->max_operands)
		return error__set(error, ERROR_USAGE, "unexpected argument \"%s\"",
				  arguments->operands[command->max_operands]);
	return 0;
}

static int run(const struct command *const *commands, const struct command *command, char **words,
	       struct error *error)
{
	static const struct group_use no_groups[] = { { 0 } };
	__cleanup(cleanup_free) void *settings = xcalloc(1, command->settings_size);
	struct arguments arguments;

	if (command->defaults)
		memcpy(settings, command->defaults, command->settings_size);
	if (options__parse(command->groups ? command->groups : no_groups, command->start, words,
			   settings, &arguments, error))
		return ERROR_USAGE;
	if (arguments.help) {
		help__print_command(stdout, command);
		return STATUS_DONE;
	}
	if (check_arguments(command, &arguments, error))
		return ERROR_USAGE;
	arguments__warn_of_overrides(&arguments);
	arguments.commands = commands;
	return command->run(settings, &arguments, error);
}

int dispatch__run(const struct command *const *commands, char **words, struct error *error)
{
	const struct command *command;
	int result;

	if (!words[0]) {
		help__print_overview(stderr, commands);
		return STATUS_USAGE;
	}
	if (text__is_among(words[0], WORDS("--version", "-V"))) {
		puts("rbloupe " RBLOUPE_VERSION);
		return STATUS_DONE;
	}
	command = dispatch__find(
		commands, text__is_among(words[0], WORDS("--help", "-h")) ? "help" : words[0],
		error);
	if (!command)
		return ERROR_USAGE;
	result = run(commands, command, words + 1, error);
	if (result == ERROR_USAGE && !error->cure[0])
		error__cure(error, "See `rbloupe help %s`.", command->name);
	return result;
}
