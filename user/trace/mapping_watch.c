#include "trace/mapping_watch.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "host/perf.h"
#include "trace/kernel_error.h"

#define PAGES_PER_CPU 32

struct mapping_watch {
	int map; /* libbpf's reader wants one, though no program writes to these buffers */
	struct perf_buffer *buffer;
	void (*visit)(pid_t pid, const struct mapping *mapping, void *context);
	void *context;
	bool lost;
};

/* PERF_RECORD_MMAP2 */
struct mapping_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	uint32_t protection, flags;
	char path[];
};

static enum bpf_perf_event_ret on_record(void *context, int cpu, struct perf_event_header *header)
{
	const struct mapping_record *record = (const void *)header;
	struct mapping_watch *watch = context;

	(void)cpu;
	watch->lost |= header->type == PERF_RECORD_LOST;
	if (header->type == PERF_RECORD_MMAP2 && record->pid)
		watch->visit((pid_t)record->pid,
			     &(struct mapping){ .start = record->start,
						.end = record->start + record->length,
						.offset = record->offset,
						.device = makedev(record->major, record->minor),
						.inode = record->inode,
						.executable = record->protection & PROT_EXEC,
						.path = record->path },
			     watch->context);
	return LIBBPF_PERF_EVENT_CONT;
}

int mapping_watch__open(struct mapping_watch **opened, bool prompt, struct error *error)
{
	struct mapping_watch *watch = xcalloc(1, sizeof(*watch));
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.mmap = true,
		.mmap2 = true,
		.watermark = true,
		.wakeup_watermark = prompt ? 1 : PAGES_PER_CPU * getpagesize() / 2
	};
	int cause;

	watch->map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "mappings", sizeof(int),
				    sizeof(int), libbpf_num_possible_cpus(), NULL);
	if (watch->map >= 0)
		watch->buffer = perf_buffer__new_raw(watch->map, PAGES_PER_CPU, &attributes,
						     on_record, watch, NULL);
	cause = errno;
	*opened = watch->buffer ? watch : NULL;
	if (*opened)
		return 0;
	mapping_watch__close(watch);
	return kernel_error__explain(&(struct failed_step){ .status = -cause,
							    .action = "watch for new processes",
							    .opens_perf_events = true,
							    .maps_perf_buffers = true },
				     error);
}

void mapping_watch__close(struct mapping_watch *watch)
{
	if (!watch)
		return;
	perf_buffer__free(watch->buffer);
	cleanup_fd(&watch->map);
	free(watch);
}

int mapping_watch__fd(const struct mapping_watch *watch)
{
	return perf_buffer__epoll_fd(watch->buffer);
}

bool mapping_watch__take(struct mapping_watch *watch,
			 void (*visit)(pid_t pid, const struct mapping *mapping, void *context),
			 void *context)
{
	watch->visit = visit;
	watch->context = context;
	watch->lost = false;
	/* Looking at a perf buffer clears its readiness, so every one is read. */
	perf_buffer__consume(watch->buffer);
	return !watch->lost;
}
