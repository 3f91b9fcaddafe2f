#include "trace/guard.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "util/clock.h"

/* The tracer gets this long to act first, since it may find that there is credit left. */
#define GRACE_MS 4

struct guard {
	struct probe_account *accounts;
	struct ring_buffer *alarms;
	int stop;
	pthread_t thread;
	pthread_mutex_t lock;
	struct held {
		struct probe_set *probes;
		pid_t pid;
		uint64_t stopped_cpu_ns;
	} held[MAX_ACCOUNTS];
};

/* Returns whether some are still within their grace. */
static bool take_out_overdue(struct guard *guard)
{
	uint64_t now = clock__now();
	bool pending = false;

	pthread_mutex_lock(&guard->lock);
	for (size_t i = 1; i < MAX_ACCOUNTS; i++) {
		struct probe_account *account = &guard->accounts[i];
		struct held *held = &guard->held[i];

		if (!held->probes || !account->passed_ns)
			continue;
		if (now < account->passed_ns + GRACE_MS * NS_PER_MS) {
			pending = true;
			continue;
		}
		if (__atomic_exchange_n(&account->counting, false, __ATOMIC_SEQ_CST))
			held->stopped_cpu_ns = clock__cpu_of(held->pid);
		probe_set__detach(&held->probes);
	}
	pthread_mutex_unlock(&guard->lock);
	return pending;
}

static void *keep_watch(void *context)
{
	struct guard *guard = context;
	struct pollfd sources[] = { { .fd = guard->stop, .events = POLLIN },
				    { .fd = ring_buffer__epoll_fd(guard->alarms),
				      .events = POLLIN } };

	while (!sources[0].revents) {
		ring_buffer__consume(guard->alarms);
		poll(sources, ARRAY_SIZE(sources), take_out_overdue(guard) ? GRACE_MS : -1);
	}
	return NULL;
}

static int ignore_alarm(void *context, void *record, size_t size)
{
	(void)context, (void)record, (void)size;
	return 0;
}

static void release(struct guard *guard)
{
	ring_buffer__free(guard->alarms);
	cleanup_fd(&guard->stop);
	free(guard);
}

struct guard *guard__start(const struct programs *programs)
{
	struct guard *guard = xcalloc(1, sizeof(*guard));
	sigset_t all, before;
	bool started;

	guard->accounts = programs->shared->accounts;
	guard->alarms = ring_buffer__new(programs->maps.alarms, ignore_alarm, NULL, NULL);
	guard->stop = eventfd(0, EFD_CLOEXEC);
	pthread_mutex_init(&guard->lock, NULL);
	/* Signals are for the main thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	started = guard->alarms && guard->stop >= 0 &&
		  pthread_create(&guard->thread, NULL, keep_watch, guard) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (started)
		return guard;
	release(guard);
	return NULL;
}

void guard__stop(struct guard *guard)
{
	if (!guard)
		return;
	eventfd_write(guard->stop, 1);
	pthread_join(guard->thread, NULL);
	release(guard);
}

void guard__hold(struct guard *guard, uint8_t account, struct probe_set *probes, pid_t pid)
{
	pthread_mutex_lock(&guard->lock);
	guard->held[account] = (struct held){ probes, pid, 0 };
	pthread_mutex_unlock(&guard->lock);
}

struct probe_set *guard__release(struct guard *guard, uint8_t account)
{
	struct probe_set *probes;

	pthread_mutex_lock(&guard->lock);
	probes = guard->held[account].probes;
	guard->held[account].probes = NULL;
	pthread_mutex_unlock(&guard->lock);
	return probes;
}

bool guard__extend(struct guard *guard, uint8_t account, uint64_t limit_ns)
{
	struct probe_account *extended = &guard->accounts[account];
	bool counting;

	pthread_mutex_lock(&guard->lock);
	counting = extended->counting;
	if (counting) {
		extended->limit_ns = limit_ns;
		__atomic_store_n(&extended->passed_ns, 0, __ATOMIC_SEQ_CST);
	}
	pthread_mutex_unlock(&guard->lock);
	return counting;
}

uint64_t guard__stopped_at(struct guard *guard, uint8_t account)
{
	uint64_t cpu_ns;

	pthread_mutex_lock(&guard->lock);
	cpu_ns = guard->held[account].stopped_cpu_ns;
	pthread_mutex_unlock(&guard->lock);
	return cpu_ns;
}
