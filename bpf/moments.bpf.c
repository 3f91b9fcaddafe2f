#include "moments.h"

#include "core/walking.h"
#include "frames/endpoints.h"

/* Of the value stack, this much has an object that is new in each call that does any work. */
#define CALL_WORDS 16
#define CALL_READS 6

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
		watch->waits,
		watch->request,
		request_now(watch),
		.after = { now, bpf_get_current_task_btf()->se.sum_exec_runtime }
	};

	if (!is_doubtful)
		record.before = watch->known;
	watch->known = record.after;
	if (record.begun == record.ended && !is_doubtful)
		return;
	watch->request = record.begun;
	watch->waits = watch->actor = 0;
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
	struct request_watch fresh = { walk->process, .place = walk->request_place };
	__u32 tid = walk->tid;

	bpf_map_update_elem(&request_watches, &tid, &fresh, BPF_ANY);
	return watch_of(tid);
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

static __noinline __u64 hash_values(__u64 end)
{
	__u64 words[CALL_WORDS], hash = 0;

	for (__u32 read = 1; read <= CALL_READS; read++) {
		bpf_probe_read_user(words, sizeof(words), (void *)(end - read * sizeof(words)));
		for (int i = 0; i < CALL_WORDS; i++)
			hash = hash * 31 + words[i];
	}
	return hash;
}

__noinline int note_call(struct walk *walk)
{
	struct request_watch *watch = walk ? watch_of(walk->tid) : NULL;

	if (!walk || !watch || !watch->request)
		return 0;
	watch->waits += !watch->waits;
	watch->is_still = true;
	watch->call_frame = peek_word(walk, watch->place.cfp);
	watch->call_values = peek_word(walk, watch->call_frame + walk->vm.layout.frame_sp);
	watch->call_hash = hash_values(watch->call_values);
	return 0;
}

__noinline int watch_leaving(__u32 tid, __u64 now, __u32 may_read)
{
	struct request_watch *watch = watch_of(tid);

	if (!watch)
		return 0;
	if (watch->call_frame && peek(watch->place.cfp) == watch->call_frame &&
	    hash_values(watch->call_values) == watch->call_hash) {
		__u32 record[] = { RECORD_SAME_CALL, watch->process, tid };

		send(record, sizeof(record));
	}
	watch->call_frame = 0;
	watch->is_still = may_read;
	if (may_read)
		check_request(watch, tid, now, false);
	watch->waits++;
	return watch->request != 0;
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
