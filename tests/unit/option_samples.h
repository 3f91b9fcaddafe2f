/* A table with every kind of option, for the unit test and the fuzz target. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "cli/option_values.h"

struct sample_settings {
	bool silent;
	const char *output;
	int64_t rate;
	struct integer_list pids;
	uint64_t duration_ns;
	double budget;
	int exits;
};

#define SAMPLE(option, short_name, parser, field, ...)                         \
	{                                                                      \
		.name = (option), .letter = (short_name), .parse = (parser),   \
		.offset = offsetof(struct sample_settings, field), __VA_ARGS__ \
	}

static const struct option_spec sample_options[] = {
	SAMPLE("silent", 's', option__flag, silent),
	SAMPLE("output", 'o', option__text, output, .value = "FILE", .aliases = WORDS("file")),
	SAMPLE("rate", 'r', option__integer, rate, .value = "HZ", .minimum = 1, .maximum = 1000),
	SAMPLE("pid", 'p', option__integers, pids, .value = "PID", .is_list = true,
	       .repetition = REPETITION_ADDS, .minimum = 1, .maximum = 99),
	SAMPLE("duration", 'd', option__duration, duration_ns, .value = "TIME"),
	SAMPLE("budget", 0, option__percent, budget, .value = "PERCENT"),
	SAMPLE("exits", 0, option__choice, exits, .value = "MODE",
	       .choices = WORDS("off", "all-of")),
	{ 0 },
};

/* The results point into it. */
struct sample_parse {
	char line[256];
	char *words[129];
	struct sample_settings settings;
	struct arguments arguments;
	struct error error;
};

/* Parses words that have spaces between them. */
static inline int parse_sample(struct sample_parse *parse, const char *line)
{
	static const struct option_group group = { "Samples", sample_options };
	static const struct group_use groups[] = { { &group, 0 }, { 0 } };
	size_t count = 0;
	char *rest;

	memset(parse, 0, sizeof(*parse));
	snprintf(parse->line, sizeof(parse->line), "%s", line);
	for (char *word = strtok_r(parse->line, " ", &rest); word;
	     word = strtok_r(NULL, " ", &rest))
		parse->words[count++] = word;
	return options__parse(groups, COMMAND_AFTER_DASHES, parse->words, &parse->settings,
			      &parse->arguments, &parse->error);
}
