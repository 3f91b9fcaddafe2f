#include "recompile/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/child.h"
#include "util/clock.h"

#define NAMESPACES (CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS)
#define MAX_LINE_BYTES 65536
#define SPARE_DESCRIPTORS 64
#define CURE                                                                              \
	"A recording is not run without it. It needs user namespaces, or else root with " \
	"CAP_SYS_ADMIN."

struct pipes {
	int output[2];
	int failure[2]; /* carries a struct error, unless the program is executed */
};

static int open_counters(const struct perf_event_list *list, struct error *error)
{
	for (size_t i = 0; list && i < list->count; i++) {
		int fd = named_event__open(&list->events[i], OWN_THREAD);
		int place = SANDBOX_FIRST_COUNTER + (int)i;

		if (fd < 0)
			return error__system(error, fd, "cannot count %s here",
					     list->events[i].name);
		if (dup2(fd, place) < 0 || fcntl(place, F_SETFD, 0))
			return error__system(error, -errno, "cannot pass on a counter");
	}
	return 0;
}

/* In the child. It is in a session of its own, so that it cannot reach the terminal. */
static int become_program(const struct sandbox_request *request, int output, uid_t user,
			  gid_t group, struct error *error)
{
	int status, nothing = open("/dev/null", O_RDONLY);

	if (setsid() < 0 || dup2(nothing, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
	    dup2(output, STDERR_FILENO) < 0 ||
	    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC))
		return error__system(error, -errno, "cannot make the sandbox, for its descriptors");
	status = open_counters(request->counters, error);
	if (status)
		return status;
	status = confinement__enter(&request->inside, user, group, error);
	if (status) {
		error__cure(error, CURE);
		return status;
	}
	execve(request->command[0], request->command, request->environment);
	return error__system(error, -errno, "cannot run %s in the sandbox", request->command[0]);
}

/*
 * The first process of a pid namespace ignores signals, those of its own crashes too. So it only
 * waits for the program, and exits as a shell would. Its end, by any cause, ends the program.
 */
static int be_first(const struct sandbox_request *request, const struct pipes *pipes, uid_t user,
		    gid_t group)
{
	int failure = fcntl(pipes->failure[1], F_DUPFD_CLOEXEC, SPARE_DESCRIPTORS), status = 0;
	struct error error = { 0 };
	pid_t pid;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	pid = fork();
	if (pid <= 0) {
		if (pid < 0)
			error__system(&error, -errno, "cannot make the sandbox's process");
		else
			become_program(request, pipes->output[1], user, group, &error);
		return write(failure, &error, sizeof(error)) < 0 ? 2 : 1;
	}
	close_range(0, ~0U, 0);
	waitpid(pid, &status, 0);
	return WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static void take_bytes(const struct sandbox_request *request, struct buffer *line,
		       const char *bytes, size_t length)
{
	for (const char *end = bytes + length; bytes < end;) {
		const char *newline = memchr(bytes, '\n', end - bytes);

		if (line->length < MAX_LINE_BYTES)
			buffer__append(line, bytes, (newline ?: end) - bytes);
		if (!newline)
			return;
		request->take_line(request->context, buffer__string(line));
		buffer__truncate(line, 0);
		bytes = newline + 1;
	}
}

/* Returns whether it ended in time. */
static bool follow(const struct sandbox_request *request, int output, int process)
{
	struct pollfd sources[] = { { output, POLLIN, 0 }, { process, POLLIN, 0 } };
	uint64_t deadline = clock__now() + request->limit_ns, now;
	__cleanup(buffer__free) struct buffer line = { 0 };
	char bytes[MAX_LINE_BYTES];

	while ((now = clock__now()) < deadline) {
		struct timespec left = { (time_t)((deadline - now) / NS_PER_S),
					 (long)((deadline - now) % NS_PER_S) };
		ssize_t length;

		if (ppoll(sources, ARRAY_SIZE(sources), &left, NULL) <= 0)
			continue;
		if (!sources[0].revents)
			break;
		length = read(output, bytes, sizeof(bytes));
		if (length > 0)
			take_bytes(request, &line, bytes, length);
		else
			sources[0].fd = -1;
	}
	if (line.length)
		request->take_line(request->context, line.bytes);
	return now < deadline;
}

static void close_pipes(struct pipes *pipes)
{
	for (size_t i = 0; i < 2; i++) {
		cleanup_fd(&pipes->output[i]);
		cleanup_fd(&pipes->failure[i]);
	}
}

int sandbox__run(const struct sandbox_request *request, struct sandbox_end *end,
		 struct error *error)
{
	__cleanup(close_pipes) struct pipes pipes = { { -1, -1 }, { -1, -1 } };
	__cleanup(cleanup_fd) int process = -1;
	uid_t user = geteuid();
	gid_t group = getegid();
	bool has_failed;
	int status = 0;
	pid_t pid = -1;

	fflush(NULL);
	if (pipe2(pipes.output, O_CLOEXEC) == 0 && pipe2(pipes.failure, O_CLOEXEC) == 0)
		pid = (pid_t)syscall(
			SYS_clone, NAMESPACES | (user ? CLONE_NEWUSER : 0) | CLONE_PIDFD | SIGCHLD,
			NULL, &process, NULL, NULL);
	if (pid < 0) {
		error__system(error, -errno, "cannot make the sandbox, for its namespaces");
		return error__cure(error, CURE);
	}
	if (pid == 0)
		_exit(be_first(request, &pipes, user, group));
	close(pipes.output[1]);
	close(pipes.failure[1]);
	pipes.output[1] = pipes.failure[1] = -1;
	has_failed = read(pipes.failure[0], error, sizeof(*error)) > 0;
	end->timed_out = !has_failed && !follow(request, pipes.output[0], process);
	if (end->timed_out)
		kill(pid, SIGKILL);
	waitpid(pid, &status, 0);
	end->status =
		WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status);
	return has_failed ? -EPERM : 0;
}
