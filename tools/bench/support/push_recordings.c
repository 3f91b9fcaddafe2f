/* Pushes recordings as `serve` would have, and takes its options. For benchmarks and tests. */
#include "cli/dispatch.h"
#include "cli/groups/push_options.h"
#include "event/recording/reader.h"
#include "serve/push/pusher.h"
#include "util/log.h"

/* Prints the metrics at each line of stdin, and stops at its end. */
static int run(void *context, const struct arguments *arguments, struct error *error)
{
	struct push_options *options = context;
	struct pusher *pusher = NULL;
	int status = push_options__apply(options, arguments, error);

	if (status == 0 && push_plan__is_empty(&options->plan))
		return error__set(error, ERROR_USAGE, "give --otlp or --pyroscope");
	status = status ?: pusher__start(&pusher, &options->plan, error);
	for (size_t i = 0; status == 0 && i < arguments->operand_count; i++)
		status = recording__read(arguments->operands[i], ONLY(pusher__listener(pusher)),
					 &(struct recording_status){ 0 }, error);
	if (status)
		return status;
	while (getchar() == '\n') {
		__cleanup(buffer__free) struct buffer metrics = { 0 };

		pusher__write_metrics(pusher, &metrics);
		puts(metrics.bytes);
		fflush(stdout);
	}
	pusher__finish(pusher, PUSH_GRACE_NS);
	return 0;
}

static const struct command command = {
	.name = "push",
	.summary = "Push recordings",
	.usage = "RECORDING... [OPTIONS]",
	.description = "Each recording is one part.",
	.groups = (const struct group_use[]){ { &push_group, 0 }, { 0 } },
	.examples = (const struct example[]){ { 0 } },
	.max_operands = SIZE_MAX,
	.settings_size = sizeof(struct push_options),
	.defaults = &(struct push_options)PUSH_DEFAULTS,
	.run = run,
};

int main(int argc, char **argv)
{
	struct error error = { 0 };
	int status;

	(void)argc;
	argv[0] = "push";
	status = dispatch__run((const struct command *const[]){ &command, NULL }, argv, &error);
	if (status >= 0)
		return status;
	log__error(&error);
	return status == ERROR_USAGE ? STATUS_USAGE : STATUS_FAILED;
}
