/* rbloupe top: what every Ruby is doing now. */
#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/groups/sampling_options.h"
#include "cli/groups/target_options.h"
#include "live/live_run.h"
#include "live/terminal.h"
#include "util/buffer.h"
#include "util/files/output_file.h"
#include "util/log.h"

#define DEFAULT_WINDOW_SECONDS 5
#define PLAIN_WIDTH 200
#define MAX_HELD_BYTES 65536

struct top_settings {
	struct target_options target;
	struct sampling_options sampling;
	int64_t window, frames;
	int sort;
	bool plain, keep_root;
};

struct top {
	struct live_run run;
	struct recent *recent;
	struct top_state state;
	struct terminal terminal;
	uint64_t frames; /* 0 for no limit */
	uint64_t drawn;	 /* the clocks that there had been at the last frame */
	struct terminal_size size;
	bool stale; /* the screen needs drawing, even without a new clock */
	int write_error;
	/* Messages wait here while the screen is up. */
	struct buffer held;
	size_t dropped;
	char *last_message;
};

static bool wants_more(const struct top *top)
{
	return !top->frames || recent__span(top->recent).clocks < top->frames;
}

static bool print_frame(void *context)
{
	__cleanup(top_frame__free) struct top_frame frame = { 0 };
	struct top *top = context;

	if (recent__span(top->recent).clocks == top->drawn)
		return true;
	frame = top__frame(&top->state, top->recent, PLAIN_WIDTH, 0);
	if (top->drawn)
		putchar('\n');
	top->drawn = recent__span(top->recent).clocks;
	for (size_t i = 0; i < frame.count; i++)
		puts(frame.items[i].text);
	if (!fflush(stdout) && !ferror(stdout))
		return wants_more(top);
	top->write_error = errno ?: EIO;
	__fpurge(stdout);
	clearerr(stdout);
	return false;
}

static void hold_message(void *context, const char *line)
{
	struct top *top = context;

	if (top->held.length < MAX_HELD_BYTES)
		buffer__add(&top->held, line);
	else
		top->dropped++;
	top->stale = true;
	free(top->last_message);
	top->state.message = top->last_message = xstrndup(line, strcspn(line, "\n"));
}

static void hide_screen(void *context)
{
	struct top *top = context;

	terminal__hide(&top->terminal);
	log__divert((struct log_sink){ 0 });
	fputs(buffer__string(&top->held), stderr);
	if (top->dropped)
		log__warning("%zu more messages were not kept", top->dropped);
	buffer__free(&top->held);
	top->dropped = 0;
}

static bool update_screen(void *context)
{
	__cleanup(top_frame__free) struct top_frame frame = { 0 };
	struct terminal_size size = terminal__size(STDOUT_FILENO);
	struct top *top = context;
	struct tracer_status traced = tracer__status(top->run.tracer);

	top->stale |= !top->terminal.shown;
	if (!terminal__show(&top->terminal))
		return wants_more(top);
	if (isatty(STDERR_FILENO))
		log__divert((struct log_sink){ hold_message, top });
	/* The tracer keeps its warnings back until it has a Ruby to trace. */
	top->state.message =
		!traced.seen && traced.refusal ? traced.refusal->what : top->last_message;
	for (int key; (key = terminal__key()) >= 0; top->stale = true)
		if (!top_list__press(&top->state, top->recent, key)) {
			live_run__interrupt(&top->run);
			return false;
		}
	/* This is also called when a process ends, which may be thousands of times a second. */
	if (!top->stale && top->drawn == recent__span(top->recent).clocks &&
	    size.width == top->size.width && size.height == top->size.height)
		return true;
	top->stale = false;
	top->drawn = recent__span(top->recent).clocks;
	top->size = size;
	frame = top__frame(&top->state, top->recent, size.width, size.height);
	terminal__draw(&frame, size);
	return wants_more(top);
}

static int choose_view(struct top *top, bool plain, struct error *error)
{
	struct live_run *run = &top->run;

	if (plain || !terminal__can_draw()) {
		run->view = (struct live_view){ .update = print_frame, .context = top };
		return 0;
	}
	run->view = (struct live_view){ update_screen, hide_screen, top, .reads_keys = true };
	if (!run->options.command)
		return 0;
	run->command_output = tmpfile();
	if (!run->command_output || fcntl(fileno(run->command_output), F_SETFD, FD_CLOEXEC))
		return error__system(error, -errno, "cannot make a file for the command's output");
	return 0;
}

