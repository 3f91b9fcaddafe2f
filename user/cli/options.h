/* Option tables, which drive both parsing and help. */
#pragma once

#include "util/error.h"
#include "util/text.h"

/* A negative result, beyond every errno, that makes the exit status 2. */
#define ERROR_USAGE (-4096)

struct command;
struct option_spec;

/* Stores `text`, which is empty for a flag, in `field`. An error need not name the option. */
typedef int option_parser(const struct option_spec *option, const char *text, void *field,
			  struct error *error);

/* What it means to give an option that has a value twice, with different ones. */
enum repetition {
	REPETITION_OVERRIDES, /* with a warning */
	REPETITION_ADDS,
	REPETITION_REFUSED, /* it picks things, so a second would silently drop the first's */
};

struct option_spec {
	const char *name; /* without the dashes */
	char letter;	  /* or 0 */
	bool only_letter; /* another option has the name, which this one uses only in errors */
	bool is_list;	  /* its value is items with commas between them, each parsed alone */
	enum repetition repetition;
	const char *const *aliases;
	const char *value; /* what help calls the value: "FILE"; NULL for a flag */
	const char *help;  /* NULL hides the option */
	option_parser *parse;
	size_t offset; /* of the field, in the group's struct */
	int64_t minimum, maximum;
	/* The values that it accepts: either a list, or a function that ends in NULL. */
	const char *const *choices;
	const char *(*choice_at)(size_t index);
};

/* Options that fill one struct. Commands can share a group. */
struct option_group {
	const char *heading;		   /* NULL if all its options are hidden */
	const struct option_spec *options; /* ends in { 0 } */
};

/* A group, and where its struct lies in a command's settings. */
struct group_use {
	const struct option_group *group;
	size_t offset;
};

/* A command's own options, whose offsets are in its settings. */
#define OWN_GROUP(heading, options)                                     \
	{                                                               \
		&(const struct option_group){ (heading), (options) }, 0 \
	}

/* More than any command has. */
#define MAX_GIVEN_OPTIONS 96

/* An option on the command line. In a list of NAME=VALUE, each name counts as an option. */
struct given_option {
	const struct option_spec *option;
	const void *field;
	const char *text;	   /* its first value */
	size_t length, key_length; /* of that, and of the "NAME=" that it starts with */
	bool is_overridden;	   /* by a later, different value */
};

/* What a command line holds beside the options' values. The words point into argv. */
struct arguments {
	struct given_option given[MAX_GIVEN_OPTIONS];
	size_t given_count;
	char **operands;
	size_t operand_count;
	char **command; /* the program to run and its arguments, ending in NULL; or NULL */
	const struct command *const *commands; /* all that there are, ending in NULL */
	bool help;			       /* -h or --help was given; the rest was not parsed */
};

/* Whether the option that fills this field of the settings was given, with whatever value. */
bool arguments__gave(const struct arguments *arguments, const void *field);

/* Warns of each option whose earlier value does not count. */
void arguments__warn_of_overrides(const struct arguments *arguments);

/* Turns an error about a value into a usage error about the option `name`, and returns that. */
int option__blame(const char *name, struct error *error);

/* Where the command to run starts. */
enum command_start {
	COMMAND_NEVER, /* there is none: the words after "--" are operands */
	COMMAND_AFTER_DASHES,
	COMMAND_AT_OPERAND, /* after "--", or at the first word that is no option */
};

/*
 * Parses `words`, which ends in NULL, into `settings`, and gathers the operands at its front.
 * `groups` ends in { 0 }.
 */
int options__parse(const struct group_use *groups, enum command_start start, char **words,
		   void *settings, struct arguments *arguments, struct error *error);
