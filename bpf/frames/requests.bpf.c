#include "frames/requests.h"

#include "walker/cache.h"
#include "walker/flags.h"

#define OPEN_REQUESTS 4
#define SEARCHED_ENTRIES 64 /* the last of an env, since Rails adds its own late */
#define AMBIGUOUS 1	    /* no Symbol is this */
#define NUMBER_MASK 0xffffULL

/* struct st_table_entry. Only addresses are compared: no key or value is looked into. */
struct hash_entry {
	__u64 hash, key, value;
};

_Static_assert(SEARCHED_ENTRIES * sizeof(struct hash_entry) <= sizeof(((struct walk *)0)->frames),
	       "they fit");

struct process_requests {
	__u32 process;
	__u32 last_number;
	__u64 controller_hash, route_hash; /* of their keys in an env; 0 until they are known */
	__u64 action_key;		   /* :action */
	/* `check` holds its number, and matches neither after a GC nor if it is torn. */
	struct open_request {
		__u64 env, check;
	} open[OPEN_REQUESTS];
};

DEFINE_MAP(requests, ARRAY, REQUEST_SLOTS, __u32, struct process_requests, 0);

/* NULL until the process has been seen in an action. */
static __always_inline struct process_requests *requests_of(const struct walk *walk)
{
	struct process_requests *own =
		bpf_map_lookup_elem(&requests, &(__u32){ walk->process % REQUEST_SLOTS });

	if (!own || own->process == walk->process)
		return own;
	if (!walk->action || !walk->rack_env)
		return NULL;
	*own = (struct process_requests){ .process = walk->process };
	return own;
}

static __always_inline __u64 check_of(const struct walk *walk, __u64 env, __u64 number)
{
	return (mix(mix(mix(walk->young_epoch, walk->process), env), number) & ~NUMBER_MASK) |
	       number;
}

static __always_inline bool is_hash(struct walk *walk, __u64 value, bool is_large)
{
	__u64 flags = value % RUBY_VALUE_SIZE ? 0 : peek_word(walk, value);

	return (flags & (RUBY_T_MASK | RUBY_HASH_IS_LARGE)) ==
	       (RUBY_T_HASH | (is_large ? RUBY_HASH_IS_LARGE : 0));
}

/* Copies the last entries of an env to walk->frames, and gives their number. */
__noinline __u32 read_entries(struct walk *walk, __u64 env)
{
	__u64 bound, count;

	if (!walk || !is_hash(walk, env, true))
		return 0;
	bound = peek_word(walk, env + RUBY_HASH_ENTRIES_BOUND);
	count = bound < SEARCHED_ENTRIES ? bound : SEARCHED_ENTRIES;
	WALK_BOUND(count);
	if (count > SEARCHED_ENTRIES ||
	    bpf_probe_read_user(walk->frames, count * sizeof(struct hash_entry),
				(struct hash_entry *)peek_word(walk, env + RUBY_HASH_ENTRIES) +
					bound - count))
		return 0;
	return count;
}

static __always_inline const struct hash_entry *entry_at(const struct walk *walk, __u32 index)
{
	return (const struct hash_entry *)walk->frames + index % SEARCHED_ENTRIES;
}

/* In a small Hash, the other half of the first pair whose key, or else value, is `wanted`; or 0. */
__noinline __u64 other_half(struct walk *walk, __u64 hash, __u64 wanted, __u32 is_value)
{
	__u64 *words = walk ? (__u64 *)walk->values : NULL, found = 0;

	if (!words || !is_hash(walk, hash, false) ||
	    bpf_probe_read_user(words, 2ULL * RUBY_HASH_PAIR_COUNT * RUBY_VALUE_SIZE,
				(void *)(hash + RUBY_HASH_PAIRS)))
		return 0;
	for (__u32 i = 0; i < 2 * RUBY_HASH_PAIR_COUNT; i += 2) {
		if (words[i + (is_value & 1)] != wanted)
			continue;
		/* In the route "search#search", one String is both the controller and the action.
		 */
		if (found && words[i + (~is_value & 1)] != found)
			return AMBIGUOUS;
		found = words[i + (~is_value & 1)];
		if (!is_value)
			break;
	}
	return found;
}

