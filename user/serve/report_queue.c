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

enum report_state {
	REPORT_FREE,
	REPORT_WAITING,
	REPORT_WRITING,
	REPORT_SENDING,
};

struct queued_report {
	enum report_state state;
	struct evhttp_request *asker; /* until it is sending */
	struct request request;
	uint64_t from_ns, until_ns; /* on the clock of the recent parts */
	uint64_t due_ns;	    /* on the monotonic clock */
};

/* Shared with the writer. */
struct writer_outcome {
	int status;
	struct error error;
	struct download_name name;
};

struct report_queue {
	const struct recent_parts *recent;
	struct connections *connections;
	struct queued_report items[MAX_QUEUED_REPORTS];
	struct queued_report *writing; /* one at a time */
	pid_t writer;
	int output;
	struct writer_outcome *outcome;
};

struct report_queue *report_queue__new(const struct recent_parts *recent,
				       struct connections *connections)
{
	struct report_queue *queue =
		COPY_OF((struct report_queue){ recent, connections, .output = -1 });

	queue->outcome = mmap(NULL, sizeof(*queue->outcome), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (queue->outcome == MAP_FAILED)
		out_of_memory__exit();
	return queue;
}

static void fail(struct report_queue *queue, struct queued_report *report, int status,
		 const struct error *error)
{
	report->state = REPORT_FREE;
	connections__extend(queue->connections, report->asker, SENDING_NS, false);
	reply__error(report->asker, status, error);
}

static void turn_away(struct report_queue *queue, struct queued_report *report, const char *why)
{
	struct error error;

	error__set(&error, -EAGAIN, "%s", why);
	fail(queue, report, HTTP_SERVUNAVAIL, &error);
}

void report_queue__cancel(struct report_queue *queue)
{
	if (queue->writing) {
		kill(queue->writer, SIGKILL);
		waitpid(queue->writer, NULL, 0);
		queue->writing = NULL;
		cleanup_fd(&queue->output);
	}
	for (struct queued_report *report = queue->items;
	     report < queue->items + MAX_QUEUED_REPORTS; report++)
		if (report->state == REPORT_WAITING || report->state == REPORT_WRITING)
			turn_away(queue, report, "rbloupe is stopping");
}

void report_queue__free(struct report_queue *queue)
{
	if (queue)
		munmap(queue->outcome, sizeof(*queue->outcome));
	free(queue);
}

__attribute__((noreturn)) static void write_in_child(const struct report_queue *queue,
						     const struct queued_report *report)
{
	struct writer_outcome *outcome = queue->outcome;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(WRITING_SECONDS);
	dup2(queue->output, STDOUT_FILENO);
	closefrom(STDERR_FILENO + 1);
	outcome->status = render__write(queue->recent, &report->request, report->from_ns,
					report->until_ns, &outcome->name, &outcome->error);
	_exit(0);
}

static void begin_writing(struct report_queue *queue, struct queued_report *report)
{
	struct error error;

	queue->output = memfd_create("report", MFD_CLOEXEC);
	queue->writer = queue->output < 0 ? -1 : fork();
	if (queue->writer == 0)
		write_in_child(queue, report);
	if (queue->writer < 0) {
		error__system(&error, -errno, "cannot start writing the answer");
		cleanup_fd(&queue->output);
		fail(queue, report, HTTP_SERVUNAVAIL, &error);
		return;
	}
	report->state = REPORT_WRITING;
	queue->writing = report;
}

static void on_sent(const void *bytes, size_t size, void *context)
{
	struct queued_report *report = context;

	munmap((void *)bytes, size);
	report->state = REPORT_FREE;
}

/* What a browser can show, it shows, and uses the name only when that is saved. */
static void name_download(const struct queued_report *report, const struct download_name *name)
{
	const struct report_format *format = report->request.format;
	__cleanup(cleanup_free) char *value =
		xasprintf("%s; filename=\"%s\"",
			  format && !format->is_binary ? "inline" : "attachment", name->text);

	reply__add_header(report->asker, "Content-Disposition", value);
}

static void send_output(struct report_queue *queue, struct queued_report *report)
{
	size_t size = lseek(queue->output, 0, SEEK_END);
	void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, queue->output, 0) : NULL;

