#include "host/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/title.h"
#include "util/files/descriptors.h"
#include "util/files/invoker.h"

#define STATUS_NOT_RUN 127

/* A successful exec closes the gate. A failure sends its errno through it. */
__attribute__((noreturn)) static void run_child(int gate, char *const *command, bool keep_root)
{
	struct invoker invoker = invoker__get();
	char go;
	int cause;

	if (read(gate, &go, 1) == 1 &&
	    (keep_root || !invoker.through_sudo || invoker__become(&invoker)))
		execvp(command[0], command);
	cause = errno;
	send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(STATUS_NOT_RUN);
}

static void leave_terminal(int output)
{
	__cleanup(cleanup_fd) int nothing = open("/dev/null", O_RDONLY);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(fd == STDIN_FILENO ? nothing : output, fd);
}

int child__prepare(struct child *child, char *const *command, bool keep_root, int output,
		   struct error *error)
{
	int gate;
	pid_t pid = descriptors__fork_with_socket(SOCK_STREAM, &gate);

	if (pid < 0)
		return error__system(error, pid, "cannot start the command");
	if (pid == 0) {
		if (output >= 0)
			leave_terminal(output);
		run_child(gate, command, keep_root);
	}
	*child = (struct child){ .pid = pid, .gate = gate };
	return 0;
}

int child__release(struct child *child, const char *word, struct error *error)
{
	__cleanup(cleanup_free) char *name = title__of_program(word);
	int cause = 0;

	if (send(child->gate, "", 1, MSG_NOSIGNAL) != 1)
		cause = errno;
	else if (read(child->gate, &cause, sizeof(cause)) != sizeof(cause))
		cause = 0;
	if (!cause) {
		close(child->gate);
		child->gate = -1;
		return 0;
	}
	child__cancel(child);
	error__system(error, -cause, "cannot run %s", name);
	if (cause == ENOENT && invoker__get().through_sudo)
		error__cure(error, "sudo has its own PATH. Give the command's full path, or use "
				   "`sudo env PATH=\"$PATH\" rbloupe ...`.");
	return -cause;
}

bool child__reap(struct child *child)
{
	int status;

	if (child->pid && waitpid(child->pid, &status, WNOHANG) == child->pid) {
		child->status = WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status)
						    : WEXITSTATUS(status);
		child->pid = 0;
	}
	return !child->pid;
}

void child__cancel(struct child *child)
{
	if (!child->pid || child->gate < 0)
		return;
	close(child->gate);
	waitpid(child->pid, NULL, 0);
	*child = (struct child){ .gate = -1 };
}