__noinline int learn_entry(struct walk *walk, struct process_requests *own, __u32 index,
			   __u64 action)
{
	if (!walk || !own || own->action_key)
		return 0;
	own->action_key = other_half(walk, entry_at(walk, index)->value, action, true);
	if (own->action_key > AMBIGUOUS)
		own->route_hash = entry_at(walk, index)->hash;
	return 0;
}

__noinline int learn_env(struct walk *walk, __u64 controller, __u64 action)
{
	struct process_requests *own;
	__u32 count;

	if (!walk)
		return 0;
	walk->action = walk->endpoint.id;
	own = requests_of(walk);
	if (!own || (own->controller_hash && own->route_hash))
		return 0;
	count = read_entries(walk, walk->rack_env);
	if (!own->route_hash)
		own->action_key = 0;
	for (__u32 i = 0; i < SEARCHED_ENTRIES && i < count; i++) {
		learn_entry(walk, own, i, action);
		if (entry_at(walk, i)->value == controller)
			own->controller_hash = entry_at(walk, i)->hash;
	}
	return 0;
}

__noinline __u64 value_by_hash(struct walk *walk, __u32 count, __u64 hash)
{
	for (__u32 i = 0; walk && i < SEARCHED_ENTRIES && i < count; i++)
		if (entry_at(walk, i)->hash == hash)
			return entry_at(walk, i)->value;
	return 0;
}

/* Only a pair of a class and an action that a stack has shown is in the cache. */
__noinline __u64 endpoint_in_env(struct walk *walk, struct process_requests *own, __u64 env)
{
	__u64 controller, action, id;
	__u32 count;

	if (!walk || !own || !own->controller_hash || !own->route_hash)
		return 0;
	count = read_entries(walk, env);
	controller = value_by_hash(walk, count, own->controller_hash);
	action = other_half(walk, value_by_hash(walk, count, own->route_hash), own->action_key,
			    false);
	if (!controller || !action)
		return 0;
	id = cached_by_key(walk,
			   endpoint_key(walk, SOURCE_ACTION,
					peek_word(walk, controller + RUBY_BASIC_CLASS), action));
	return id & 1 ? id : 0;
}

__noinline int follow_request(struct walk *walk, struct count_key *key)
{
	struct process_requests *own = walk ? requests_of(walk) : NULL;
	__u64 env, endpoint, number;

	if (!own || !key)
		return 0;
	env = walk->rack_env;
	endpoint = endpoint_in_env(walk, own, env);
	if (endpoint) {
		key->endpoint = walk->action = endpoint;
		return 0;
	}
	for (int i = 0; i < OPEN_REQUESTS; i++) {
		number = own->open[i].check & NUMBER_MASK;
		if (own->open[i].check == check_of(walk, env, number)) {
			key->request = number;
			return 0;
		}
	}
	/* A server that uses one env for all requests has an old one. */
	if (!is_hash(walk, env, true) || is_old(walk, env))
		return 0;
	number = __sync_fetch_and_add(&own->last_number, 1) % NUMBER_MASK + 1;
	own->open[number % OPEN_REQUESTS] =
		(struct open_request){ env, check_of(walk, env, number) };
	key->request = number;
	return 0;
}

__noinline int settle_request(struct walk *walk, struct process_requests *own, __u32 index)
{
	struct request_record record = { .type = RECORD_REQUEST };
	struct open_request open;

	if (!walk || !own)
		return 0;
	open = own->open[index % OPEN_REQUESTS];
	record.process = walk->process;
	record.request = open.check & NUMBER_MASK;
	if (open.check == check_of(walk, open.env, record.request)) {
		record.endpoint = open.env == walk->rack_env ? walk->action
							     : endpoint_in_env(walk, own, open.env);
		if (!record.endpoint || platform_send(walk, &record, sizeof(record)))
			return 0;
	}
	own->open[index % OPEN_REQUESTS] = (struct open_request){ 0 };
	return 0;
}

__noinline int settle_requests(struct walk *walk)
{
	struct process_requests *own = walk ? requests_of(walk) : NULL;

	for (__u32 i = 0; own && i < OPEN_REQUESTS; i++)
		if (own->open[i].env)
			settle_request(walk, own, i);
	return 0;
}
