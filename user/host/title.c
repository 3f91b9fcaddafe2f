#include "host/title.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "host/title_patterns.h"
#include "util/buffer.h"
#include "util/text.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define ALPHANUMERIC LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS

/* Of any other program, the first argument may as well be a password. */
static const char *const programs_with_subcommands[] = {
	"bundle",   "bundler", "delayed_job", "falcon", "fastlane", "foreman",	  "gem",
	"good_job", "hanami",  "jekyll",      "jobs",	"kamal",    "karafka",	  "passenger",
	"pumactl",  "puppet",  "rails",	      "rake",	"rbs",	    "solargraph", "spring",
	"steep",    "tapioca", "thin",	      "thor",	NULL,
};

/* From proc_long_options() in ruby.c: those that can have their value in the next word. */
static const char *const long_options_with_values[] = {
	"--backtrace-limit", "--crash-report",	    "--disable",	   "--dump",   "--enable",
	"--encoding",	     "--external-encoding", "--internal-encoding", "--parser", NULL,
};

struct title_parser {
	char *next; /* the words that are still to be read, each ending in NUL */
	const char *end;
	bool is_joined; /* they were split at spaces, so one argument can look like several */
	struct buffer kept;
};

/* As "/usr/bin/rake3.1" is "rake". */
static bool is_program(const char *path, const char *const *names)
{
	__cleanup(cleanup_free) char *name = xstrdup(basename(path));

	for (size_t length = strlen(name); length && strchr(DIGITS ".-", name[length - 1]);)
		name[--length] = '\0';
	return text__is_among(name, names);
}

static bool is_ruby(const char *path)
{
	return is_program(path, WORDS("ruby", "miniruby"));
}

/* Empty at the end. */
static const char *peek(const struct title_parser *parser)
{
	return parser->next < parser->end ? parser->next : "";
}

static const char *take(struct title_parser *parser)
{
	const char *word = peek(parser);

	if (parser->next < parser->end)
		parser->next += strlen(word) + 1;
	return word;
}

static void keep(struct title_parser *parser, const char *word, size_t length)
{
	if (length && parser->kept.length)
		buffer__add(&parser->kept, " ");
	buffer__append(&parser->kept, word, length);
}

/* All of a name or a path, none of an option, and the start of a pair, a URL or a list. */
static size_t name_length(const char *word)
{
	const char *at = strrchr(word, '@');
	bool has_login = at && (!strchr(at, '/') || memchr(word, ':', at - word));

	if (word[0] == '-')
		return 0;
	if (has_login || strpbrk(word, "=?\",{") || strstr(word, "://"))
		return strspn(word, ALPHANUMERIC "_./-");
	return strlen(word);
}

/* False unless it was kept whole. */
static bool keep_name(struct title_parser *parser, const char *word)
{
	size_t length = name_length(word);

	keep(parser, word, length);
	return length && !word[length];
}

/* Skips one of Ruby's options with its value, as proc_options() does. True if it was -e. */
static bool skip_ruby_option(struct title_parser *parser)
{
	const char *word = take(parser);

	if (word[1] == '-') {
		if (text__is_among(word, long_options_with_values))
			take(parser);
		return false;
	}
	for (const char *letter = word + 1; *letter && !strchr("Fix:", *letter); letter++) {
		if (*letter == 'K' && letter[1]) {
			letter++;
		} else if (strchr("CEIXer", *letter)) {
			if (!letter[1])
				take(parser);
			return *letter == 'e';
		}
	}
	return false;
}

static bool has_ruby_extension(const char *word)
{
	return strcmp(strrchr(word, '.') ?: "", ".rb") == 0;
}

/* Keeps and returns the script after Ruby's options, or returns NULL if there is no file. */
static const char *keep_script(struct title_parser *parser, bool is_surely_ruby)
{
	const char *first = peek(parser), *script;

	while (peek(parser)[0] == '-' && peek(parser)[1] && strcmp(peek(parser), "--") != 0) {
		if (skip_ruby_option(parser)) {
			keep(parser, "-e", strlen("-e"));
			return NULL;
		}
	}
	if (strcmp(peek(parser), "--") == 0)
		take(parser);
	script = peek(parser);
	/* It could be the value of an unknown option, or a part of a value with spaces. */
	if ((!is_surely_ruby || (parser->is_joined && script != first)) &&
	    !has_ruby_extension(script))
		return NULL;
	return keep_name(parser, script) ? take(parser) : NULL;
}

/* Keeps "db:migrate", and "import" of "import[arguments]". Returns the word if it was one. */
static const char *keep_subcommand(struct title_parser *parser)
{
	const char *word = peek(parser);
	size_t length = strspn(word, LOWER_CASE DIGITS "_:-");

	if (!strchr(LOWER_CASE, word[0]) || (word[length] && word[length] != '['))
		return NULL;
	keep(parser, word, length);
	parser->next += length;
	if (!word[length])
		take(parser);
	return word;
}

