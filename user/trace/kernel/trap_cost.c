#include "trace/kernel/trap_cost.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "abi.h"
#include "trace/kernel/trace_events.h"
#include "util/clock.h"
#include "util/log.h"

#define BATCHES 35
#define HITS_PER_BATCH 8

/* Under a probe the kernel emulates the first instruction of this, and single-steps the second. */
void probe_target__run(void);
extern const char probe_target__emulated_site[], probe_target__stepped_site[];

__asm__(".pushsection .text\n"
	".balign 4\n"
	".globl probe_target__run, probe_target__emulated_site, probe_target__stepped_site\n"
	".hidden probe_target__run, probe_target__emulated_site, probe_target__stepped_site\n"
	".type probe_target__run, %function\n"
	"probe_target__run:\n"
	"probe_target__emulated_site:\n" JUMP_INSTRUCTION " probe_target__stepped_site\n"
	"probe_target__stepped_site:\n" MOVE_INSTRUCTION "\n"
	"	ret\n"
	".size probe_target__run, . - probe_target__run\n"
	".popsection\n");

static bool to_file_offset(const struct mapping *mapping, void *context)
{
	uint64_t *address = context;

	if (*address < mapping->start || *address >= mapping->end)
		return false;
	*address += mapping->offset - mapping->start;
	return true;
}

/* The median of many short batches, so that those that are preempted do not count. */
static uint32_t time_a_hit(void)
{
	uint64_t times[BATCHES];

	for (size_t i = 0; i < BATCHES; i++) {
		uint64_t start = clock__now();

		for (int hit = 0; hit < HITS_PER_BATCH; hit++)
			probe_target__run();
		times[i] = (clock__now() - start) / HITS_PER_BATCH;
	}
	qsort(times, BATCHES, sizeof(*times), by_leading_key);
	return times[BATCHES / 2];
}

static int attach(struct probe_set **set, const struct programs *programs, int file,
		  const char *site)
{
	uint64_t offset = (uintptr_t)site;

	if (file < 0 || proc__each_mapping(getpid(), to_file_offset, &offset) != 1)
		return -ENOENT;
	return probe_set__attach_blank(set, programs->probes, file, offset, getpid());
}

static int measure(const struct programs *programs)
{
	__cleanup(cleanup_fd) int file = proc__open(getpid(), "exe", O_RDONLY);
	__cleanup(probe_set__detach) struct probe_set *emulated = NULL;
	__cleanup(probe_set__detach) struct probe_set *stepped = NULL;
	__u32 *costs = programs->shared->trap_ns, both;
	int status = attach(&emulated, programs, file, probe_target__emulated_site);

	if (status)
		return status;
	costs[0] = time_a_hit();
	status = attach(&stepped, programs, file, probe_target__stepped_site);
	if (status)
		return status;
	both = time_a_hit();
	costs[1] = both > 2 * costs[0] ? both - costs[0] : costs[0];
	for (uint32_t slot = 0; slot < programs__settings(programs)->walk_slots; slot++)
		programs->shared->claims[slot].tally = (struct cpu_tally){ 0 };
	log__debug("a probe's hit costs %u ns, or %u ns if single-stepped", costs[0], costs[1]);
	return 0;
}

const char *trap_cost__measure(const struct programs *programs)
{
	int status;

	if (programs->by_trace_events)
		trace_events__remove_abandoned();
	status = measure(programs);
	probes__forget_file(programs->probes, OTHER_FILE);
	if (status == 0)
		return NULL;
	if (!programs->by_trace_events)
		return "the cost of a probe could not be measured";
	if (status == -EPERM || status == -EACCES)
		return "on this kernel, probes in single processes need a writable "
		       "/sys/kernel/tracing, or CAP_SYS_ADMIN and CAP_DAC_OVERRIDE to mount one";
	return "this kernel can put probes in single processes neither by a link nor by tracefs";
}
