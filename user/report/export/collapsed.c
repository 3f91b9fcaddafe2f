#include "report/export/collapsed.h"

#include <inttypes.h>

#include "report/stacks.h"
#include "util/buffer.h"

struct collapsed {
	struct stacks *stacks;
	struct buffer path; /* each frame with a semicolon after it */
	FILE *out;
};

static void enter(void *context, const struct tree_node *node)
{
	struct collapsed *collapsed = context;
	const char *text = stacks__label(collapsed->stacks, node->key).text;

	if (!text)
		return;
	buffer__add(&collapsed->path, text);
	if (node->self) {
		fwrite(collapsed->path.bytes, 1, collapsed->path.length, collapsed->out);
		fprintf(collapsed->out, " %" PRIu64 "\n", node->self);
	}
	buffer__add(&collapsed->path, ";");
}

static void leave(void *context, const struct tree_node *node)
{
	struct collapsed *collapsed = context;
	const char *text = stacks__label(collapsed->stacks, node->key).text;

	if (text)
		buffer__truncate(&collapsed->path, collapsed->path.length - strlen(text) - 1);
}

void collapsed__write(const struct profile *profile, const struct report_options *options,
		      FILE *out)
{
	struct collapsed collapsed = { .stacks = stacks__new(profile, options, true), .out = out };

	stacks__walk(collapsed.stacks, &(struct tree_visitor){ enter, leave, &collapsed });
	stacks__free(collapsed.stacks);
	buffer__free(&collapsed.path);
}
