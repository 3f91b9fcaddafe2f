#include "trace/features/waits/wait_kinds.h"

#include "util/names/origin.h"
#include "util/text.h"

#define MOST_SCHEDULER_FRAMES 16
/* A pool's thread takes its work near the root of its stack. */
#define MOST_POOL_FRAMES 12
#define MOST_SERVER_FRAMES 64

/* Before Ruby 3.3 a label has no class, so all of this goes by the method's own name. */
static const char *method_of(struct dictionary_leaf frame)
{
	const char *mark = strrchr(frame.label, '#') ?: strrchr(frame.label, '.');

	return mark ? mark + 1 : frame.label;
}

/* The outermost call of one of Fiber::Scheduler's hooks, if there is one near the leaf. */
static struct dictionary_leaf find_hook(const struct dictionary *dictionary, uint64_t stack)
{
	struct dictionary_leaf frame = dictionary__leaf(dictionary, stack), hook = { 0 };

	for (int i = 0; frame.node && i < MOST_SCHEDULER_FRAMES; i++) {
		if (text__is_among(method_of(frame),
				   WORDS("kernel_sleep", "block", "io_wait", "io_read", "io_write",
					 "io_pread", "io_pwrite", "io_select", "process_wait",
					 "address_resolve", "blocking_operation_wait")))
			hook = frame;
		frame = dictionary__caller(dictionary, frame);
	}
	return hook;
}

bool wait_kinds__is_scheduled(const struct dictionary *dictionary, uint64_t stack)
{
	return find_hook(dictionary, stack).node;
}

/* A ConditionVariable waits through its mutex's `sleep`. A host's name is looked up by a thread. */
static enum wait kind_of_call(const struct dictionary *dictionary, struct dictionary_leaf call,
			      enum wait seen)
{
	const char *method = method_of(call);
	struct dictionary_leaf caller = dictionary__caller(dictionary, call);

	if (strcmp(method, "sleep") == 0)
		return text__is_among(method_of(caller), WORDS("wait", "wait_for_cond")) &&
				       origin__of(caller.path).kind == ORIGIN_CORE
			       ? WAIT_LOCK
			       : WAIT_SLEEP;
	if (text__is_among(method, WORDS("lock", "synchronize", "enter", "pop", "push", "join",
					 "value", "take", "receive", "yield")))
		return WAIT_LOCK;
	return strstr(call.label, "Socket") || strstr(call.label, "Addrinfo") ? WAIT_IO : seen;
}

static bool is_gem_among(struct origin origin, const char *const *names)
{
	for (; origin.kind == ORIGIN_GEM && *names; names++)
		if (strlen(*names) == origin.name_length &&
		    memcmp(*names, origin.name, origin.name_length) == 0)
			return true;
	return false;
}

/* Whether the call waits in a server's own code, or in a thread that only a library runs. */
static bool is_in_library_loop(const struct dictionary *dictionary, struct dictionary_leaf call,
			       enum wait kind)
{
	bool awaits_work = kind != WAIT_IO || strcmp(method_of(call), "select") == 0;
	struct dictionary_leaf frame = call;

	for (int i = 0; frame.node; i++, frame = dictionary__caller(dictionary, frame)) {
		struct origin origin = origin__of(frame.path);

		/* The frameworks tell a request where endpoints cannot be named. */
		if (origin.kind == ORIGIN_APPLICATION || i == MOST_SERVER_FRAMES ||
		    is_gem_among(origin,
				 WORDS("rack", "railties", "actionpack", "sinatra", "activejob")))
			return false;
		if (is_gem_among(origin, WORDS("puma", "unicorn", "pitchfork", "passenger",
					       "phusion_passenger", "thin", "webrick", "falcon",
					       "sidekiq", "resque", "good_job", "solid_queue",
					       "delayed_job", "shoryuken")))
			return !strstr(method_of(call), "writ");
		awaits_work |= is_gem_among(origin, WORDS("async-http", "rb-inotify"));
	}
	return awaits_work;
}

static bool takes_from_pool(const struct dictionary *dictionary, struct waiter waiter,
			    struct dictionary_leaf call)
{
	if ((waiter.thread_flags & THREAD_IS_MAIN) || strcmp(method_of(call), "pop") != 0)
		return false;
	for (int i = 0; call.node && i < MOST_POOL_FRAMES; i++)
		call = dictionary__caller(dictionary, call);
	return !call.node;
}

enum wait wait_kinds__judge(const struct dictionary *dictionary, struct waiter waiter,
			    enum wait seen)
{
	struct dictionary_leaf call = dictionary__leaf(dictionary, waiter.stack), hook = { 0 };
	enum wait kind;

	if (!wait__is_blocked(seen) || !call.node)
		return seen;
	if (waiter.thread_flags & THREAD_IN_FIBER)
		hook = find_hook(dictionary, waiter.stack);
	if (hook.node) {
		call = dictionary__caller(dictionary, hook);
		seen = strcmp(method_of(hook), "block") == 0 ? WAIT_LOCK : WAIT_IO;
	}
	kind = kind_of_call(dictionary, call, seen);
	if (waiter.is_in_endpoint)
		return kind;
	return strstr(method_of(call), "accept") || takes_from_pool(dictionary, waiter, call) ||
			       is_in_library_loop(dictionary, call, kind)
		       ? WAIT_IDLE
		       : kind;
}
