#include "cli/dispatch.h"

#include <string.h>

#include "cli/help.h"

static int check_arguments(const struct command *command, const struct arguments *arguments,
			   struct error *error)
{
	if (arguments->command && !arguments->command[0])
		return error__set(error, ERROR_USAGE, "no command follows --");
	if (arguments->operand_count <= command->max_operands)
		return 0;
	error__set(error, ERROR_USAGE, "unexpected argument \"%s\"",
		   arguments->operands[command->max_operands]);
	if (command->takes_command)
		error__cure(error, "To run a command, put -- before it: rbloupe %s -- ruby app.rb",
			    command->name);
	return ERROR_USAGE;
}

static enum command_start command_start(const struct command *command)
{
	if (!command->takes_command)
		return COMMAND_NEVER;
	return command->max_operands ? COMMAND_AFTER_DASHES : COMMAND_AT_OPERAND;
}

static int run(const struct command *const *commands, const struct command *command, char **words,
	       struct error *error)
{
	static const struct group_use no_groups[] = { { 0 } };
	__cleanup(cleanup_free) void *settings = xcalloc(1, command->settings_size);
	struct arguments arguments;

	if (command->defaults)
		memcpy(settings, command->defaults, command->settings_size);
	if (options__parse(command->groups ? command->groups : no_groups, command_start(command),
			   words, settings, &arguments, error))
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
	command = command__find(commands,
				text__is_among(words[0], WORDS("--help", "-h")) ? "help" : words[0],
				error);
	if (!command)
		return ERROR_USAGE;
	result = run(commands, command, words + 1, error);
	if (result == ERROR_USAGE && !error->cure[0])
		error__cure(error, "See `rbloupe help %s`.", command->name);
	return result;
}
