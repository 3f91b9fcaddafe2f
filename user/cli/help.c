#include "cli/help.h"

#include <string.h>

#include "cli/completion.h"
#include "cli/manual.h"
#include "util/buffer.h"

#define WIDTH 80
#define HELP_COLUMN 28

/* Prints words from column `indent`, where the cursor is, and ends the line. */
static void print_wrapped(FILE *out, const char *text, int indent)
{
	int column = indent;

	while (*text) {
		int length = (int)strcspn(text, " \n");

		if (column > indent && column + 1 + length > WIDTH)
			column = fprintf(out, "\n%*s", indent, "") - 1;
		column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
		text += length;
		if (*text && *text++ == '\n')
			column = fprintf(out, "\n%*s", indent, "") - 1;
	}
	fputc('\n', out);
}

char *help__option_forms(const struct option_spec *option)
{
	struct buffer forms = { 0 };

	if (option->letter)
		buffer__printf(&forms, "-%c, ", option->letter);
	buffer__printf(&forms, "--%s", option->name);
	for (const char *const *alias = option->aliases; alias && *alias; alias++)
		buffer__printf(&forms, ", --%s", *alias);
	if (option->value)
		buffer__printf(&forms, " %s", option->value);
	return buffer__take(&forms);
}

char *help__option_text(const struct option_spec *option)
{
	__cleanup(cleanup_free) char *choices = option__list_choices(option);

	return xasprintf("%s%s%s", option->help, *choices ? "\nOne of: " : "", choices);
}

static void print_option(FILE *out, const struct option_spec *option)
{
	__cleanup(cleanup_free) char *forms = help__option_forms(option);
	__cleanup(cleanup_free) char *help = help__option_text(option);
	int column = fprintf(out, "%s%s", option->letter ? "  " : "      ", forms);

	if (column + 2 > HELP_COLUMN) {
		fputc('\n', out);
		column = 0;
	}
	fprintf(out, "%*s", HELP_COLUMN - column, "");
	print_wrapped(out, help, HELP_COLUMN);
}

static void print_group(FILE *out, const struct option_group *group)
{
	bool headed = false;

	for (const struct option_spec *option = group->options; option->name; option++) {
		if (!option->help)
			continue;
		if (!headed)
			fprintf(out, "\n%s:\n", group->heading);
		headed = true;
		print_option(out, option);
	}
}

void help__print_command(FILE *out, const struct command *command)
{
	print_wrapped(out, command->usage, fprintf(out, "Usage: rbloupe %s ", command->name));
	fputc('\n', out);
	print_wrapped(out, command->description, 0);
	for (const struct group_use *use = command->groups; use && use->group; use++)
		print_group(out, use->group);
	if (command->examples)
		fputs("\nExamples:\n", out);
	for (const struct example *example = command->examples; example && example->line;
	     example++) {
		fprintf(out, "  %s\n", example->line);
		print_wrapped(out, example->effect, fprintf(out, "      "));
	}
}

void help__print_overview(FILE *out)
{
	fputs("Usage: rbloupe COMMAND [OPTIONS]\n\n", out);
	print_wrapped(out, HELP_PURPOSE, 0);
	fputs("\nCommands:\n", out);
	for (size_t i = 0; command__at(i); i++)
		print_wrapped(out, command__at(i)->summary,
			      fprintf(out, "  %-10s ", command__at(i)->name));
	fputs("\nOptions:\n"
	      "  -h, --help     Show this help; after a command, show that command's\n"
	      "  -V, --version  Show the version\n\n",
	      out);
	print_wrapped(out, "Exit status: " HELP_STATUSES, 0);
}

struct help_settings {
	bool man, bash_completion, names;
};

static int run_help(void *context, const struct arguments *arguments, struct error *error)
{
	const struct help_settings *settings = context;
	const struct command *command = NULL;

	if (settings->man + settings->bash_completion + settings->names > 1)
		return error__set(error, ERROR_USAGE,
				  "give only one of --man, --bash-completion and --commands");
	if (arguments->operand_count && (settings->bash_completion || settings->names))
		return error__set(
			error, ERROR_USAGE,
			"--bash-completion and --commands cover every command, so name none");
	if (arguments->operand_count && !(command = command__find(arguments->operands[0], error)))
		return ERROR_USAGE;
	if (settings->names)
		for (size_t i = 0; command__at(i); i++)
			puts(command__at(i)->name);
	else if (settings->bash_completion)
		completion__print(stdout);
	else if (settings->man)
		manual__print(stdout, command);
	else if (command)
		help__print_command(stdout, command);
	else
		help__print_overview(stdout);
	return STATUS_DONE;
}

static const struct option_spec options[] = {
	{
		.name = "man",
		.help = "Print it as a man page",
		.parse = option__flag,
		.offset = offsetof(struct help_settings, man),
	},
	{
		.name = "bash-completion",
		.help = "Print a script that has bash complete commands, options and their values",
		.parse = option__flag,
		.offset = offsetof(struct help_settings, bash_completion),
	},
	{
		.name = "commands",
		.help = "Print only the names of the commands",
		.parse = option__flag,
		.offset = offsetof(struct help_settings, names),
	},
	{ 0 },
};

static const struct option_group group = { "Output", options };
static const struct group_use groups[] = { { &group, 0 }, { 0 } };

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
