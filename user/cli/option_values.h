/* The parsers of options' values, and the rows that tables of options are made of. */
#pragma once

#include "cli/options.h"

/* `at` is the offset of the field. Further members of the row may follow, by name. */
#define OPTION(name_, value_, parser, at, help_, ...)                                  \
	{                                                                              \
		.name = (name_), .value = (value_), .parse = (parser), .offset = (at), \
		.help = (help_), __VA_ARGS__                                           \
	}
#define FLAG(name_, at, help_, ...) OPTION(name_, NULL, option__flag, at, help_, __VA_ARGS__)

struct integer_list {
	int items[256];
	size_t count;
};

/* Each names the type of its field. */
option_parser option__flag;	/* bool */
option_parser option__ignored;	/* none: accepted for compatibility */
option_parser option__text;	/* const char *, not empty, pointing into argv */
option_parser option__integer;	/* int64_t, from `minimum` to `maximum` */
option_parser option__integers; /* struct integer_list, to which it adds one */
option_parser option__duration; /* uint64_t nanoseconds, above 0: 30, 30s, 0.5s, 500ms, 5m, 1h */
option_parser option__size;	/* uint64_t, from `minimum` to `maximum`: 4096, 64K, 1.5G, 2GiB */
option_parser option__percent;	/* double, from 0 to 100: 1.5 or 1.5% */
option_parser option__choice;	/* int or an enum: the index of the choice; _ may stand for - */

/* The option's choice number `index`, or NULL after the last. */
const char *option__choice_at(const struct option_spec *option, size_t index);

/* The option's choices with commas between them. The caller frees it. */
char *option__list_choices(const struct option_spec *option);
