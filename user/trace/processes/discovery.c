#include "trace/processes/discovery.h"

#include <bpf/bpf.h>

#include "host/file_system.h"
#include "host/target_file.h"
#include "rbloupe.skel.h"
#include "trace/kernel/process_map.h"
#include "trace/limit_watch.h"
#include "trace/target.h"
#include "util/clock.h"

#define FIRST_STEP_NS NS_PER_MS
#define WATCH_NS (2 * NS_PER_S)
/* The kernel side gets this long to enter a new VM, since it can do so from its very start. */
#define HEAD_START_NS (30 * NS_PER_MS)
/* Each round of a scan can only miss the children of what the round before it found. */
#define MAX_ROUNDS 4

static void forget_libraries(const struct trace *trace, const struct arrival_record *record)
{
	if (record->type == RECORD_LIBRARIES)
		bpf_map_delete_elem(bpf_map__fd(trace->bpf->maps.programs_seen), &record->key);
}

void discovery__add_arrival(struct discovery *discovery, const struct arrival_record *record)
{
	uint64_t now = clock__now();

	if (discovery->count == MAX_ARRIVALS) {
		forget_libraries(discovery->trace, record);
		return;
	}
	discovery->arrivals[discovery->count++] = (struct arrival){ *record, now, now };
	discovery->next_ns = now;
}

/* The process may have executed yet another program, which the size tells well enough. */
static uint32_t kind_of_program(const struct trace *trace, const struct arrival_record *record)
{
	__cleanup(cleanup_fd) int held = target_file__hold_program((pid_t)record->pid);
	__cleanup(cleanup_fd) int file = -1;
	struct stat status;
	uint32_t kind;

	if (held < 0 || file_system__status(held, &status) ||
	    (uint64_t)status.st_size != record->size)
		return PROGRAM_UNKNOWN;
	file = target_file__open(held, "a program", ruby_binary__is_or_links_ruby);
	if (file < 0 && file != -ENOEXEC)
		return PROGRAM_UNKNOWN;
	kind = file < 0 ? PROGRAM_OTHER : PROGRAM_RUBY;
	bpf_map_update_elem(bpf_map__fd(trace->bpf->maps.programs_seen), &record->key, &kind,
			    BPF_ANY);
	return kind;
}

/* Returns whether to look again. */
static bool look_at(struct discovery *discovery, struct arrival *arrival)
{
	struct arrival_record *record = &arrival->record;
	uint64_t age_ns = clock__now() - arrival->since_ns;
	enum admission_result found;

	if (record->type == RECORD_EXEC && record->kind == PROGRAM_UNKNOWN)
		record->kind = kind_of_program(discovery->trace, record);
	if (record->type == RECORD_EXEC && record->kind != PROGRAM_RUBY)
		return false;
	found = admission__consider(discovery->admission, (pid_t)record->pid,
				    age_ns >= HEAD_START_NS);
	if (found != FOUND_NO_RUBY)
		forget_libraries(discovery->trace, record);
	arrival->next_ns = clock__now() + age_ns / 2 + FIRST_STEP_NS;
	return age_ns < WATCH_NS && (found == FOUND_UNSTARTED || found == FOUND_DOUBTED ||
				     (found == FOUND_NO_RUBY && record->type == RECORD_EXEC));
}

static void look_at_arrivals(struct discovery *discovery)
{
	discovery->next_ns = UINT64_MAX;
	for (size_t i = discovery->count; i-- > 0;) {
		struct arrival *arrival = &discovery->arrivals[i];

		if (clock__now() >= arrival->next_ns && !look_at(discovery, arrival))
			*arrival = discovery->arrivals[--discovery->count];
		else
			discovery->next_ns = clock__earlier(discovery->next_ns, arrival->next_ns);
	}
}

static void consider(pid_t pid, void *context)
{
	struct discovery *discovery = context;
	const struct trace *trace = discovery->trace;

	if ((target__is_family(trace->target) && !process_map__is_in_family(trace->bpf, pid)) ||
	    admission__consider(discovery->admission, pid, true) != FOUND_UNSTARTED)
		return;
	for (size_t i = 0; i < discovery->count; i++)
		if (discovery->arrivals[i].record.pid == (uint32_t)pid)
			return;
	discovery__add_arrival(discovery,
			       &(struct arrival_record){ RECORD_EXEC, pid, .kind = PROGRAM_RUBY });
}

static void join_family(pid_t pid, void *context)
{
	const struct trace *trace = ((struct discovery *)context)->trace;

	if (!process_map__is_in_family(trace->bpf, pid) &&
	    target__is_in_family(trace->target, pid) && process_map__join_family(trace->bpf, pid))
		trace->processes->must_scan = true;
}

void discovery__scan(struct discovery *discovery)
{
	const struct trace *trace = discovery->trace;
	struct known_binary *binary;

	trace->processes->must_scan = true;
	for (int round = 0; round < MAX_ROUNDS && trace->processes->must_scan; round++) {
		trace->processes->must_scan = false;
		if (!trace->started && target__is_family(trace->target))
			proc__each_process(join_family, discovery);
		limit_watch__begin_scan(trace->limit_watch);
		proc__each_process(consider, discovery);
	}
	for (size_t i = 0; (binary = catalog__at(trace->catalog, i)); i++)
		if (binary->installed && !binary->scanned_ns)
			binary->scanned_ns = clock__now();
}

void discovery__update(struct discovery *discovery)
{
	if (clock__now() >= discovery->next_ns)
		look_at_arrivals(discovery);
	if (discovery->trace->processes->must_scan)
		discovery__scan(discovery);
}
