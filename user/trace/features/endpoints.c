/* Tells the kernel side which frames show a request or a job, and labels counts with those. */
#include <inttypes.h>

#include "map_entries.h"
#include "trace/counts.h"
#include "trace/kernel/programs.h"
#include "util/number_map.h"
#include "walker/hash.h"

#define LONGEST_LANDMARK 64
/* After a new era has begun, the last counts of the one before come within this many drains. */
#define DRAINS_OF_GRACE 3

#define AS_LANDMARK(owner, method, source, rank, kind) \
	{ owner, method, SOURCE_##source, RANK_##rank, ENDPOINT_##kind },

static const struct {
	const char *owner, *method;
	enum endpoint_source source;
	enum endpoint_rank rank;
	enum endpoint_kind kind;
} landmarks[] = { { 0 }, LANDMARKS(AS_LANDMARK) };

_Static_assert(ARRAY_SIZE(landmarks) <= LANDMARK_ROWS, "a frame's id has room for its row");

struct endpoints {
	const struct trace *trace;
	struct known_endpoint {
		struct endpoint_label label;
		uint64_t era; /* in which it was last sent or used */
	} * items;
	size_t count, capacity;
	struct number_map item_of_id;
	bool has_dropped;
	/* The items of numbered requests, as named or used since the last drain, and before that.
	 */
	struct number_map requests, earlier_requests;
	uint64_t era, drains_in_era;
};

static uint64_t id_of(uint64_t seed, const char *text)
{
	__u64 words[LONGEST_LANDMARK / sizeof(__u64)] = { 0 };

	memcpy(words, text, strnlen(text, sizeof(words)));
	return string_id(seed, words, strlen(text), sizeof(words));
}

static void configure(struct program_setup *setup, const struct tracer_options *options)
{
	struct endpoint_settings *settings = &setup->settings->endpoints;
	uint64_t seed = setup->settings->seed;

	(void)options;
	for (size_t row = 1; row < ARRAY_SIZE(landmarks); row++) {
		settings->methods[row] = method_key(id_of(seed, landmarks[row].owner),
						    id_of(seed, landmarks[row].method));
		settings->sources[row] = landmarks[row].source;
		settings->ranks[row] = landmarks[row].rank;
	}
	settings->call = id_of(seed, "call");
	settings->task_class = id_of(seed, "Rake::Task");
	settings->default_render = id_of(seed, "default_render");
}

/* "GET /orders  :id" becomes "GET /orders/:id". */
static void add_route(struct buffer *text, const char *name)
{
	const char *rest = name + strcspn(name, " ");

	buffer__append(text, name, (size_t)(rest - name) + 1);
	if (!rest[strspn(rest, " /")])
		buffer__add(text, "/");
	while (*(rest += strspn(rest, " /"))) {
		buffer__printf(text, "/%.*s", (int)strcspn(rest, " /"), rest);
		rest += strcspn(rest, " /");
	}
}

/* NULL if one of its strings has not arrived. */
static char *name_of(const struct dictionary *dictionary, const struct endpoint_record *record)
{
	const char *class = dictionary__text(dictionary, record->class).bytes;
	const char *name = dictionary__text(dictionary, record->name).bytes;
	const char *path = dictionary__text(dictionary, record->path).bytes;
	enum endpoint_source source = landmarks[record->row].source;
	struct buffer text = { 0 };

	if ((record->class && !class[0]) || (record->name && !name[0]) ||
	    (record->path && !path[0]))
		return NULL;
	if (source == SOURCE_SPACED_ROUTE && strchr(name, ' '))
		add_route(&text, name);
	else if (source == SOURCE_ROUTE && name[0])
		buffer__add(&text, name);
	else if (record->path)
		buffer__printf(&text, "block at %s:%" PRId32, basename(path), record->line);
	else if (source == SOURCE_TASK)
		buffer__printf(&text, "rake %s", name[0] ? name : "(a file or a rule)");
	else
		buffer__printf(&text, "%s%s%s", class,
			       !name[0]		  ? ""
			       : record->is_class ? "."
						  : "#",
			       name);
	return buffer__take(&text);
}

static void keep(struct endpoints *endpoints, struct known_endpoint endpoint)
{
	ARRAY_PUSH(endpoints->items, endpoints->count, endpoints->capacity, endpoint);
	number_map__set(&endpoints->item_of_id, endpoint.label.id, endpoints->count);
}

static void add_endpoint(struct endpoints *endpoints, const struct endpoint_record *record)
{
	uint32_t item = number_map__get(&endpoints->item_of_id, record->id);
	uint64_t era = endpoints->trace->shared->era;
	char *name;

	if (item)
		endpoints->items[item - 1].era = era;
	else if (endpoints->count >= MAX_ENDPOINTS)
		endpoints->has_dropped = true;
	else if ((name = name_of(endpoints->trace->dictionary, record)))
		keep(endpoints,
		     (struct known_endpoint){ { record->id, name, landmarks[record->row].kind,
						landmarks[record->row].rank },
					      era });
}

static uint64_t request_key(uint32_t process, uint64_t request)
{
	return (uint64_t)process << 32 | request;
}

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	const struct request_record *request = record;
	struct endpoints *endpoints = state;
	uint32_t item;

	(void)size;
	if (request->type == RECORD_ENDPOINT)
		add_endpoint(endpoints, record);
	else if (request->type == RECORD_REQUEST &&
		 (item = number_map__get(&endpoints->item_of_id, request->endpoint)))
		number_map__set(&endpoints->requests, request_key(process->id, request->request),
				item);
}

