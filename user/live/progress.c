#include "live/progress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "live/terminal.h"
#include "profile/model.h"
#include "util/log.h"
#include "util/text.h"

static void hide(void *context)
{
	struct progress *progress = context;

	if (progress->shown && terminal__is_ours(STDERR_FILENO))
		fputs(ERASE_LINE, stderr);
	progress->shown = false;
	log__divert((struct log_sink){ 0 });
}

static void print_message(void *context, const char *line)
{
	hide(context);
	fputs(line, stderr);
}

static void describe(const struct progress *progress, struct buffer *line)
{
	const struct profile *profile = progress->profile;
	bool counted = false;
	uint64_t exits = 0;

	for (size_t i = 0; i < profile->process_count; i++) {
		const struct process *process = &profile->processes[i];

		exits += process->exits[EXIT_KIND_SIDE];
		counted |= process->counting.ever && process->jit[0];
	}
	buffer__printf(line, "%" PRIu64 " s", (uint64_t)(profile->duration_ns / NS_PER_S));
	if (progress->limit_ns)
		buffer__printf(line, " of %g", (double)progress->limit_ns / NS_PER_S);
	buffer__printf(line, ", %s, %s, %s",
		       words__count(profile->process_count - 1, "process", "processes").text,
		       words__count(profile->totals[COUNTED_SAMPLES], "sample", "samples").text,
		       counted || exits ? words__count(exits, "exit seen", "exits seen").text
					: "exits n/a");
}

static bool update(void *context)
{
	__cleanup(buffer__free) struct buffer line = { 0 };
	struct progress *progress = context;

	if (progress->profile->duration_ns == progress->shown_ns ||
	    !terminal__is_ours(STDERR_FILENO))
		return true;
	describe(progress, &line);
	/* A line that wrapped could not be erased. */
	fprintf(stderr, ERASE_LINE "%.*s", (int)terminal__size(STDERR_FILENO).width - 1,
		buffer__string(&line));
	progress->shown = true;
	progress->shown_ns = progress->profile->duration_ns;
	log__divert((struct log_sink){ print_message, progress });
	return true;
}

static bool is_drawable(void)
{
	struct stat out;

	return isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0 &&
	       (fstat(STDOUT_FILENO, &out) || !(S_ISFIFO(out.st_mode) || S_ISSOCK(out.st_mode)));
}

bool progress__can_show(void)
{
	return is_drawable() && terminal__is_ours(STDERR_FILENO);
}

struct live_view progress__view(struct progress *progress)
{
	if (!is_drawable())
		return (struct live_view){ 0 };
	return (struct live_view){ .update = update, .hide = hide, .context = progress };
}
