#include "trace/kernel/links.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdlib.h>

#include "host/perf.h"
#include "trace/kernel/trace_events.h"

#define UPROBE_EVENT_TYPE "/sys/bus/event_source/devices/uprobe/type"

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

/*
 * A kernel that has the link type gets as far as finding that "/" is not a regular file. The
 * release that mended the filter also began to refuse a negative pid first of all.
 */
bool links__kernel_has_multi(void)
{
	return try_link(0) == -EBADF && try_link(-1) == -EINVAL;
}

bool links__is_safe(const struct bpf_program *program)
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

static int link_one(const struct trace_site *site)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = site->cookie);
	int type = uprobe_event_type();
	struct perf_event_attr attributes = { .type = type,
					      .uprobe_path = (uintptr_t)site->path,
					      .probe_offset = site->offset };
	/* The program runs on every CPU, whichever the event is on. The link keeps the event. */
	__cleanup(cleanup_fd) int event = type < 0 ? type : perf__open(&attributes, -1, 0);

	return event < 0 ? event : bpf_link_create(site->program, event, BPF_PERF_EVENT, &options);
}

static int add_link(struct link_set *links, int link)
{
	if (link < 0)
		return link;
	links->items[links->count++] = link;
	return 0;
}

int links__attach(struct link_set *links, const struct probe_places *places, int file,
		  struct trace_events **events)
{
	int status = 0;
	char path[32];

	/* This names the very file that was analysed, though it be deleted or in a container. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	if (!events)
		return add_link(links, link_multi(places->program, path, places->offsets,
						  places->cookies, places->count, places->pid));
	for (size_t i = 0; i < places->count && status == 0; i++) {
		struct trace_site site = { places->program, path, places->offsets[i],
					   places->cookies[i] };

		status = add_link(links, places->pid ? trace_events__arm(events, &site, places->pid)
						     : link_one(&site));
	}
	return status;
}
