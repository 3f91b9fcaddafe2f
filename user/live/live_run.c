#include "live/live_run.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "host/restrictions.h"
#include "host/title.h"
#include "util/buffer.h"
#include "util/clock.h"
#include "util/files/descriptors.h"
#include "util/log.h"

/* A process this young may be a shim that is about to execute Ruby. */
#define SHIM_GRACE_NS (5 * NS_PER_S)
/* After a signal, how long the command has to end, so that its last counters are caught. */
#define COMMAND_GRACE_NS (2 * NS_PER_S)
/* A process's end is sent a moment before its pid is seen to be gone. */
#define END_POLL_NS (10 * NS_PER_MS)
#define END_POLLS 10
/* Nothing is sent when a descendant that is no Ruby ends. */
#define DESCENDANT_POLL_NS (100 * NS_PER_MS)

/* The command has been forked by now, so it inherits none of this. */
static int catch_signals(struct live_run *run, struct error *error)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGTSTP };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		struct sigaction inherited;

		/* Under nohup, a hang-up stays ignored. */
		sigaction(caught[i], NULL, &inherited);
		if (caught[i] != SIGHUP || inherited.sa_handler != SIG_IGN)
			sigaddset(&set, caught[i]);
	}
	if (run->view.reads_keys) {
		sigaddset(&set, SIGWINCH);
		sigaddset(&set, SIGCONT);
		sigaddset(&set, SIGQUIT);
	}
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	run->signals = signalfd(-1, &set, SFD_CLOEXEC);
	return run->signals < 0 ? error__system(error, -errno, "cannot catch signals") : 0;
}

/* Keys are edge-triggered: in the background they stay unread, and must not wake it for ever. */
static int gather_wakers(struct live_run *run, struct error *error)
{
	struct epoll_event signal = { .events = EPOLLIN, .data.fd = run->signals };
	struct epoll_event key = { .events = EPOLLIN | EPOLLET, .data.fd = STDIN_FILENO };
	struct epoll_event room = { .events = EPOLLOUT | EPOLLET, .data.fd = run->view.outlet };

	run->wakers = epoll_create1(EPOLL_CLOEXEC);
	if (run->wakers < 0 || epoll_ctl(run->wakers, EPOLL_CTL_ADD, run->signals, &signal) ||
	    (run->view.reads_keys && epoll_ctl(run->wakers, EPOLL_CTL_ADD, STDIN_FILENO, &key)) ||
	    (run->view.outlet && epoll_ctl(run->wakers, EPOLL_CTL_ADD, run->view.outlet, &room)))
		return error__system(error, -errno, "cannot wait for signals and keys");
	return 0;
}

/* Only the program's name: its arguments may be secret. */
static char *describe(const struct live_run *run)
{
	char *const *command = run->options.command;
	__cleanup(cleanup_free) char *program = command ? title__of_program(command[0]) : NULL;

	return program ? xasprintf("command %s", program) : xstrdup(target__describe(run->target));
}

static bool has_given_up(const struct live_run *run)
{
	struct tracer_status traced = tracer__status(run->tracer);

	if (traced.seen || run->options.command || !target__is_family(run->target))
		return false;
	return traced.refusal ||
	       (!run->options.subprocesses && target__age_ns(run->target) > SHIM_GRACE_NS);
}

int live_run__check_found(const struct live_run *run, struct error *error)
{
	struct tracer_status traced = tracer__status(run->tracer);

	if (traced.seen)
		return 0;
	if (traced.refusal) {
		*error = *traced.refusal;
	} else if (run->options.command) {
		error__set(error, -ESRCH, "%s started no Ruby process", run->options.command[0]);
		error__cure(error, "Give a command that runs Ruby itself, not through a server.");
	} else if (target__is_family(run->target)) {
		error__set(error, -ESRCH, "%s is not a Ruby process, and has none below it",
			   run->description);
		error__cure(error,
			    "`rbloupe ps` lists the Ruby processes. To wait for one to start "
			    "below it, add --subprocesses.");
	} else {
		error__set(error, -ESRCH, "no Ruby process ran during the recording");
		error__cure(error,
			    "`rbloupe ps` lists the Ruby processes. To start one, use `rbloupe "
			    "record -- ruby app.rb`.");
	}
	return -ESRCH;
}

static void hide_view(const struct live_run *run)
{
	if (run->view.hide)
		run->view.hide(run->view.context);
}

