#include "trace/feature_table.h"

#include <stdlib.h>

#define AS_DECLARATION(name) extern const struct feature name##_feature;
#define AS_ROW(name) &name##_feature,

FEATURES(AS_DECLARATION)
static const struct feature *const table[] = { FEATURES(AS_ROW) };

void feature_table__configure(struct program_setup *setup, const struct tracer_options *options)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (table[i]->configure)
			table[i]->configure(setup, options);
}

void feature_table__describe_options(struct event_start *start,
				     const struct tracer_options *options)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (table[i]->describe_options)
			table[i]->describe_options(start, options);
}

int feature_table__open(struct trace *trace, struct error *error)
{
	struct open_feature *next = trace->features = xcalloc(ARRAY_SIZE(table) + 1, sizeof(*next));
	int status = 0;

	for (size_t i = 0; i < ARRAY_SIZE(table) && status == 0; i++) {
		void *state = table[i]->open(trace);

		if (!state)
			continue;
		*next++ = (struct open_feature){ table[i], state };
		status = table[i]->attach ? table[i]->attach(state, error) : 0;
	}
	return status;
}

void feature_table__close(struct trace *trace)
{
	CALL_FEATURES(trace, close);
	for (struct open_feature *each = trace->features; each->hooks; each++)
		free(each->state);
	free(trace->features);
}
