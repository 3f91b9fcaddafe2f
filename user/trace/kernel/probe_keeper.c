#include "trace/kernel/probe_keeper.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/scheduling.h"
#include "trace/kernel/trace_events.h"
#include "util/clock.h"
#include "util/files/descriptors.h"
#include "util/out_of_memory.h"

/* The tracer gets this long to act first, since it may find that there is credit left. */
#define GRACE_MS 4
/* An alarm tells of a signal that may stop the tracer. Nothing tells of a debugger. */
#define LOOK_MS 40
#define ALERT_NS NS_PER_S
/* Checking on the tracer costs budget, so it is rarer while every probe has a limit anyway. */
#define BUDGETED_LOOK_MS 1000
/* strace stops the tracer briefly at each system call. A second look tells it from a debugger. */
#define SECOND_LOOK_MS 10
#define WORKER_STACK_BYTES (64 << 10)
#define WORKER_POLL_US 1000

struct held_set {
	uint64_t number;
	pid_t pid;
	uint8_t account;
	bool is_on_credit;
	int program; /* its descriptor */
	struct link_set links;
	uint64_t cpu_ns; /* of putting it in, which is about that of taking it out */
};

struct removal {
	struct link_set links;
	uint64_t start_ns;
};

struct keeper {
	struct keeper_options options;
	struct held_set *sets;
	size_t count, capacity;
	struct trace_events *events[OTHER_FILE + 1];
	uint64_t looked_ns, alert_until_ns;
	uint64_t removed_ns;	/* when the removals so far should be done with the kernel's lock */
	uint64_t traced_cpu_ns; /* the tracer's CPU clock, if a debugger held it at the last look */
};

/* How many threads are closing links, and how many are removing trace events. */
static unsigned int closers, removers;

static void in_background(unsigned int *workers, void *(*work)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	__atomic_fetch_add(workers, 1, __ATOMIC_SEQ_CST);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
	if (pthread_create(&thread, &attributes, work, argument))
		work(argument);
	pthread_attr_destroy(&attributes);
}

static void await(const unsigned int *workers)
{
	while (__atomic_load_n(workers, __ATOMIC_SEQ_CST))
		usleep(WORKER_POLL_US);
}

static void close_links(const struct link_set *links)
{
	for (size_t i = 0; i < links->count; i++)
		close(links->items[i]);
}

static void *remove_in_turn(void *argument)
{
	struct removal *removal = argument;
	struct timespec start = { (time_t)(removal->start_ns / NS_PER_S),
				  (long)(removal->start_ns % NS_PER_S) };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &start, NULL);
	close_links(&removal->links);
	free(removal);
	__atomic_fetch_sub(&closers, 1, __ATOMIC_SEQ_CST);
	return NULL;
}

/*
 * Closing a link first holds a lock that every fork on the host needs, and then waits for long. So
 * each has a thread, and they start in turn, or a fork would have to queue behind them all. A probe
 * in a whole file has a link of its own, if not all share one.
 */
static void take_out(struct keeper *keeper, size_t index)
{
	const struct held_set *set = &keeper->sets[index];
	size_t step = set->pid ? set->links.count : 1;
	const struct probe_account *account = &keeper->options.shared->accounts[set->account];
	uint64_t now = clock__now();
	/* One that has spent its budget cannot wait. */
	bool is_costing = set->account && account->spent_ns >= account->limit_ns;

	for (size_t i = 0; i < set->links.count; i += step) {
		struct removal *some = xcalloc(1, sizeof(*some));

		memcpy(some->links.items, set->links.items + i, step * sizeof(*some->links.items));
		some->links.count = step;
		keeper->removed_ns = keeper->removed_ns > now ? keeper->removed_ns : now;
		some->start_ns = is_costing ? now : keeper->removed_ns;
		keeper->removed_ns += set->cpu_ns * step / set->links.count;
		in_background(&closers, remove_in_turn, some);
	}
	keeper->sets[index] = keeper->sets[--keeper->count];
}

