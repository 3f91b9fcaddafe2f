#include "cli/help.h"

#include <string.h>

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
	fputs("\nExamples:\n", out);
	for (const struct example *example = command->examples; example->line; example++) {
		fprintf(out, "  %s\n", example->line);
		print_wrapped(out, example->effect, fprintf(out, "      "));
	}
}

void help__print_overview(FILE *out, const struct command *const *commands)
{
	fputs("Usage: rbloupe COMMAND [OPTIONS]\n\n", out);
	print_wrapped(out, HELP_PURPOSE, 0);
	fputs("\nCommands:\n", out);
	for (size_t i = 0; commands[i]; i++)
		print_wrapped(out, commands[i]->summary,
			      fprintf(out, "  %-10s ", commands[i]->name));
	fputs("\nOptions:\n"
	      "  -h, --help     Show this help; after a command, show that command's\n"
	      "  -V, --version  Show the version\n\n",
	      out);
	print_wrapped(out, "Exit status: " HELP_STATUSES, 0);
}
