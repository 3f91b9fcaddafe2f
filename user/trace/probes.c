#include "trace/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <pthread.h>
#include <stdlib.h>

#include "host/perf.h"
#include "trace/trace_events.h"

#define UPROBE_EVENT_TYPE "/sys/bus/event_source/devices/uprobe/type"
#define CLOSER_STACK_BYTES (64 << 10)
#define REMOVAL_POLL_US 2000

static unsigned int removals; /* of trace events, that are under way */

struct probe_set {
	int links[MAX_EXIT_PROBES];
	size_t count;
};

/* The members of union bpf_attr that BPF_LINK_CREATE reads for uprobe_multi. */
struct multi_link_attributes {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, reference_counters, cookies;
	uint32_t count, uprobe_flags, pid, padding;
};

static int link_multi(int program, const char *path, const uint64_t *offsets,
		      const uint64_t *cookies, size_t count, pid_t pid)
{
	struct multi_link_attributes attributes = { .program = program,
						    .attach_type = MULTI_UPROBE_TYPE,
						    .path = (uintptr_t)path,
						    .offsets = (uintptr_t)offsets,
						    .cookies = (uintptr_t)cookies,
						    .count = count,
						    .pid = pid };
	long fd = syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));

	return fd < 0 ? -errno : (int)fd;
}

static int try_link(pid_t pid)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV },
					    { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = MULTI_UPROBE_TYPE);
	__cleanup(cleanup_fd) int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL",
							  nothing, ARRAY_SIZE(nothing), &options);
	uint64_t zero = 0;

	return program < 0 ? -ENOTSUP : link_multi(program, "/", &zero, &zero, 1, pid);
}

/* A kernel that has the link type gets as far as finding that "/" is not a regular file. */
bool probes__kernel_has_multi(void)
{
	return try_link(0) == -EBADF;
}

/* The release that mended the filter also began to refuse a negative pid first of all. */
bool probes__kernel_filters_by_process(void)
{
	return probes__kernel_has_multi() && try_link(-1) == -EINVAL;
}

bool probes__is_safe(const struct bpf_program *program)
{
	const struct bpf_insn *instructions = bpf_program__insns(program);

	for (size_t i = 0; i < bpf_program__insn_cnt(program); i++)
		if (instructions[i].code == (BPF_JMP | BPF_CALL) && instructions[i].src_reg == 0 &&
		    instructions[i].imm == BPF_FUNC_tail_call)
			return true;
	return false;
}

static int uprobe_event_type(void)
{
	__cleanup(cleanup_file) FILE *file = fopen(UPROBE_EVENT_TYPE, "re");
	char text[16];

	return file && fgets(text, sizeof(text), file) ? (int)strtol(text, NULL, 10) : -ENOTSUP;
}

static int link_one(int program, const char *path, uint64_t offset, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	int type = uprobe_event_type();
	struct perf_event_attr attributes = { .type = type,
					      .uprobe_path = (uintptr_t)path,
					      .probe_offset = offset };
	/* The program runs on every CPU, whichever the event is on. The link keeps the event. */
	__cleanup(cleanup_fd) int event = type < 0 ? type : perf__open_on_cpu(&attributes, 0);

	return event < 0 ? event : bpf_link_create(program, event, BPF_PERF_EVENT, &options);
}

static int link_in_process(const struct probe_places *places, const char *path, size_t index)
{
	struct trace_site site = { places->program, path, places->offsets[index],
				   places->cookies[index] };

	return trace_events__define(places->events, &site)
		       ?: trace_events__arm(*places->events, &site, places->pid);
}

static int add_link(struct probe_set *set, int link)
{
	if (link < 0)
		return link;
	set->links[set->count++] = link;
	return 0;
}

int probe_set__attach_at(struct probe_set **set, const struct probe_places *places)
{
	int status = 0;
	char path[32];

	/* This names the very file that was analysed, though it be deleted or in a container. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", places->file);
	*set = xcalloc(1, sizeof(**set));
	if (places->multi)
		status = add_link(*set, link_multi(places->program, path, places->offsets,
						   places->cookies, places->count, places->pid));
	for (size_t i = 0; !places->multi && i < places->count && status == 0; i++)
		status = add_link(*set, places->pid
						? link_in_process(places, path, i)
						: link_one(places->program, path,
							   places->offsets[i], places->cookies[i]));
	if (status)
		probe_set__detach(set);
	return status;
}

int probe_set__attach(struct probe_set **set, const struct probe_request *request)
{
	uint64_t offsets[MAX_EXIT_PROBES], cookies[MAX_EXIT_PROBES];
	struct known_binary *binary = request->binary;
	struct probe_places places = { .program = request->program,
				       .multi = request->multi,
				       .file = binary->fd,
				       .offsets = offsets,
				       .cookies = cookies,
				       .count = request->sites->count,
				       .pid = request->pid,
				       .events = &binary->trace_events };

	for (size_t i = 0; i < places.count; i++) {
		const struct probe_site *site = &request->sites->sites[i];
		union probe_cookie cookie = { { binary->id, site->role, site->detail, site->stepped,
						request->multi ? request->account : 0,
						request->multi ? request->opening : 0 } };

		cookies[i] = cookie.bits;
		if (!ruby_binary__file_offset(binary->ruby, site->address, &offsets[i]))
			return -ERANGE;
	}
	return probe_set__attach_at(set, &places);
}

static void *close_links(void *argument)
{
	struct probe_set *set = argument;

	for (size_t i = 0; i < set->count; i++)
		close(set->links[i]);
	free(set);
	return NULL;
}

static void in_background(void *(*work)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, CLOSER_STACK_BYTES);
	if (pthread_create(&thread, &attributes, work, argument))
		work(argument);
	pthread_attr_destroy(&attributes);
}

/* Closing a link removes its probes quickly, and then waits up to 90 ms for a grace period. */
void probe_set__detach(struct probe_set **set)
{
	if (*set)
		in_background(close_links, *set);
	*set = NULL;
}

void probe_set__detach_now(struct probe_set **set)
{
	if (*set)
		close_links(*set);
	*set = NULL;
}

void probe_set__detach_all(struct known_binary *binary)
{
	probe_set__detach(&binary->exit_probes);
	probe_set__detach(&binary->start_probes);
	probe_set__detach(&binary->invalidation_probes);
	probe_set__detach(&binary->compile_probes);
	probes__remove_events(&binary->trace_events);
}

static void *remove_events(void *events)
{
	trace_events__remove(events);
	__atomic_fetch_sub(&removals, 1, __ATOMIC_SEQ_CST);
	return NULL;
}

void probes__remove_events(struct trace_events **events)
{
	if (!*events)
		return;
	__atomic_fetch_add(&removals, 1, __ATOMIC_SEQ_CST);
	in_background(remove_events, *events);
	*events = NULL;
}

void probes__await_removals(void)
{
	while (__atomic_load_n(&removals, __ATOMIC_SEQ_CST))
		usleep(REMOVAL_POLL_US);
}