static void *remove_events(void *events)
{
	trace_events__remove(events);
	__atomic_fetch_sub(&removers, 1, __ATOMIC_SEQ_CST);
	return NULL;
}

static void forget_file(struct keeper *keeper, uint32_t file)
{
	if (keeper->events[file])
		in_background(&removers, remove_events, keeper->events[file]);
	keeper->events[file] = NULL;
}

/* Notes the CPU time at which the window ends, unless the kernel side has ended the count. */
static void stop_account(struct keeper *keeper, const struct held_set *set, uint64_t now)
{
	struct probe_account *account = &keeper->options.shared->accounts[set->account];

	if (__atomic_exchange_n(&account->counting, false, __ATOMIC_SEQ_CST) || !account->passed_ns)
		account->stopped_cpu_ns = clock__cpu_of(set->pid) ?: 1;
	if (!account->passed_ns)
		account->passed_ns = now;
}

static void drop_all(struct keeper *keeper)
{
	uint64_t now = clock__now();

	if (keeper->count)
		__atomic_store_n(&keeper->options.shared->dropped_ns, now, __ATOMIC_SEQ_CST);
	while (keeper->count) {
		if (keeper->sets[keeper->count - 1].account)
			stop_account(keeper, &keeper->sets[keeper->count - 1], now);
		take_out(keeper, keeper->count - 1);
	}
}

/* Returns whether some are still within their grace. */
static bool take_out_overdue(struct keeper *keeper)
{
	uint64_t now = clock__now();
	bool pending = false;

	for (size_t i = keeper->count; i-- > 0;) {
		const struct held_set *set = &keeper->sets[i];
		uint64_t passed_ns = keeper->options.shared->accounts[set->account].passed_ns;

		if (!set->account || !passed_ns)
			continue;
		if (now < passed_ns + GRACE_MS * NS_PER_MS) {
			pending = true;
			continue;
		}
		stop_account(keeper, set, now);
		take_out(keeper, i);
	}
	return pending;
}

static int take_alarm(void *context, void *record, size_t size)
{
	uint32_t alarm = *(uint32_t *)record;
	pid_t pid = (pid_t)(alarm % (1U << TID_BITS));
	struct keeper *keeper = context;
	int program = keeper->options.programs[(alarm >> TID_BITS) % PROBE_PROGRAMS];

	(void)size;
	if (pid == keeper->options.tracer)
		keeper->alert_until_ns = clock__now() + ALERT_NS;
	for (size_t i = keeper->count; i-- > 0;)
		if (keeper->sets[i].is_on_credit && keeper->sets[i].pid == pid &&
		    keeper->sets[i].program == program)
			take_out(keeper, i);
	return 0;
}

static void look_at_tracer(struct keeper *keeper)
{
	pid_t tracer = keeper->options.tracer;
	char state = proc__state(tracer);
	uint64_t cpu_ns = state == 't' ? clock__cpu_of(tracer) : 0;

	if (state == 'T' || (cpu_ns && cpu_ns == keeper->traced_cpu_ns))
		drop_all(keeper);
	keeper->traced_cpu_ns = cpu_ns;
	keeper->looked_ns = clock__now();
}

static int ms_to_next_look(const struct keeper *keeper)
{
	uint64_t now = clock__now(), gap_ms = BUDGETED_LOOK_MS, gone_ms;

	for (size_t i = 0; i < keeper->count; i++)
		if (!keeper->sets[i].account && !keeper->sets[i].is_on_credit)
			gap_ms = LOOK_MS;
	if (keeper->traced_cpu_ns || now < keeper->alert_until_ns)
		gap_ms = SECOND_LOOK_MS;
	gone_ms = (now - keeper->looked_ns) / NS_PER_MS;
	return gone_ms < gap_ms ? (int)(gap_ms - gone_ms) : 0;
}

