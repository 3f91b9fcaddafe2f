#include "host/timed_call.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/files/descriptors.h"
#include "util/log.h"
#include "util/out_of_memory.h"

#define PATIENCE_MS 1000
#define LONGEST_NS (10 * NS_PER_S)
/* After a timeout, calls fail for this many times as long, so that waits take little time. */
#define REST_PER_WAIT 5
#define IN_PROGRESS (TIMED_CALL_DONE - 1)

static struct late_call {
	uint64_t device;
	pid_t pid, child; /* the child is 0 once it has ended */
	uint64_t rest_until_ns;
} * late;
static size_t late_count, late_capacity;
static int to_parent = -1;

static void answer(int result)
{
	if (descriptors__send(to_parent, &result, sizeof(result), result < 0 ? -1 : result) < 0)
		_exit(EXIT_FAILURE);
}

void timed_call__report_progress(void)
{
	answer(IN_PROGRESS);
}

/* A reader of rbloupe's output must see its end, and a probe goes with its last descriptor. */
__attribute__((noreturn)) static void run_in_child(const struct timed_call *call, int socket)
{
	const int kept[] = { socket, call->fd };

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "rbloupe-read");
	signal(SIGXFSZ, SIG_IGN);
	out_of_memory__leave_to_parent();
	descriptors__close_others(0, kept, ARRAY_SIZE(kept));
	to_parent = socket;
	answer(call->work(call));
	_exit(EXIT_SUCCESS);
}

static int receive(int socket)
{
	int result, fd;

	if (descriptors__receive(socket, &result, sizeof(result), &fd, 0) != sizeof(result))
		return -EIO;
	if (result < 0)
		return result;
	return fd < 0 ? -EMFILE : fd;
}

/* IN_PROGRESS if it is late. */
static int await_answer(int socket, uint64_t until_ns)
{
	struct pollfd source = { .fd = socket, .events = POLLIN };
	int result = IN_PROGRESS, ready = 1;

	while (result == IN_PROGRESS && ready && clock__now() < until_ns) {
		ready = poll(&source, 1, PATIENCE_MS);
		if (ready > 0)
			result = receive(socket);
	}
	return result;
}

static bool is_late(const struct timed_call *call)
{
	bool found = false;

	for (size_t i = late_count; i-- > 0;) {
		if (late[i].child && waitpid(late[i].child, NULL, WNOHANG))
			late[i].child = 0;
		if (!late[i].child && clock__now() > late[i].rest_until_ns)
			late[i] = late[--late_count];
		else
			found |= late[i].device == call->device && late[i].pid == call->pid;
	}
	return found;
}

/* The child is not killed: its end tells that there are answers again. */
static int leave_behind(const struct timed_call *call, pid_t child, uint64_t began_ns)
{
	uint64_t now = clock__now();

	ARRAY_PUSH(late, late_count, late_capacity,
		   (struct late_call){ call->device, call->pid, child,
				       now + (now - began_ns) * REST_PER_WAIT });
	if (call->warning)
		log__warning("%s", call->warning);
	return -ETIMEDOUT;
}

int timed_call__run(const struct timed_call *call)
{
	uint64_t began_ns = clock__now();
	__cleanup(cleanup_fd) int socket = -1;
	pid_t child =
		is_late(call) ? -ETIMEDOUT : descriptors__fork_with_socket(SOCK_SEQPACKET, &socket);
	int result, end = 0;

	if (child < 0)
		return child;
	if (child == 0)
		run_in_child(call, socket);
	result = await_answer(socket, began_ns + LONGEST_NS);
	if (result == IN_PROGRESS)
		return leave_behind(call, child, began_ns);
	waitpid(child, &end, 0);
	if (WIFEXITED(end) && WEXITSTATUS(end) == STATUS_OUT_OF_MEMORY)
		out_of_memory__exit();
	return result;
}