void live_run__interrupt(struct live_run *run)
{
	if (!child__reap(&run->child))
		kill(run->child.pid, SIGINT);
}

/* Waits for a signal. If it asks rbloupe to stop, passes it on to the command and returns true. */
static bool take_signal(struct live_run *run)
{
	struct signalfd_siginfo signal;

	if (read(run->signals, &signal, sizeof(signal)) != sizeof(signal) ||
	    signal.ssi_signo == SIGCHLD || signal.ssi_signo == SIGWINCH)
		return false;
	/* While it was stopped, a shell may have changed the screen and the terminal's modes. */
	if (signal.ssi_signo == SIGCONT) {
		hide_view(run);
		return false;
	}
	if (signal.ssi_signo == SIGTSTP) {
		if (run->tracer)
			tracer__suspend(run->tracer);
		hide_view(run);
		raise(SIGSTOP);
		return false;
	}
	/* The terminal has sent its own to the whole group. */
	if (!child__reap(&run->child) && signal.ssi_code != SI_KERNEL)
		kill(run->child.pid, (int)signal.ssi_signo);
	return true;
}

static bool has_signal(const struct live_run *run)
{
	struct epoll_event ready[2];
	int count = epoll_wait(run->wakers, ready, ARRAY_SIZE(ready), 0);

	for (int i = 0; i < count; i++)
		if (ready[i].data.fd == run->signals)
			return true;
	return false;
}

static void say_started(const struct live_run *run)
{
	size_t found = tracer__status(run->tracer).alive;
	__cleanup(buffer__free) struct buffer line = { 0 };

	buffer__printf(&line, "%s %s at %u Hz", run->writer ? "Recording" : "Watching",
		       run->description, run->options.rate_hz);
	if (run->options.limit_ns)
		buffer__printf(&line, " for %g s", (double)run->options.limit_ns / NS_PER_S);
	if (found)
		buffer__printf(&line, ": %zu Ruby process%s now", found, found == 1 ? "" : "es");
	else if (!run->options.command)
		buffer__add(&line, ": no Ruby is running yet");
	log__always("%s. Ctrl-C stops.", buffer__string(&line));
}

static bool is_over(struct live_run *run, bool *said_lingering)
{
	struct tracer_status traced = tracer__status(run->tracer);
	bool command_ended = run->options.command && child__reap(&run->child);
	bool lingering = command_ended && (traced.alive || tracer__has_family(run->tracer));

	if (lingering && !*said_lingering)
		log__info("The command has ended. Following what it left running; Ctrl-C stops.");
	*said_lingering |= lingering;
	if (run->options.command)
		return command_ended && !lingering;
	return !traced.alive && (target__is_gone(run->target) || has_given_up(run));
}

static int save(struct live_run *run, struct error *error)
{
	struct tracer_status traced = tracer__status(run->tracer);

	if (!run->writer)
		return 0;
	recording_writer__hold(run->writer, run->replaces_file && !traced.seen && !traced.failures);
	return recording_writer__flush(run->writer, error);
}

static int follow(struct live_run *run, struct error *error)
{
	uint64_t deadline =
		run->options.limit_ns ? clock__now() + run->options.limit_ns : UINT64_MAX;
	bool stopping = false, said_lingering = false;
	int status = 0, end_polls = 0;

	/* The view comes first, since it is where a message about a command that has ended goes. */
	while (status == 0 && clock__now() < deadline &&
	       (!run->view.update || run->view.update(run->view.context)) &&
	       !is_over(run, &said_lingering)) {
		size_t alive = tracer__status(run->tracer).alive;
		uint64_t until = end_polls-- > 0 ? clock__now() + END_POLL_NS : UINT64_MAX;

		if (said_lingering && !alive)
			until = clock__earlier(until, clock__now() + DESCENDANT_POLL_NS);
		if (tracer__work(run->tracer, run->wakers, clock__earlier(deadline, until)) &&
		    has_signal(run) && take_signal(run)) {
			deadline = stopping ? 0
					    : clock__earlier(deadline,
							     clock__now() + COMMAND_GRACE_NS);
			stopping = true;
		}
		if (stopping && child__reap(&run->child))
			break;
		if (alive && !tracer__status(run->tracer).alive && target__is_family(run->target))
			end_polls = END_POLLS;
		status = save(run, error);
	}
	hide_view(run);
	return status;
}

