#include "cli/options.h"

#include <string.h>

#include "util/log.h"
#include "util/suggest.h"

struct line_parser {
	const struct group_use *groups;
	void *settings;
	char **next;
	struct error *error;
	struct arguments *arguments;
};

struct option_match {
	const struct option_spec *option; /* NULL if there is none */
	void *field;
};

static bool has_name(const struct option_spec *option, const char *name)
{
	if (option->aliases && text__is_among(name, option->aliases))
		return true;
	return !option->only_letter && strcmp(option->name, name) == 0;
}

/* Finds an option by `name`, or by `letter` if that is NULL. */
static struct option_match find(const struct line_parser *parser, const char *name, char letter)
{
	for (const struct group_use *use = parser->groups; use->group; use++) {
		for (const struct option_spec *option = use->group->options; option->name;
		     option++) {
			if (name ? has_name(option, name) : option->letter == letter)
				return (struct option_match){ option, (char *)parser->settings +
									      use->offset +
									      option->offset };
		}
	}
	return (struct option_match){ 0 };
}

static int refuse_unknown(const struct line_parser *parser, const char *dashes, const char *name)
{
	struct suggestion suggestion = { .typed = name };

	for (const struct group_use *use = parser->groups; use->group; use++) {
		for (const struct option_spec *option = use->group->options; option->name; option++)
			suggestion__offer(&suggestion, option->name);
	}
	suggestion__offer(&suggestion, "help");
	error__set(parser->error, ERROR_USAGE, "unknown option %s%s", dashes, name);
	if (suggestion.nearest)
		error__cure(parser->error, "Did you mean --%s?", suggestion.nearest);
	return ERROR_USAGE;
}

int option__blame(const char *name, struct error *error)
{
	struct error cause = *error;

	error__set(error, ERROR_USAGE, "--%s: %s", name, cause.what);
	return error__cure(error, "%s", cause.cure);
}

bool arguments__gave(const struct arguments *arguments, const void *field)
{
	for (size_t i = 0; i < arguments->given_count; i++)
		if (arguments->given[i].field == field)
			return true;
	return false;
}

void arguments__warn_of_overrides(const struct arguments *arguments)
{
	for (size_t i = 0; i < arguments->given_count; i++) {
		const struct given_option *given = &arguments->given[i];

		if (given->is_overridden)
			log__warning("--%s%s%.*s is given more than once, and only the last counts",
				     given->option->name, given->key_length ? " " : "",
				     (int)given->key_length, given->text);
	}
}

static int note_given(struct line_parser *parser, struct given_option now)
{
	struct arguments *arguments = parser->arguments;
	const struct option_spec *option = now.option;

	for (size_t i = 0; i < arguments->given_count; i++) {
		struct given_option *before = &arguments->given[i];

		if (before->option != option ||
		    strncmp(before->text, now.text, now.key_length) != 0)
			continue;
		if ((option->repetition == REPETITION_ADDS && !now.key_length) ||
		    (before->length == now.length &&
		     memcmp(before->text, now.text, now.length) == 0))
			return 0;
		if (option->repetition == REPETITION_REFUSED)
			return error__set(parser->error, ERROR_USAGE, "--%s can be given only once",
					  option->name);
		before->is_overridden = true;
		return 0;
	}
	if (arguments->given_count == MAX_GIVEN_OPTIONS)
		return error__set(parser->error, ERROR_USAGE, "there are too many options");
	arguments->given[arguments->given_count++] = now;
	return 0;
}

/* The value, or one item of a list, is the first `length` bytes of `text`. */
static int store(struct line_parser *parser, struct option_match match, const char *text,
		 size_t length)
{
	const struct option_spec *option = match.option;
	__cleanup(cleanup_free) char *item = option->is_list ? xstrndup(text, length) : NULL;
	const char *equals = item ? strchr(item, '=') : NULL;

	if (note_given(parser, (struct given_option){ option, match.field, text, length,
						      equals ? equals + 1 - item : 0, false }))
		return ERROR_USAGE;
	if (option->parse(option, item ?: text, match.field, parser->error))
		return option__blame(option->name, parser->error);
	return 0;
}

