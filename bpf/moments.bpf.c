#include "moments.h"

#include "call_counter.h"
#include "core/walking.h"
#include "frames/endpoints.h"

DEFINE_MAP(request_watches, LRU_HASH, MAX_WATCHED_THREADS, __u32, struct request_watch, 0);

static __always_inline struct request_watch *watch_of(__u32 tid)
{
	return settings.slow_ns ? bpf_map_lookup_elem(&request_watches, &tid) : NULL;
}

static __always_inline void send(void *record, __u64 size)
{
	if (platform_send(NULL, record, size))
		count_loss(LOSS_MOMENTS);
}

/* A page that is being moved cannot be read, and is taken to be as it was. */
static __always_inline __u64 request_now(const struct request_watch *watch)
{
	const struct request_place *place = &watch->place;
	__u64 cfp, object;

	if (bpf_probe_read_user(&cfp, sizeof(cfp), (void *)place->cfp))
		return watch->request;
	if (cfp >= place->frame || cfp < place->stack_start)
		return 0;
	if (bpf_probe_read_user(&object, sizeof(object), (void *)place->object))
		return watch->request;
	return object == watch->request || peek(place->iseq_field) == place->iseq ? object : 0;
}

/* With `is_doubtful`, a new request is taken to have begun at a time that is not known. */
static __noinline void check_request(struct request_watch *watch, __u32 tid, __u64 now,
				     bool is_doubtful)
{
	struct boundary_record record = {
		RECORD_BOUNDARY,
		watch->process,
		tid,
		.ended = watch->request,
		.begun = request_now(watch),
		.after = { now, bpf_get_current_task_btf()->se.sum_exec_runtime }
	};
	bool was_unread = watch->has_unread_waits;

	if (!is_doubtful)
		record.before = watch->known;
	watch->known = record.after;
	watch->has_unread_waits = false;
	if (record.begun == record.ended && !is_doubtful)
		return;
	watch->request = record.begun;
	watch->actor = 0;
	record.is_counted = record.ended && end_counting(watch, tid) && !is_doubtful;
	if (record.begun)
		begin_counting(&watch->counter, was_unread ? 0 : record.before.wall_ns);
	else
		watch->counter.from_ns = 0;
	send(&record, sizeof(record));
}

/*
 * Whether the same address may by now be another request's: that of a server which uses one env
 * for all, or one that the GC has freed while the thread was not looked at.
 */
static __always_inline bool may_be_reused(struct walk *walk, const struct request_watch *watch,
					  __u64 now)
{
	if (!watch->request || peek_word(walk, watch->place.object) != watch->request)
		return false;
	if (walk->actor && watch->actor && walk->actor != watch->actor)
		return true;
	return now - watch->known.wall_ns > settings.slow_ns / 4 &&
	       watch->epoch != walk->young_epoch &&
	       walk_epoch_of(walk, watch->request) == walk->young_epoch;
}

static __noinline struct request_watch *aim_watch(struct walk *walk)
{
	static const struct request_watch fresh;
	__u32 tid = walk->tid;
	struct request_watch *watch;

	bpf_map_update_elem(&request_watches, &tid, &fresh, BPF_ANY);
	watch = watch_of(tid);
	if (watch) {
		watch->process = walk->process;
		watch->place = walk->request_place;
	}
	return watch;
}

__noinline int follow_thread(struct walk *walk)
{
	struct request_watch *watch = walk ? watch_of(walk->tid) : NULL;
	__u64 now = bpf_ktime_get_ns();
	bool is_aimed = false;

	if (!walk || !settings.slow_ns)
		return 0;
	if (watch && watch->process != walk->process)
		watch = NULL;
	if (watch)
		check_request(watch, walk->tid, now, may_be_reused(walk, watch, now));
	if ((!watch || !watch->request) && add_request_place(walk)) {
		watch = aim_watch(walk);
		is_aimed = true;
	}
	if (!watch)
		return 0;
	if (is_aimed)
		check_request(watch, walk->tid, now, true);
	watch->actor = walk->actor ?: watch->actor;
	watch->epoch = walk->young_epoch;
	return 0;
}

__noinline int send_moment(struct moment_record *record)
{
	const struct request_watch *watch;

	if (!record || !settings.slow_ns)
		return 0;
	watch = watch_of(record->tid);
	record->type = RECORD_MOMENT;
	record->process = record->key.process;
	record->request = watch && watch->process == record->process ? watch->request : 0;
	record->call_site = record->request && watch->counter.from_ns ? watch->counter.site : 0;
	send(record, sizeof(*record));
	return 0;
}

__noinline int send_sample(struct walk *walk, __u32 weight)
{
	struct moment_record record = { .weight = weight };

	if (!walk)
		return 0;
	record.tid = walk->tid;
	record.gvl_waiters = walk->gvl_waiters;
	record.from_ns = record.until_ns = bpf_ktime_get_ns();
	record.key = walk->key;
	send_moment(&record);
	return 0;
}

__noinline int watch_leaving(__u32 tid, __u64 now, __u32 may_read, __u32 is_io)
{
	struct request_watch *watch = watch_of(tid);

	if (!watch)
		return 0;
	watch->is_still = may_read || watch->counter.from_ns;
	if (watch->is_still)
		check_request(watch, tid, now, false);
	else
		watch->has_unread_waits = true;
	watch->counter.waits += watch->request != 0;
	watch->counter.io_waits += watch->request && is_io;
	if (watch->counter.from_ns)
		count_call(watch, tid);
	return watch->request != 0;
}

__noinline int watch_walked_wait(__u32 tid)
{
	struct request_watch *watch = watch_of(tid);

	if (watch)
		watch->is_still = true;
	return 0;
}

/* While the hook rested, the thread may have run. */
__noinline int watch_coming(__u32 tid, __u64 now)
{
	struct request_watch *watch = watch_of(tid);

	if (!watch)
		return 0;
	if (watch->is_still && watch->known.wall_ns >= shared.wait_window.from_ns)
		watch->known.wall_ns = now;
	watch->is_still = false;
	return 0;
}
