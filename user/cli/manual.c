#include "cli/manual.h"

#include <ctype.h>

#include "cli/help.h"

/* As a line of roff. A newline in the text starts a new one. */
static void print_text(FILE *out, const char *text)
{
	fputs("\\&", out);
	for (; *text; text++) {
		const char *escape = *text == '-'    ? "\\-"
				     : *text == '\\' ? "\\e"
				     : *text == '\'' ? "\\(aq"
				     : *text == '`'  ? "\\(ga"
				     : *text == '~'  ? "\\(ti"
				     : *text == '\n' ? "\n.br\n\\&"
						     : NULL;

		if (escape)
			fputs(escape, out);
		else
			fputc(*text, out);
	}
	fputc('\n', out);
}

static void print_bold(FILE *out, const char *text)
{
	fputs(".B\n", out);
	print_text(out, text);
}

static void print_head(FILE *out, const char *name, const char *summary)
{
	__cleanup(cleanup_free) char *line =
		xasprintf("%s - %c%s", name, tolower(summary[0]), summary + 1);

	fputs(".TH ", out);
	for (const char *at = name; *at; at++)
		fputc(toupper(*at), out);
	fputs(" 1 \"\" \"rbloupe " RBLOUPE_VERSION "\" \"rbloupe manual\"\n.ad l\n.nh\n.SH NAME\n",
	      out);
	print_text(out, line);
}

static void print_options(FILE *out, const struct command *command)
{
	fputs(".SH OPTIONS\n", out);
	for (const struct group_use *use = command->groups; use->group; use++) {
		if (!use->group->heading)
			continue;
		fprintf(out, ".SS %s\n", use->group->heading);
		for (const struct option_spec *option = use->group->options; option->name;
		     option++) {
			__cleanup(cleanup_free) char *forms = help__option_forms(option);
			__cleanup(cleanup_free) char *text =
				option->help ? help__option_text(option) : NULL;

			if (!text)
				continue;
			fputs(".TP\n", out);
			print_bold(out, forms);
			print_text(out, text);
		}
	}
}

static void print_command(FILE *out, const struct command *command)
{
	__cleanup(cleanup_free) char *name = xasprintf("rbloupe-%s", command->name);

	print_head(out, name, command->summary);
	fprintf(out, ".SH SYNOPSIS\n.B rbloupe %s\n", command->name);
	print_text(out, command->usage);
	fputs(".SH DESCRIPTION\n", out);
	print_text(out, command->description);
	if (command->groups)
		print_options(out, command);
	fputs(".SH EXAMPLES\n", out);
	for (const struct example *example = command->examples; example->line; example++) {
		fputs(".TP\n", out);
		print_bold(out, example->line);
		print_text(out, example->effect);
	}
	fputs(".SH SEE ALSO\n.BR rbloupe (1)\n", out);
}

void manual__print(FILE *out, const struct command *const *commands, const struct command *command)
{
	if (command) {
		print_command(out, command);
		return;
	}
	print_head(out, "rbloupe", "Trace Ruby processes and their JITs");
	fputs(".SH SYNOPSIS\n.B rbloupe\nCOMMAND [OPTIONS]\n.SH DESCRIPTION\n", out);
	print_text(out, HELP_PURPOSE);
	fputs(".SH COMMANDS\n", out);
	for (size_t i = 0; commands[i]; i++) {
		fprintf(out, ".TP\n.BR rbloupe\\-%s (1)\n", commands[i]->name);
		print_text(out, commands[i]->summary);
	}
	fputs(".SH EXIT STATUS\n", out);
	print_text(out, HELP_STATUSES);
}