/* `value` is the one that was joined to the option, if any. */
static int apply(struct line_parser *parser, struct option_match match, const char *value)
{
	const struct option_spec *option = match.option;

	if (!option->value && value)
		return error__set(parser->error, ERROR_USAGE, "--%s takes no value", option->name);
	if (option->value && !value) {
		/* `-o --silent` is a forgotten value far more often than a file's name. */
		if (!*parser->next || strncmp(*parser->next, "--", 2) == 0)
			return error__set(parser->error, ERROR_USAGE, "--%s needs a value: --%s %s",
					  option->name, option->name, option->value);
		value = *parser->next++;
	}
	if (!value)
		return store(parser, match, "", 0);
	for (const char *item = value;; item++) {
		size_t length = strcspn(item, option->is_list ? "," : "");
		int result = store(parser, match, item, length);

		item += length;
		if (result || !*item)
			return result;
	}
}

static int parse_long(struct line_parser *parser, const char *word)
{
	const char *equals = strchrnul(word, '=');
	__cleanup(cleanup_free) char *name = xstrndup(word, (size_t)(equals - word));
	struct option_match match = find(parser, name, 0);

	if (!match.option)
		return refuse_unknown(parser, "--", name);
	return apply(parser, match, *equals ? equals + 1 : NULL);
}

static int parse_letters(struct line_parser *parser, const char *word)
{
	/* `-output` would otherwise write to a file named "utput". */
	if (find(parser, word, 0).option)
		return refuse_unknown(parser, "-", word);
	for (const char *letter = word; *letter; letter++) {
		struct option_match match = find(parser, NULL, *letter);
		int result;

		if (!match.option)
			return refuse_unknown(parser, "-", word);
		if (match.option->value)
			return apply(parser, match,
				     letter[1] ? letter + 1 + (letter[1] == '=') : NULL);
		result = apply(parser, match, NULL);
		if (result)
			return result;
	}
	return 0;
}

static bool could_be_option(const struct line_parser *parser, const char *word)
{
	__cleanup(cleanup_free) char *name = NULL;

	if (word[0] != '-' || !word[1])
		return false;
	if (word[1] != '-')
		return word[1] == 'h' || find(parser, NULL, word[1]).option;
	name = xstrndup(word + 2, strcspn(word + 2, "="));
	return !name[0] || strcmp(name, "help") == 0 || find(parser, name, 0).option;
}

/* In `ruby app.rb -o out.txt`, a wrong guess at whose option that is would overwrite a file. */
static int check_bare_command(const struct line_parser *parser, char **command)
{
	if (command[0][0] && !command[0][strspn(command[0], "0123456789")]) {
		error__set(parser->error, ERROR_USAGE, "unexpected argument \"%s\"", command[0]);
		return error__cure(parser->error, "For a process, type --pid %s.", command[0]);
	}
	for (char **word = command + 1; *word; word++) {
		if (!could_be_option(parser, *word))
			continue;
		error__set(parser->error, ERROR_USAGE,
			   "cannot tell whether %.*s is for rbloupe or for the command",
			   (*word)[1] == '-' ? (int)strcspn(*word, "=") : 2, *word);
		return error__cure(parser->error,
				   "Put rbloupe's options first, then --, then the command "
				   "with its own: --rate 50 -- ruby -w app.rb");
	}
	return 0;
}

int options__parse(const struct group_use *groups, enum command_start start, char **words,
		   void *settings, struct arguments *arguments, struct error *error)
{
	struct line_parser parser = { .groups = groups,
				      .settings = settings,
				      .next = words,
				      .error = error,
				      .arguments = arguments };
	bool options_ended = false;
	int result = 0;

	*arguments = (struct arguments){ .operands = words };
	while (result == 0 && *parser.next && !arguments->help && !arguments->command) {
		char *word = *parser.next++;
		bool is_operand = options_ended || word[0] != '-' || !word[1];

		if (is_operand && start == COMMAND_AT_OPERAND) {
			arguments->command = parser.next - 1;
			return check_bare_command(&parser, arguments->command);
		}
		if (is_operand)
			words[arguments->operand_count++] = word;
		else if (strcmp(word, "--") == 0 && start != COMMAND_NEVER)
			arguments->command = parser.next;
		else if (strcmp(word, "--") == 0)
			options_ended = true;
		else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
			arguments->help = true;
		else if (word[1] == '-')
			result = parse_long(&parser, word + 2);
		else
			result = parse_letters(&parser, word + 1);
	}
	return result;
}