static struct keeper_answer attach(struct keeper *keeper, const struct keeper_request *request,
				   int file)
{
	struct held_set set = { .number = request->set,
				.pid = request->places.pid,
				.account = request->account,
				.is_on_credit = request->is_on_credit,
				.program = request->places.program };
	uint64_t cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID);
	int status = links__attach(&set.links, &request->places, file,
				   keeper->options.by_trace_events ? &keeper->events[request->file]
								   : NULL);

	set.cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	ARRAY_PUSH(keeper->sets, keeper->count, keeper->capacity, set);
	if (status)
		take_out(keeper, keeper->count - 1);
	return (struct keeper_answer){ status, set.cpu_ns };
}

static void detach(struct keeper *keeper, uint64_t number, bool now)
{
	for (size_t i = 0; i < keeper->count; i++) {
		if (keeper->sets[i].number != number)
			continue;
		if (now) {
			close_links(&keeper->sets[i].links);
			keeper->sets[i].links.count = 0;
		}
		take_out(keeper, i);
		return;
	}
	/* They may be on their way out. */
	if (now)
		await(&closers);
}

static void obey(struct keeper *keeper, const struct keeper_request *request, int file)
{
	struct keeper_answer answer = { 0 };

	if (request->order == ORDER_ATTACH) {
		answer = attach(keeper, request, file);
	} else if (request->order == ORDER_DROP_ALL) {
		drop_all(keeper);
		await(&closers);
	} else if (request->order == ORDER_FORGET_FILE) {
		forget_file(keeper, request->file);
	} else {
		detach(keeper, request->set, request->order == ORDER_DETACH_NOW);
	}
	if (request->order != ORDER_DETACH && request->order != ORDER_FORGET_FILE)
		send(keeper->options.socket, &answer, sizeof(answer), MSG_NOSIGNAL);
}

/* Returns false once the tracer is gone. */
static bool take_request(struct keeper *keeper)
{
	struct keeper_request request;
	__cleanup(cleanup_fd) int file = -1;
	ssize_t length = descriptors__receive(keeper->options.socket, &request, sizeof(request),
					      &file, MSG_DONTWAIT);

	if (length <= 0)
		return length < 0 && errno == EAGAIN;
	obey(keeper, &request, file);
	return true;
}

/* The keeper must not get the signals meant for the tracer, nor keep the tracer's pipes open. */
static void stand_apart(const struct keeper_options *options)
{
	int kept[PROBE_PROGRAMS + 2] = { options->socket, options->alarms };
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	scheduling__ask_to_run_promptly();
	prctl(PR_SET_NAME, "probe-keeper");
	memcpy(kept + 2, options->programs, sizeof(options->programs));
	descriptors__close_others(0, kept, ARRAY_SIZE(kept));
	out_of_memory__leave_to_parent();
}

static void keep_watch(struct keeper *keeper, struct ring_buffer *alarms)
{
	struct pollfd sources[] = { { .fd = keeper->options.socket, .events = POLLIN },
				    { .fd = keeper->options.alarms, .events = POLLIN } };

	while (!sources[0].revents || take_request(keeper)) {
		bool pending;

		ring_buffer__consume(alarms);
		pending = take_out_overdue(keeper);
		if (keeper->count && !ms_to_next_look(keeper))
			look_at_tracer(keeper);
		poll(sources, ARRAY_SIZE(sources),
		     !keeper->count ? -1
		     : pending	    ? GRACE_MS
				    : ms_to_next_look(keeper));
	}
}

void probe_keeper__run(const struct keeper_options *options)
{
	struct keeper keeper = { .options = *options };
	struct ring_buffer *alarms;

	stand_apart(options);
	alarms = ring_buffer__new(options->alarms, take_alarm, &keeper, NULL);
	if (alarms)
		keep_watch(&keeper, alarms);
	drop_all(&keeper);
	await(&closers);
	for (uint32_t file = 0; file < ARRAY_SIZE(keeper.events); file++)
		forget_file(&keeper, file);
	await(&removers);
	ring_buffer__free(alarms);
	free(keeper.sets);
}