/* The exit status for a signal that has asked rbloupe to stop and is still waiting, or 0. */
static int pending_stop(void)
{
	static const int stops[] = { SIGINT, SIGTERM, SIGHUP };
	sigset_t pending;

	sigpending(&pending);
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
		if (sigismember(&pending, stops[i]))
			return STATUS_SIGNAL_BASE + stops[i];
	return 0;
}

static int go_live(struct live_run *run, struct error *error)
{
	int status =
		(run->writer ? recording_writer__flush(run->writer, error) : 0) ?: pending_stop();

	if (status)
		return status;
	if (run->options.command) {
		say_started(run);
		return child__release(&run->child, run->options.command[0], error)
			       ?: save(run, error);
	}
	status = save(run, error);
	if (status == 0)
		say_started(run);
	return status;
}

/* `failure` is NULL if all went well, though a run that found no Ruby is about to fail too. */
static void emit_error(const struct live_run *run, const struct error *failure)
{
	struct error none_found = { 0 };

	if (!failure && !run->options.part_ns && live_run__check_found(run, &none_found))
		failure = &none_found;
	if (failure)
		listeners__emit(&run->listeners, EVENT(error, .message = text__of(failure->what),
						       .cure = text__of(failure->cure)));
}

int live_run__trace(struct live_run *run, struct error *error)
{
	int status;

	if (run->writer)
		recording_writer__hold(run->writer, true);
	status = tracer__start(run->tracer, error);
	if (status)
		return status;
	status = go_live(run, error) ?: follow(run, error);
	tracer__stop(run->tracer);
	if (child__reap(&run->child) && run->child.status && run->writer)
		listeners__emit(&run->listeners,
				EVENT(command_failed, .status = (uint64_t)run->child.status));
	emit_error(run, status < 0 ? error : NULL);
	tracer__finish(run->tracer);
	/* The last drain may have found the first Ruby. */
	return status ?: save(run, error);
}

static void wait_for_command(struct live_run *run)
{
	child__cancel(&run->child);
	if (!child__reap(&run->child))
		log__info("Waiting for the command to end.");
	while (!child__reap(&run->child))
		take_signal(run);
}

static void leave_terminal(void *run)
{
	hide_view(run);
}

/* The tracer is halfway through a step. Closing its descriptors takes its probes out. */
static void abandon_tracer(void *context)
{
	struct live_run *run = context;
	int kept[] = { run->signals, run->command_output ? fileno(run->command_output) : -1 };

	child__cancel(&run->child);
	run->tracer = NULL;
	run->view = (struct live_view){ 0 };
	descriptors__close_others(STDERR_FILENO + 1, kept, ARRAY_SIZE(kept));
	wait_for_command(run);
}

int live_run__open(struct live_run *run, struct error *error)
{
	char *const *command = run->options.command;
	int output = run->command_output ? fileno(run->command_output) : -1;
	int status = command ? child__prepare(&run->child, command, run->options.keep_root, output,
					      error)
			     : 0;

	run->signals = run->wakers = -1;
	run->rescue =
		(struct rescue){ .save = leave_terminal, .finish = abandon_tracer, .context = run };
	rescue__add(&run->rescue);
	if (command)
		run->request = (struct target_request){ .pids = &run->child.pid, .pid_count = 1 };
	if (run->options.keep_root && !command)
		log__warning("--no-drop-root changes nothing without a command to run");
	if (status == 0)
		status = restrictions__check_proc(error) ?: catch_signals(run, error) ?: gather_wakers(run, error)
				 ?: target__open(&run->target, &run->request,
							 error);
	if (status)
		return status;
	run->description = describe(run);
	run->options.target = run->description;
	run->options.command_pid = run->child.pid;
	status = tracer__open(&run->tracer, &run->options, run->target, &run->listeners, error);
	/* A failure that has been kept is worth a recording of its own. */
	if (status || tracer__status(run->tracer).failures)
		return status;
	return has_given_up(run) ? live_run__check_found(run, error) : 0;
}

int live_run__close(struct live_run *run)
{
	tracer__close(run->tracer);
	run->tracer = NULL;
	target__free(run->target);
	free(run->description);
	wait_for_command(run);
	rescue__remove(&run->rescue);
	cleanup_fd(&run->signals);
	cleanup_fd(&run->wakers);
	return run->child.status;
}
