#include "serve/server_process.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "serve/connections.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/out_of_memory.h"

#define NOBODY 65534
#define PIPE_BYTES (1 << 20)
#define FINISH_NS NS_PER_S
#define FINISH_POLL_US 5000

/* Root without CAP_SETUID stays root, and still loses every capability. */
static int drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (geteuid() == 0 && (setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
			       setresuid(NOBODY, NOBODY, NOBODY)))
		log__debug("the server stays uid 0: %s", strerror(errno));
	/* Others of its user must not read its memory. */
	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_DUMPABLE, 0) || chdir("/"))
		return -errno;
	return 0;
}

static void limit_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max < MAX_DESCRIPTORS ? limit.rlim_max : MAX_DESCRIPTORS;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Tells the parent why it failed, or by closing `verdict` that it did not. */
static int start_pushing(struct pusher **pusher, const struct push_plan *plan, int verdict)
{
	struct error error = { 0 };
	int status = push_plan__is_empty(plan) ? 0 : pusher__start(pusher, plan, &error);

	if (status && write(verdict, &error, sizeof(error)) < 0)
		log__error(&error);
	close(verdict);
	return status;
}

static int serve(struct server_options options, const struct push_plan *plan, int socket, int pipe,
		 int verdict)
{
	/* These reach the whole group, and it is for the tracer to stop first. */
	static const int ignored[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };
	int status = drop_privileges();
	struct server *server;

	if (status) {
		log__warning("the server cannot drop its privileges: %s", strerror(-status));
		return 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);
	prctl(PR_SET_NAME, "rbloupe-http");
	limit_descriptors();
	if (start_pushing(&options.pusher, plan, verdict))
		return 1;
	server = server__new(&options, socket);
	if (!server)
		return 1;
	server__run(server, pipe);
	server__free(server);
	if (options.pusher)
		pusher__finish(options.pusher, PUSH_GRACE_NS);
	return 0;
}

int server_process__start(pid_t *pid, int *pipe, const struct server_options *options,
			  const struct push_plan *plan, int socket, struct error *error)
{
	int ends[2] = { -1, -1 }, verdict[2] = { -1, -1 }, status = 0;

	*pid = pipe2(ends, O_CLOEXEC | O_NONBLOCK) || pipe2(verdict, O_CLOEXEC) ? -1 : fork();
	if (*pid == 0) {
		close(ends[1]);
		close(verdict[0]);
		out_of_memory__leave_to_parent();
		_exit(serve(*options, plan, socket, ends[0], verdict[1]));
	}
	if (*pid < 0) {
		status = error__system(error, -errno, "cannot start the server");
		*pid = 0;
	}
	close(socket);
	cleanup_fd(&ends[0]);
	cleanup_fd(&verdict[1]);
	if (*pid && read(verdict[0], error, sizeof(*error)) == sizeof(*error))
		status = error->code;
	cleanup_fd(&verdict[0]);
	*pipe = ends[1];
	fcntl(*pipe, F_SETPIPE_SZ, PIPE_BYTES);
	return status;
}

int server_process__check(pid_t *pid, struct error *error)
{
	int end;

	if (waitpid(*pid, &end, WNOHANG) <= 0)
		return 0;
	*pid = 0;
	if (WIFSIGNALED(end))
		return error__set(error, -ECHILD, "the HTTP server was ended by a signal: %s",
				  strsignal(WTERMSIG(end)));
	if (WEXITSTATUS(end) == STATUS_OUT_OF_MEMORY) {
		out_of_memory__describe(error);
		return -ENOMEM;
	}
	return error__set(error, -ECHILD, "the HTTP server failed");
}

void server_process__finish(pid_t pid, const struct push_plan *plan)
{
	uint64_t until_ns =
		clock__now() + FINISH_NS + (push_plan__is_empty(plan) ? 0 : PUSH_GRACE_NS);

	while (pid && clock__now() < until_ns) {
		if (waitpid(pid, NULL, WNOHANG))
			return;
		usleep(FINISH_POLL_US);
	}
	if (pid && kill(pid, SIGKILL) == 0)
		waitpid(pid, NULL, 0);
}
