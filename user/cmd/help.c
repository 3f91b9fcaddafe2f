#include "cmd/help.h"

#include <string.h>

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

static void print_option(FILE *out, const struct option_spec *option)
{
	__cleanup(cleanup_free) char *choices = option__list_choices(option);
	__cleanup(cleanup_free) char *help =
		xasprintf("%s%s%s", option->help, *choices ? "\nOne of: " : "", choices);
	int column =
		option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");

	column += fprintf(out, "--%s", option->name);
	for (const char *const *alias = option->aliases; alias && *alias; alias++)
		column += fprintf(out, ", --%s", *alias);
	if (option->value)
		column += fprintf(out, " %s", option->value);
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
	fputs("Usage: rbloupe COMMAND [OPTIONS]\n\n"
	      "Shows where every Ruby process on this host spends its time, and where its JIT\n"
	      "falls back to the interpreter.\n\nCommands:\n",
	      out);
	for (size_t i = 0; command__at(i); i++)
		print_wrapped(out, command__at(i)->summary,
			      fprintf(out, "  %-10s ", command__at(i)->name));
	fputs("\nOptions:\n"
	      "  -h, --help     Show this help; after a command, show that command's\n"
	      "  -V, --version  Show the version\n\n"
	      "Exit status: 0 done, 1 failed, 2 wrong usage.\n",
	      out);
}

static int run_help(void *settings, const struct arguments *arguments, struct error *error)
{
	const struct command *command;

	(void)settings;
	if (arguments->operand_count == 0) {
		help__print_overview(stdout);
		return STATUS_DONE;
	}
	command = command__find(arguments->operands[0], error);
	if (!command)
		return ERROR_USAGE;
	help__print_command(stdout, command);
	return STATUS_DONE;
}

const struct command help_command = {
	.name = "help",
	.summary = "Show a command's options and examples",
	.usage = "[COMMAND]",
	.description = "Lists the commands, or shows the options and examples of one.",
	.max_operands = 1,
	.run = run_help,
};