/* Reads by offset, since processes that the command left running may still be writing. */
static void print_command_output(void *output)
{
	char bytes[BUFSIZ];
	ssize_t length;

	for (off_t at = 0; (length = pread(fileno(output), bytes, sizeof(bytes), at)) > 0;
	     at += length)
		fwrite(bytes, 1, (size_t)length, stdout);
	fflush(stdout);
}

/* Finding no Ruby is an error only if the user named processes, or one was refused. */
static int check_end(const struct top *top, struct error *error)
{
	if (top->write_error && top->write_error != EPIPE)
		return error__system(error, -top->write_error, "cannot write to stdout");
	if (target__is_family(top->run.target) || tracer__status(top->run.tracer).refusal)
		return live_run__check_found(&top->run, error);
	return 0;
}

static int run_top(void *context, const struct arguments *arguments, struct error *error)
{
	const struct top_settings *settings = context;
	struct top top = { .run = { .options.command = arguments->command,
				    .options.keep_root = settings->keep_root },
			   .state.sort = settings->sort,
			   .frames = settings->frames };
	struct live_run *run = &top.run;
	__cleanup(rescue__remove) struct rescue rescue = { .finish = print_command_output };
	int status, command_status;

	status = target_options__request(&settings->target, arguments->command, &run->request,
					 error);
	status = status
			 ?: sampling_options__apply(&settings->sampling, arguments, &run->options,
						    error);
	status = status ?: output_file__check("-", error);
	status = status ?: choose_view(&top, settings->plain, error);
	if (status)
		return status;
	rescue.context = run->command_output;
	if (run->command_output)
		rescue__add(&rescue);
	top.recent = recent__new(settings->window);
	listeners__add(&run->listeners, recent__listener(top.recent));
	status = live_run__open(run, error);
	status = status ?: live_run__trace(run, error);
	/* A target that ended within a second has had no frame yet. */
	if (status == 0 && !run->view.reads_keys && !top.drawn && tracer__status(run->tracer).seen)
		print_frame(&top);
	status = status ?: check_end(&top, error);
	terminal__close(&top.terminal);
	command_status = live_run__close(run);
	rescue__remove(&rescue);
	if (run->command_output)
		print_command_output(run->command_output);
	cleanup_file(&run->command_output);
	recent__free(top.recent);
	free(top.last_message);
	return status ?: command_status;
}

#define AT(field) offsetof(struct top_settings, field)

static const struct option_spec view_options[] = {
	OPTION("sort", "COLUMN", option__choice, AT(sort),
	       "The order of the processes (default cpu)", .choices = top_sort_names),
	OPTION("window", "SECONDS", option__integer, AT(window),
	       "How far back the figures look (default 5)", .minimum = 1,
	       .maximum = MAX_RECENT_SECONDS),
	OPTION("frames", "COUNT", option__integer, AT(frames),
	       "Stop after this many frames, which come one a second", .letter = 'n', .minimum = 1,
	       .maximum = INT32_MAX),
	FLAG("plain", AT(plain), "Print plain frames on a terminal too"),
	FLAG("no-drop-root", AT(keep_root), "Under sudo, run the command as root"),
	{ 0 },
};

static const struct group_use groups[] = {
	{ &target_group, AT(target) },
	OWN_GROUP("View", view_options),
	{ &sampling_group, AT(sampling) },
	{ 0 },
};

static const struct example examples[] = {
	{ "sudo rbloupe top", "Every Ruby on the host, the busiest first." },
	{ "sudo rbloupe top --container web --sort exits --window 30",
	  "Which worker left its JIT most in the last half minute." },
	{ "sudo rbloupe top -n 10 > top.log", "Ten seconds of plain frames." },
	{ 0 },
};

const struct command top_command = {
	.name = "top",
	.summary = "Watch each Ruby's CPU, JIT, GC and side exits, live",
	.usage = "[TARGET] [OPTIONS] [[--] COMMAND...]",
	.description =
		"Shows every Ruby process with its CPU, its shares of time in JIT code and in GC, "
		"and its side exits a second: ~ marks an estimate, and >= a lower bound. Below "
		"them are the busiest requests and jobs. Enter opens a process's endpoints, hot "
		"methods and exit sites, s and r sort, and q quits. Away "
		"from a terminal it prints a plain frame every second. It writes no recording.",
	.groups = groups,
	.examples = examples,
	.start = COMMAND_AT_OPERAND,
	.settings_size = sizeof(struct top_settings),
	.defaults = &(struct top_settings){ .sampling = SAMPLING_DEFAULTS,
					    .window = DEFAULT_WINDOW_SECONDS },
	.run = run_top,
};
