#include "cli/completion.h"

#include "util/embed.h"

EMBED(completion_script, "user/cli/completion.bash");

static void print_form(FILE *out, const struct command *command, const struct option_spec *option,
		       const char *dashes, const char *name)
{
	const char *choice;

	fprintf(out, "%s %s%s %s", command->name, dashes, name, option->value ?: "-");
	for (size_t i = 0; (choice = option__choice_at(option, i)); i++)
		fprintf(out, " %s", choice);
	fputc('\n', out);
}

static void print_option(FILE *out, const struct command *command, const struct option_spec *option)
{
	print_form(out, command, option, "--", option->name);
	for (const char *const *alias = option->aliases; alias && *alias; alias++)
		print_form(out, command, option, "--", *alias);
	if (option->letter)
		print_form(out, command, option, "-", (char[]){ option->letter, '\0' });
}

void completion__print(FILE *out, const struct command *const *commands)
{
	const struct command *command;

	fprintf(out, "%s\n_rbloupe_table() {\n\tcat <<'TABLE'\n", completion_script);
	for (size_t i = 0; (command = commands[i]); i++) {
		fprintf(out, "%s\n", command->name);
		for (const char *const *action = command->actions; action && *action; action++)
			fprintf(out, "%s %s\n", command->name, *action);
		for (const struct group_use *use = command->groups; use && use->group; use++)
			for (const struct option_spec *option = use->group->options; option->name;
			     option++)
				if (option->help)
					print_option(out, command, option);
	}
	fputs("TABLE\n}\n", out);
}