static const struct endpoint_label *label_of(void *state, const struct count_key *key)
{
	static const struct endpoint_label others = { 1, "(other endpoints)", ENDPOINT_REQUEST,
						      RANK_RACK };
	uint64_t request = request_key(key->process, key->request);
	struct endpoints *endpoints = state;
	uint32_t item = 0;

	if (key->request)
		item = number_map__get(&endpoints->requests, request)
			       ?: number_map__get(&endpoints->earlier_requests, request);
	if (item) /* A long wait is counted in each drain. */
		number_map__set(&endpoints->requests, request, item);
	else if (key->endpoint)
		item = number_map__get(&endpoints->item_of_id, key->endpoint);
	if (!item)
		return key->endpoint && endpoints->has_dropped ? &others : NULL;
	endpoints->items[item - 1].era = endpoints->trace->shared->era;
	return &endpoints->items[item - 1].label;
}

static void *open_endpoints(const struct trace *trace)
{
	struct endpoints *endpoints = COPY_OF((struct endpoints){ .trace = trace });

	counts__label_by(trace->counts, label_of, endpoints);
	return endpoints;
}

/* Forgets those that have not been sent since the era began. */
static void renew(struct endpoints *endpoints, uint64_t era)
{
	__cleanup(cleanup_free) struct known_endpoint *items = endpoints->items;
	size_t count = endpoints->count;

	number_map__free(&endpoints->item_of_id);
	number_map__free(&endpoints->requests);
	number_map__free(&endpoints->earlier_requests);
	*endpoints = (struct endpoints){ endpoints->trace, .era = endpoints->era,
					 .drains_in_era = endpoints->drains_in_era };
	for (size_t i = 0; i < count; i++)
		if (items[i].era == era)
			keep(endpoints, items[i]);
		else
			free((char *)items[i].label.name);
}

static void close_endpoints(void *state)
{
	renew(state, UINT64_MAX);
}

static void drained(void *state)
{
	struct endpoints *endpoints = state;
	uint64_t era = endpoints->trace->shared->era;

	number_map__free(&endpoints->earlier_requests);
	endpoints->earlier_requests = endpoints->requests;
	endpoints->requests = (struct number_map){ 0 };
	endpoints->drains_in_era = era == endpoints->era ? endpoints->drains_in_era + 1 : 0;
	endpoints->era = era;
	if (endpoints->drains_in_era == DRAINS_OF_GRACE && endpoints->count > MAX_ENDPOINTS / 2)
		renew(endpoints, era);
}

const struct feature endpoints_feature = {
	.configure = configure,
	.open = open_endpoints,
	.close = close_endpoints,
	.record = take_record,
	.drained = drained,
};
