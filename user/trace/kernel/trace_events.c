#include "trace/kernel/trace_events.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/random.h>

#include "host/perf.h"
#include "util/buffer.h"

#define GROUP "rbloupe"
#define USUAL_MOUNT "/sys/kernel/tracing"
#define DEFINITIONS "uprobe_events"
#define DEFINE_TRIES 3
#define REMOVE_TRIES 200
#define REMOVE_PAUSE_US 5000

struct trace_events {
	int tracefs;
	struct trace_event {
		char name[24];
		int program;
		uint64_t offset, id;
		int holder;
	} * items;
	size_t count, capacity;
};

/* A mount of its own needs CAP_SYS_ADMIN. Nobody else sees it, and it goes with its descriptor. */
static int open_tracefs(void)
{
	__cleanup(cleanup_fd) int context = -1;
	int root;

	if (access(USUAL_MOUNT "/" DEFINITIONS, W_OK) == 0) {
		root = open(USUAL_MOUNT, O_PATH | O_CLOEXEC);
	} else {
		context = fsopen("tracefs", FSOPEN_CLOEXEC);
		if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
			return -errno;
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	}
	return root < 0 ? -errno : root;
}

/* Takes over the line. O_TRUNC here would remove everybody's definitions. */
static int command(int tracefs, char *line)
{
	__cleanup(cleanup_free) char *text = line;
	__cleanup(cleanup_fd) int file =
		openat(tracefs, DEFINITIONS, O_WRONLY | O_APPEND | O_CLOEXEC);

	return file < 0 || write(file, text, strlen(text)) < 0 ? -errno : 0;
}

static int undefine(int tracefs, const char *name)
{
	return command(tracefs, xasprintf("-:" GROUP "/%s\n", name));
}

static FILE *open_text(int tracefs, const char *path)
{
	return fdopen(openat(tracefs, path, O_RDONLY | O_CLOEXEC), "r");
}

static int read_id(int tracefs, struct trace_event *event)
{
	__cleanup(cleanup_free) char *path = xasprintf("events/" GROUP "/%s/id", event->name);
	__cleanup(cleanup_file) FILE *file = open_text(tracefs, path);
	char text[24];

	if (!file || !fgets(text, sizeof(text), file))
		return -ENOENT;
	event->id = strtoull(text, NULL, 10);
	return 0;
}

/* The probe goes in as the event is opened. Enabling it would only add a count. */
static int open_on(const struct trace_event *event, pid_t pid)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_TRACEPOINT,
					      .config = event->id,
					      .disabled = true };

	return perf__open(&attributes, pid, -1);
}

/* The link keeps its perf event open. */
static int hold(const struct trace_event *event, const struct trace_site *site)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = site->cookie);
	__cleanup(cleanup_fd) int own = open_on(event, getpid());

	return own < 0 ? own : bpf_link_create(site->program, own, BPF_PERF_EVENT, &options);
}

static int define(int tracefs, const struct trace_site *site, struct trace_event *event)
{
	uint64_t random = 0;

	if (getrandom(&random, sizeof(random), GRND_INSECURE) < 0)
		return -errno;
	snprintf(event->name, sizeof(event->name), "site_%016" PRIx64, random);
	event->holder = command(tracefs, xasprintf("p:" GROUP "/%s %s:%#" PRIx64 "\n", event->name,
						   site->path, site->offset))
				?: read_id(tracefs, event) ?: hold(event, site);
	if (event->holder >= 0)
		return 0;
	undefine(tracefs, event->name);
	return event->holder;
}

int trace_events__arm(struct trace_events **events, const struct trace_site *site, pid_t pid)
{
	struct trace_event event = { .program = site->program, .offset = site->offset };
	int status = -ENOENT;

	if (!*events)
		*events = COPY_OF((struct trace_events){ .tracefs = open_tracefs() });
	if ((*events)->tracefs < 0)
		return (*events)->tracefs;
	for (size_t i = 0; i < (*events)->count; i++)
		if ((*events)->items[i].offset == site->offset &&
		    (*events)->items[i].program == site->program)
			return open_on(&(*events)->items[i], pid);
	/* Until it is held, a run that is starting takes it for an abandoned one. */
	for (int i = 0; i < DEFINE_TRIES && status == -ENOENT; i++)
		status = define((*events)->tracefs, site, &event);
	if (status == 0)
		ARRAY_PUSH((*events)->items, (*events)->count, (*events)->capacity, event);
	return status ?: open_on(&event, pid);
}

void trace_events__remove(struct trace_events *events)
{
	int tries = REMOVE_TRIES;

	if (!events)
		return;
	for (size_t i = 0; i < events->count; i++) {
		close(events->items[i].holder);
		while (undefine(events->tracefs, events->items[i].name) == -EBUSY && tries-- > 0)
			usleep(REMOVE_PAUSE_US);
	}
	cleanup_fd(&events->tracefs);
	free(events->items);
	free(events);
}

void trace_events__remove_abandoned(void)
{
	__cleanup(cleanup_fd) int tracefs = open_tracefs();
	__cleanup(cleanup_file) FILE *file = open_text(tracefs, DEFINITIONS);
	__cleanup(buffer__free) struct buffer names = { 0 };
	char line[256], name[64];

	/* A removal would shift the lines that are yet to be read. */
	while (file && fgets(line, sizeof(line), file))
		if (sscanf(line, "p:" GROUP "/%63s", name) == 1)
			buffer__append(&names, name, strlen(name) + 1);
	for (size_t at = 0; at < names.length; at += strlen(names.bytes + at) + 1)
		undefine(tracefs, names.bytes + at);
}