	if (bytes == MAP_FAILED) {
		turn_away(queue, report, "there is no memory for the answer");
		return;
	}
	report->state = size ? REPORT_SENDING : REPORT_FREE;
	if (size && evbuffer_add_reference(evhttp_request_get_output_buffer(report->asker), bytes,
					   size, on_sent, report))
		out_of_memory__exit();
	name_download(report, &queue->outcome->name);
	connections__extend(queue->connections, report->asker, SENDING_NS, false);
	reply__send(report->asker, HTTP_OK, request__content_type(&report->request));
}

static void finish_writing(struct report_queue *queue)
{
	struct writer_outcome *outcome = queue->outcome;
	struct queued_report *report = queue->writing;
	int end;

	if (!report || waitpid(queue->writer, &end, WNOHANG) <= 0)
		return;
	if (end) {
		outcome->status =
			error__set(&outcome->error, -EIO, "writing the answer %s",
				   WTERMSIG(end) == SIGALRM ? "took too long"
							    : "failed, or ran out of memory");
		error__cure(&outcome->error, "Ask for fewer seconds, or for one container.");
	}
	if (outcome->status)
		fail(queue, report, outcome->status == -ENODATA ? HTTP_NOTFOUND : HTTP_INTERNAL,
		     &outcome->error);
	else
		send_output(queue, report);
	queue->writing = NULL;
	cleanup_fd(&queue->output);
}

void report_queue__advance(struct report_queue *queue)
{
	uint64_t now = clock__now();
	struct queued_report *next = NULL;

	finish_writing(queue);
	for (struct queued_report *report = queue->items;
	     report < queue->items + MAX_QUEUED_REPORTS; report++) {
		if (report->state != REPORT_WAITING)
			continue;
		if (queue->recent->now_ns + CLOCK_SLACK_NS > report->until_ns)
			next = next && next->due_ns < report->due_ns ? next : report;
		else if (now > report->due_ns + MAX_LATE_NS)
			turn_away(queue, report, "the tracer has stopped answering");
	}
	if (next && !queue->writing)
		begin_writing(queue, next);
}

static struct queued_report *find_room(struct report_queue *queue)
{
	for (struct queued_report *report = queue->items;
	     report < queue->items + MAX_QUEUED_REPORTS; report++)
		if (report->state == REPORT_FREE)
			return report;
	for (struct queued_report *report = queue->items;
	     report < queue->items + MAX_QUEUED_REPORTS; report++) {
		if (report->state == REPORT_WAITING && connections__has_hung_up(report->asker)) {
			turn_away(queue, report, "another request needed the place of this one");
			return report;
		}
	}
	return NULL;
}

void report_queue__add(struct report_queue *queue, struct evhttp_request *asker,
		       const struct request *request)
{
	uint64_t now_ns = queue->recent->now_ns, length_ns = request->seconds * NS_PER_S;
	uint64_t wait_ns = request->route == ROUTE_PROFILE ? length_ns : now_ns ? 0 : NS_PER_S;
	struct queued_report added = { REPORT_WAITING, asker, *request,
				       .until_ns = now_ns + wait_ns,
				       .due_ns = clock__now() + wait_ns };
	struct queued_report *report = find_room(queue);

	added.from_ns = added.until_ns > length_ns ? added.until_ns - length_ns : 0;
	if (!report) {
		reply__add_header(asker, "Retry-After", "5");
		turn_away(queue, &added, "too many profiles and reports are under way");
		return;
	}
	*report = added;
	connections__extend(queue->connections, asker,
			    wait_ns + MAX_LATE_NS + NS_PER_S * MAX_QUEUED_REPORTS * WRITING_SECONDS,
			    true);
	report_queue__advance(queue);
}
