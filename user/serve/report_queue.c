#include "serve/report_queue.h"

#include <errno.h>
#include <event2/buffer.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "serve/render.h"
#include "serve/reply.h"
#include "util/clock.h"
#include "util/out_of_memory.h"

#define WRITING_SECONDS 60
#define SENDING_NS (60 * NS_PER_S)
/* Clocks come a little over a second apart. */
#define CLOCK_SLACK_NS (NS_PER_S / 2)
#define MAX_LATE_NS (10 * NS_PER_S)

enum job_state {
	JOB_FREE,
	JOB_WAITING,
	JOB_WRITING,
	JOB_SENDING,
};

struct job {
	enum job_state state;
	struct evhttp_request *asker; /* until it is sending */
	struct request request;
	uint64_t from_ns, until_ns; /* on the reel */
	uint64_t due_ns;	    /* on the monotonic clock */
};

/* Shared with the writer. */
struct outcome {
	int status;
	struct error error;
};

struct jobs {
	const struct reel *reel;
	struct connections *connections;
	struct job items[MAX_JOBS];
	struct job *writing; /* one at a time */
	pid_t writer;
	int output;
	struct outcome *outcome;
};

struct jobs *jobs__new(const struct reel *reel, struct connections *connections)
{
	struct jobs *jobs = xcalloc(1, sizeof(*jobs));

	*jobs = (struct jobs){ .reel = reel, .connections = connections, .output = -1 };
	jobs->outcome = mmap(NULL, sizeof(*jobs->outcome), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (jobs->outcome == MAP_FAILED)
		out_of_memory__exit();
	return jobs;
}

static void fail(struct jobs *jobs, struct job *job, int status, const struct error *error)
{
	job->state = JOB_FREE;
	connections__extend(jobs->connections, job->asker, SENDING_NS, false);
	reply__error(job->asker, status, error);
}

static void turn_away(struct jobs *jobs, struct job *job, const char *why)
{
	struct error error;

	error__set(&error, -EAGAIN, "%s", why);
	fail(jobs, job, HTTP_SERVUNAVAIL, &error);
}

void jobs__cancel(struct jobs *jobs)
{
	if (jobs->writing) {
		kill(jobs->writer, SIGKILL);
		waitpid(jobs->writer, NULL, 0);
		jobs->writing = NULL;
		cleanup_fd(&jobs->output);
	}
	for (struct job *job = jobs->items; job < jobs->items + MAX_JOBS; job++)
		if (job->state == JOB_WAITING || job->state == JOB_WRITING)
			turn_away(jobs, job, "rbloupe is stopping");
}

void jobs__free(struct jobs *jobs)
{
	if (jobs)
		munmap(jobs->outcome, sizeof(*jobs->outcome));
	free(jobs);
}

__attribute__((noreturn)) static void write_in_child(const struct jobs *jobs, const struct job *job)
{
	struct outcome *outcome = jobs->outcome;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(WRITING_SECONDS);
	dup2(jobs->output, STDOUT_FILENO);
	closefrom(STDERR_FILENO + 1);
	outcome->status = render__write(jobs->reel, &job->request, job->from_ns, job->until_ns,
					&outcome->error);
	_exit(0);
}

static void begin_writing(struct jobs *jobs, struct job *job)
{
	struct error error;

	jobs->output = memfd_create("report", MFD_CLOEXEC);
	jobs->writer = jobs->output < 0 ? -1 : fork();
	if (jobs->writer == 0)
		write_in_child(jobs, job);
	if (jobs->writer < 0) {
		error__system(&error, -errno, "cannot start writing the answer");
		cleanup_fd(&jobs->output);
		fail(jobs, job, HTTP_SERVUNAVAIL, &error);
		return;
	}
	job->state = JOB_WRITING;
	jobs->writing = job;
}

static void on_sent(const void *bytes, size_t size, void *context)
{
	struct job *job = context;

	munmap((void *)bytes, size);
	job->state = JOB_FREE;
}

static void send_output(struct jobs *jobs, struct job *job)
{
	size_t size = lseek(jobs->output, 0, SEEK_END);
	void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, jobs->output, 0) : NULL;

