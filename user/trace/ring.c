#include "trace/ring.h"

#include <errno.h>
#include <sys/epoll.h>

#include "rbloupe.skel.h"
#include "trace/kernel/kernel_error.h"
#include "trace/kernel/lasting_probes.h"
#include "trace/limit_watch.h"
#include "trace/names/operands.h"
#include "trace/processes/lifecycle.h"

/* Forks share their constants, so an ancestor will do if the process itself has ended. */
static void on_unread_string(const struct trace *trace, const struct unread_string_record *record)
{
	size_t length = record->length > MAX_NAME_BYTES ? MAX_NAME_BYTES : record->length;
	char bytes[MAX_NAME_BYTES];

	for (struct ruby_process *process = process_table__find(trace->processes, record->process);
	     process; process = process_table__find(trace->processes, process->parent)) {
		if (process__read_constant(process, record->address, bytes, length)) {
			dictionary__add_string(trace->dictionary, record->id, bytes, length,
					       length != record->length);
			return;
		}
	}
}

/* Each of these begins as a signal_record does. */
static void on_record_of_process(const struct trace *trace, const void *record, size_t size)
{
	const struct signal_record *head = record;
	struct ruby_process *process = process_table__find(trace->processes, head->process);

	if (!process)
		return;
	if (head->type == RECORD_TITLE)
		process__set_title(process, record);
	else if (head->type == RECORD_THREAD)
		limit_watch__add_thread(trace->limit_watch, process, record);
	else if (head->type == RECORD_LAST_MEMORY || head->type == RECORD_FORK_MEMORY)
		process__keep_memory(process, record);
	else if (head->type == RECORD_FORK_COPIED)
		process__read_inherited(process);
	else if (head->type == RECORD_FIRST_THREAD_END)
		process->lacks_first_thread = true;
	else if (head->type == RECORD_PROCESS_END)
		lifecycle__end(trace, process, record);
	CALL_FEATURES(trace, record, process, record, size);
	if (head->type == RECORD_FIRST_THREAD_END)
		lasting_probes__lose_first_thread(trace->lasting, process);
}

static int take_record(void *context, void *record, size_t size)
{
	const struct signal_record *head = record;
	struct ring *ring = context;
	const struct trace *trace = ring->trace;

	switch (head->type) {
	case RECORD_STRING:
	case RECORD_FRAME:
	case RECORD_STACK:
		dictionary__add_record(trace->dictionary, record);
		break;
	case RECORD_UNREAD_STRING:
		on_unread_string(trace, record);
		break;
	case RECORD_OPERANDS:
		operands__add(trace->operands, record, trace->limit_watch->out_of_memory);
		break;
	case RECORD_EXEC:
	case RECORD_LIBRARIES:
		discovery__add_arrival(ring->discovery, record);
		break;
	case RECORD_BYSTANDER:
		lasting_probes__spare_bystander(trace->lasting,
						catalog__by_id(trace->catalog, head->process));
		break;
	case RECORD_PROCESS:
		admission__take_entered(ring->admission, record);
		on_record_of_process(trace, record, size);
		break;
	default:
		on_record_of_process(trace, record, size);
	}
	return 0;
}

/* An epoll set sleeps through records that were sent without a wake-up, which poll would not. */
int ring__open(struct ring *ring, struct error *error)
{
	struct epoll_event readable = { .events = EPOLLIN | EPOLLET };
	int map = bpf_map__fd(ring->trace->bpf->maps.records);

	ring->records = ring_buffer__new(map, take_record, ring, NULL);
	ring->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (ring->records && ring->epoll >= 0 &&
	    !epoll_ctl(ring->epoll, EPOLL_CTL_ADD, map, &readable))
		return 0;
	return kernel_error__explain(
		&(struct failed_step){ .status = -errno, .action = "read the ring buffer" }, error);
}

void ring__close(struct ring *ring)
{
	cleanup_fd(&ring->epoll);
	ring_buffer__free(ring->records);
}