/* Bundler hands a word with spaces to the shell. */
static const char *keep_executed(struct title_parser *parser)
{
	const char *word;

	if (strcmp(peek(parser), "--keep-file-descriptors") == 0)
		take(parser);
	word = peek(parser);
	return !strpbrk(word, " \t\n") && !word[name_length(word)] && keep_name(parser, word)
		       ? take(parser)
		       : NULL;
}

/* Keeps what belongs to a program that has been kept. Returns the one that it runs, or NULL. */
static const char *keep_after(struct title_parser *parser, const char *program)
{
	const char *subcommand;

	if (is_ruby(program))
		return keep_script(parser, true);
	subcommand =
		is_program(program, programs_with_subcommands) ? keep_subcommand(parser) : NULL;
	if (subcommand && strcmp(subcommand, "exec") == 0 &&
	    is_program(program, WORDS("bundle", "bundler")))
		return keep_executed(parser);
	return NULL;
}

static bool has_run(const char *text, const char *run, size_t length)
{
	for (const char *at = text; (at = memmem(at, strlen(at), run, length)); at++)
		if ((at == text || !isalnum((unsigned char)at[-1])) &&
		    !isalnum((unsigned char)at[length]))
			return true;
	return false;
}

/* Whether they share a whole run of letters and digits. */
static bool repeats(const char *word, const char *arguments)
{
	for (size_t length; *word; word += length ?: 1) {
		length = strspn(word, ALPHANUMERIC);
		if (length && has_run(arguments, word, length))
			return true;
	}
	return false;
}

static bool is_argument(const char *word, const char *arguments)
{
	__cleanup(cleanup_free) char *all = xasprintf(" %s ", arguments);
	__cleanup(cleanup_free) char *one = xasprintf(" %s ", word);

	return strstr(all, one);
}

/* How much of a title's first word is no argument. Its start may well be in one, as in a path. */
static size_t own_length(const char *word, const char *arguments)
{
	size_t start = strspn(word, ALPHANUMERIC "_-");

	if (is_argument(word, arguments))
		return 0;
	return repeats(word + start, arguments) ? start : strlen(word);
}

/* Keeps "worker 3" after any name, and plain words too after one that ends in a colon. */
static void keep_description(struct title_parser *parser, const char *arguments)
{
	bool is_labelled = false;

	while (parser->next < parser->end) {
		const char *word = take(parser);

		is_labelled |= parser->kept.bytes[parser->kept.length - 1] == ':';
		if (*word && !title_patterns__is_role(word) &&
		    !(is_labelled && title_patterns__is_plain(word) && !repeats(word, arguments)))
			return;
		keep(parser, word, strlen(word));
	}
}

static char *rest_of(const struct title_parser *parser)
{
	size_t length = parser->next < parser->end ? parser->end - parser->next : 0;
	char *rest = xcalloc(length + 1, 1);

	for (size_t i = 0; i < length; i++)
		rest[i] = parser->next[i] ?: ' ';
	return rest;
}

/* What follows the NUL of a title that was set is left over from the arguments. */
static void split_at_spaces(struct title_parser *parser)
{
	parser->is_joined = true;
	parser->end = parser->next + strlen(parser->next);
	parser->next += strspn(parser->next, " ");
	for (char *space = parser->next; (space = strchr(space, ' '));)
		*space++ = '\0';
}

static void parse(struct title_parser *parser, char **arguments)
{
	bool has_several = parser->next + strlen(parser->next) < parser->end;
	const char *program;

	if (!has_several || (strchr(parser->next, ' ') && !is_ruby(parser->next)))
		split_at_spaces(parser);
	program = take(parser);
	if (!keep_name(parser, program))
		return;
	if (!parser->is_joined && !is_ruby(program)) {
		keep_script(parser, false);
	} else if (is_ruby(program) || strchr(program, '/') ||
		   is_program(program, programs_with_subcommands)) {
		while (program)
			program = keep_after(parser, program);
	} else {
		buffer__truncate(&parser->kept, own_length(program, *arguments ?: ""));
		if (parser->kept.length == strlen(program))
			keep_description(parser, *arguments ?: "");
		return;
	}
	*arguments = *arguments ?: rest_of(parser);
}

char *title__reduce(const char *bytes, size_t length, char **arguments)
{
	__cleanup(buffer__free) struct buffer words = { 0 };
	struct title_parser parser = { 0 };

	while (length && (bytes[length - 1] == '\0' || bytes[length - 1] == ' '))
		length--;
	buffer__append(&words, bytes, length);
	if (length && !title_patterns__keep_server(words.bytes, &parser.kept)) {
		parser.next = words.bytes;
		parser.end = words.bytes + length;
		parse(&parser, arguments);
	}
	return buffer__take(&parser.kept);
}

char *title__of_program(const char *word)
{
	size_t length = strcspn(word, " \t\n=:");

	if (!word[length] || access(word, F_OK) == 0)
		return xstrdup(word);
	return xasprintf("%.*s...", (int)length + 1, word);
}