	if (bytes == MAP_FAILED) {
		turn_away(jobs, job, "there is no memory for the answer");
		return;
	}
	job->state = size ? JOB_SENDING : JOB_FREE;
	if (size && evbuffer_add_reference(evhttp_request_get_output_buffer(job->asker), bytes,
					   size, on_sent, job))
		out_of_memory__exit();
	if (job->request.route == ROUTE_RECORDING)
		reply__add_header(job->asker, "Content-Disposition", "attachment");
	connections__extend(jobs->connections, job->asker, SENDING_NS, false);
	reply__send(job->asker, HTTP_OK, request__content_type(&job->request));
}

static void finish_writing(struct jobs *jobs)
{
	struct outcome *outcome = jobs->outcome;
	struct job *job = jobs->writing;
	int end;

	if (!job || waitpid(jobs->writer, &end, WNOHANG) <= 0)
		return;
	if (end) {
		outcome->status =
			error__set(&outcome->error, -EIO, "writing the answer %s",
				   WTERMSIG(end) == SIGALRM ? "took too long"
							    : "failed, or ran out of memory");
		error__cure(&outcome->error, "Ask for fewer seconds, or for one container.");
	}
	if (outcome->status)
		fail(jobs, job, outcome->status == -ENODATA ? HTTP_NOTFOUND : HTTP_INTERNAL,
		     &outcome->error);
	else
		send_output(jobs, job);
	jobs->writing = NULL;
	cleanup_fd(&jobs->output);
}

void jobs__advance(struct jobs *jobs)
{
	uint64_t now = clock__now();
	struct job *next = NULL;

	finish_writing(jobs);
	for (struct job *job = jobs->items; job < jobs->items + MAX_JOBS; job++) {
		if (job->state != JOB_WAITING)
			continue;
		if (jobs->reel->now_ns + CLOCK_SLACK_NS > job->until_ns)
			next = next && next->due_ns < job->due_ns ? next : job;
		else if (now > job->due_ns + MAX_LATE_NS)
			turn_away(jobs, job, "the tracer has stopped answering");
	}
	if (next && !jobs->writing)
		begin_writing(jobs, next);
}

static struct job *find_room(struct jobs *jobs)
{
	for (struct job *job = jobs->items; job < jobs->items + MAX_JOBS; job++)
		if (job->state == JOB_FREE)
			return job;
	for (struct job *job = jobs->items; job < jobs->items + MAX_JOBS; job++) {
		if (job->state == JOB_WAITING && connections__has_hung_up(job->asker)) {
			turn_away(jobs, job, "another request needed the place of this one");
			return job;
		}
	}
	return NULL;
}

void jobs__add(struct jobs *jobs, struct evhttp_request *asker, const struct request *request)
{
	uint64_t now_ns = jobs->reel->now_ns, length_ns = request->seconds * NS_PER_S;
	uint64_t wait_ns = request->route == ROUTE_PROFILE ? length_ns : now_ns ? 0 : NS_PER_S;
	struct job added = { JOB_WAITING, asker, *request, .until_ns = now_ns + wait_ns,
			     .due_ns = clock__now() + wait_ns };
	struct job *job = find_room(jobs);

	added.from_ns = added.until_ns > length_ns ? added.until_ns - length_ns : 0;
	if (!job) {
		reply__add_header(asker, "Retry-After", "5");
		turn_away(jobs, &added, "too many profiles and reports are under way");
		return;
	}
	*job = added;
	connections__extend(jobs->connections, asker,
			    wait_ns + MAX_LATE_NS + NS_PER_S * MAX_JOBS * WRITING_SECONDS, true);
	jobs__advance(jobs);
}
