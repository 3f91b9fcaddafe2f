/* rbloupe help: the commands and their options, as text, man pages or completion. */
#include "cli/help.h"
#include "cli/dispatch.h"

#include "cli/completion.h"
#include "cli/manual.h"

struct help_settings {
	bool man, bash_completion, names;
};

static int run_help(void *context, const struct arguments *arguments, struct error *error)
{
	const struct help_settings *settings = context;
	const struct command *const *commands = arguments->commands;
	const struct command *command = NULL;

	if (settings->man + settings->bash_completion + settings->names > 1)
		return error__set(error, ERROR_USAGE,
				  "give only one of --man, --bash-completion and --commands");
	if (arguments->operand_count && (settings->bash_completion || settings->names))
		return error__set(
			error, ERROR_USAGE,
			"--bash-completion and --commands cover every command, so name none");
	if (arguments->operand_count &&
	    !(command = dispatch__find(commands, arguments->operands[0], error)))
		return ERROR_USAGE;
	if (settings->names)
		for (size_t i = 0; commands[i]; i++)
			puts(commands[i]->name);
	else if (settings->bash_completion)
		completion__print(stdout, commands);
	else if (settings->man)
		manual__print(stdout, commands, command);
	else if (command)
		help__print_command(stdout, command);
	else
		help__print_overview(stdout, commands);
	return STATUS_DONE;
}

#define AT(field) offsetof(struct help_settings, field)

static const struct option_spec options[] = {
	FLAG("man", AT(man), "Print it as a man page"),
	FLAG("bash-completion", AT(bash_completion),
	     "Print a script that has bash complete commands, options and their values"),
	FLAG("commands", AT(names), "Print only the names of the commands"),
	{ 0 },
};

static const struct group_use groups[] = { OWN_GROUP("Output", options), { 0 } };

static const struct example examples[] = {
	{ "rbloupe help record --man | man -l -", "A man page, with nothing installed." },
	{ "source <(rbloupe help --bash-completion)", "Completion in this shell." },
	{ 0 },
};

const struct command help_command = {
	.name = "help",
	.summary = "Show a command's options and examples",
	.usage = "[COMMAND] [OPTIONS]",
	.description = "Lists the commands, or shows the options and examples of one.",
	.groups = groups,
	.examples = examples,
	.max_operands = 1,
	.settings_size = sizeof(struct help_settings),
	.run = run_help,
};
