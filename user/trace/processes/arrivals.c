/*
 * Follows up on the processes that may be Rubies which the kernel side cannot enter by itself: see
 * bpf/core/arrivals.bpf.c. Each is looked at ever more slowly, until it is clear what it is.
 */
#include <bpf/bpf.h>

#include "host/file_system.h"
#include "host/target_file.h"
#include "trace/session.h"
#include "util/clock.h"

#define FIRST_STEP_NS NS_PER_MS
#define WATCH_NS (2 * NS_PER_S)
/* The kernel side gets this long to enter a new VM, since it can do so from its very start. */
#define HEAD_START_NS (30 * NS_PER_MS)

static void forget_libraries(const struct tracer *tracer, const struct arrival_record *record)
{
	if (record->type == RECORD_LIBRARIES)
		bpf_map_delete_elem(tracer->programs.maps.programs_seen, &record->key);
}

void arrivals__add(struct tracer *tracer, const struct arrival_record *record)
{
	struct arrivals *all = &tracer->arrivals;
	uint64_t now = clock__now();

	if (all->count == MAX_ARRIVALS) {
		forget_libraries(tracer, record);
		return;
	}
	all->items[all->count++] = (struct arrival){ *record, now, now };
	all->next_ns = now;
}

void arrivals__watch(struct tracer *tracer, pid_t pid)
{
	for (size_t i = 0; i < tracer->arrivals.count; i++)
		if (tracer->arrivals.items[i].record.pid == (uint32_t)pid)
			return;
	arrivals__add(tracer, &(struct arrival_record){ RECORD_EXEC, pid, .kind = PROGRAM_RUBY });
}

/* The process may have executed yet another program, which the size tells well enough. */
static uint32_t kind_of_program(const struct tracer *tracer, const struct arrival_record *record)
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
	bpf_map_update_elem(tracer->programs.maps.programs_seen, &record->key, &kind, BPF_ANY);
	return kind;
}

/* Returns whether to look again. */
static bool look_at(struct tracer *tracer, struct arrival *arrival)
{
	struct arrival_record *record = &arrival->record;
	uint64_t age_ns = clock__now() - arrival->since_ns;
	enum finding finding;

	if (record->type == RECORD_EXEC && record->kind == PROGRAM_UNKNOWN)
		record->kind = kind_of_program(tracer, record);
	if (record->type == RECORD_EXEC && record->kind != PROGRAM_RUBY)
		return false;
	finding = discovery__consider(tracer, (pid_t)record->pid, age_ns >= HEAD_START_NS);
	if (finding != FOUND_NO_RUBY)
		forget_libraries(tracer, record);
	arrival->next_ns = clock__now() + age_ns / 2 + FIRST_STEP_NS;
	return age_ns < WATCH_NS && (finding == FOUND_UNSTARTED ||
				     (finding == FOUND_NO_RUBY && record->type == RECORD_EXEC));
}

void arrivals__update(struct tracer *tracer)
{
	struct arrivals *all = &tracer->arrivals;

	if (clock__now() < all->next_ns)
		return;
	all->next_ns = UINT64_MAX;
	for (size_t i = all->count; i-- > 0;) {
		if (clock__now() >= all->items[i].next_ns && !look_at(tracer, &all->items[i]))
			all->items[i] = all->items[--all->count];
		else
			all->next_ns = clock__earlier(all->next_ns, all->items[i].next_ns);
	}
}
