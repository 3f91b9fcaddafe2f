#include "profile/label.h"

#include <inttypes.h>
#include <stdlib.h>

#include "profile/names.h"
#include "util/glob.h"
#include "util/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define MAX_COLUMNS 256
/* Pyroscope refuses a profile with a longer value. Combining marks take bytes but no columns. */
#define MAX_BYTES 2048

/* Frees `raw`. */
static void add_text(struct tags *tags, const char *key, char *raw)
{
	char *text = text__take_printable(raw);
	size_t length = text__fitting(text, MAX_COLUMNS);

	while (length > MAX_BYTES || (text[length] & 0xC0) == 0x80)
		length--;
	text[length] = '\0';
	tags->items[tags->count++] = (struct tag){ .key = key, .text = text };
}

static void add_number(struct tags *tags, const char *key, uint64_t number)
{
	if (number)
		tags->items[tags->count++] = (struct tag){ key, NULL, number };
}

/* "worker12" becomes "workerN". Any other word with a digit may be an id, and becomes "N". */
static void add_without_number(struct buffer *kind, const char *word, size_t length)
{
	size_t letters = strspn(word, LETTERS);
	bool is_counted = letters + strspn(word + letters, DIGITS) == length;

	if (letters == length || (is_counted && strspn(word, HEX_DIGITS) < length))
		buffer__append(kind, word, letters);
	if (letters < length)
		buffer__add(kind, "N");
}

/* What the members of a pool share. Their names hold pids, counters and ids. */
static char *kind_of(const char *name, const char *nameless)
{
	struct buffer kind = { 0 };

	if (!name || !name[0])
		return xstrdup(nameless);
	while (*name) {
		size_t gap = strcspn(name, LETTERS DIGITS);
		size_t length = strspn(name + gap, LETTERS DIGITS);

		buffer__append(&kind, name, gap);
		add_without_number(&kind, name + gap, length);
		name += gap + length;
	}
	return buffer__take(&kind);
}

static void tag_process(struct tags *tags, const struct profile *profile, const struct counted *key)
{
	const struct process *process = profile__process_of(profile, key->thread);

	add_text(tags, "process", kind_of(process->title, "ruby"));
	add_number(tags, "pid", process->pid);
}

static void tag_container(struct tags *tags, const struct profile *profile,
			  const struct counted *key)
{
	const struct process *process = profile__process_of(profile, key->thread);

	add_text(tags, "ruby_container",
		 process__is_in_container(process) ? names__container(process) : xstrdup("(none)"));
	if (process->pod[0])
		add_text(tags, "ruby_pod", xstrdup(process->pod));
}

static void tag_thread(struct tags *tags, const struct profile *profile, const struct counted *key)
{
	const struct thread *thread = &profile->threads[key->thread];

	if (!tags->for_scraper)
		add_text(tags, "thread", kind_of(thread->name, "(unnamed)"));
	add_number(tags, "tid", thread->tid);
}

static void tag_host(struct tags *tags, const struct profile *profile, const struct counted *key)
{
	const struct process *process = profile__process_of(profile, key->thread);

	if (process->host[0])
		add_text(tags, "ruby_host", xstrdup(process->host));
}

static void tag_endpoint(struct tags *tags, const struct profile *profile,
			 const struct counted *key)
{
	uint32_t name = profile->threads[key->thread].endpoint;

	if (name != NO_NAME)
		add_text(tags, "endpoint", xstrdup(profile__name(profile, name)));
}

static char *name_endpoint(const struct profile *profile, const struct counted *key)
{
	return xstrdup(names__endpoint(profile, profile->threads[key->thread].endpoint));
}

static char *endpoint_of(const struct event *event)
{
	return text__copy(event->thread.endpoint);
}

static bool matches_endpoint(const struct event *event, const char *pattern)
{
	__cleanup(cleanup_free) char *name = endpoint_of(event);

	/* `*` picks every endpoint, and nothing outside them. */
	return name[0] ? glob__matches(pattern, name)
		       : !strchr(pattern, '*') && glob__matches(pattern, NO_ENDPOINT_NAME);
}

static char *name_everything(const struct profile *profile, const struct process *process)
{
	(void)process;
	return xstrdup(profile->target[0] ? profile->target : "all processes");
}

static char *name_thread(const struct profile *profile, const struct counted *key)
{
	return names__thread(profile, &profile->threads[key->thread]);
}

static char *pid_of(const struct event *event)
{
	return xasprintf("%" PRIu64, event->process.pid);
}

static char *container_of(const struct event *event)
{
	const struct event_process *process = &event->process;

	return text__copy(process->container_name.length ? process->container_name
							 : process->container_id);
}

static bool matches_container(const struct event *event, const char *pattern)
{
	__cleanup(cleanup_free) char *id = text__copy(event->process.container_id);
	__cleanup(cleanup_free) char *name = text__copy(event->process.container_name);
	__cleanup(cleanup_free) char *pod = text__copy(event->process.pod);

	return glob__matches_container(pattern, id, name, pod);
}

static char *thread_of(const struct event *event)
{
	return event->thread.name.length ? text__copy(event->thread.name)
					 : xasprintf("%" PRIu64, event->thread.tid);
}

static bool matches_thread(const struct event *event, const char *pattern)
{
	__cleanup(cleanup_free) char *name = text__copy(event->thread.name);
	__cleanup(cleanup_free) char *tid = xasprintf("%" PRIu64, event->thread.tid);

	return glob__matches(pattern, name) || strcmp(pattern, tid) == 0;
}

static char *host_of(const struct event *event)
{
	return text__copy(event->process.host);
}

static uint32_t thread_in(const struct counted *key)
{
	return key->thread;
}

static uint32_t wait_in(const struct counted *key)
{
	return count_type__is_wait(key->type) ? key->kind : WAIT_COUNT;
}

static char *name_wait(const struct profile *profile, const struct counted *key)
{
	(void)profile;
	return xstrdup(count_type__is_wait(key->type) ? wait_names[key->kind] : "running");
}

static void tag_wait(struct tags *tags, const struct profile *profile, const struct counted *key)
{
	if (count_type__is_wait(key->type) && profile->wait_kinds)
		add_text(tags, "wait", xstrdup(wait_keys[key->kind]));
}

#define BY_THREAD .value = thread_in

/* clang-format off */
const struct label labels[LABEL_COUNT] = {
	[LABEL_NONE] = {
		"none", BY_THREAD, .of_process = name_everything, .spans_processes = true,
	},
	[LABEL_PROCESS] = {
		"process", BY_THREAD, .of_process = names__process,
		.add_tags = tag_process, .noun = "pid", .event = EVENT_process, .value_of = pid_of,
	},
	[LABEL_CONTAINER] = {
		"container", BY_THREAD, .of_process = names__container_group, .spans_processes = true,
		.add_tags = tag_container, .event = EVENT_process,
		.value_of = container_of, .matches = matches_container,
	},
	[LABEL_THREAD] = {
		"thread", BY_THREAD, .of_count = name_thread,
		.add_tags = tag_thread, .event = EVENT_thread,
		.value_of = thread_of, .matches = matches_thread,
	},
	[LABEL_HOST] = {
		"host", BY_THREAD, .of_process = names__host_group, .spans_processes = true,
		.add_tags = tag_host, .event = EVENT_process, .value_of = host_of,
	},
	[LABEL_ENDPOINT] = {
		"endpoint", BY_THREAD, .of_count = name_endpoint, .spans_processes = true,
		.add_tags = tag_endpoint, .event = EVENT_thread, .value_of = endpoint_of,
		.matches = matches_endpoint,
	},
	[LABEL_WAIT] = {
		"wait", wait_in, .of_count = name_wait, .spans_processes = true, .add_tags = tag_wait,
	},
};
/* clang-format on */

const char *label__name_at(size_t index)
{
	return index + 1 < LABEL_COUNT ? labels[index + 1].name : NULL;
}

char *label__text(const struct label *label, const struct profile *profile,
		  const struct counted *key)
{
	return label->of_process
		       ? label->of_process(profile, profile__process_of(profile, key->thread))
		       : label->of_count(profile, key);
}

struct tags tags__of(const struct profile *profile, const struct counted *key, bool for_scraper)
{
	const struct process *process = profile__process_of(profile, key->thread);
	struct tags tags = { .for_scraper = for_scraper };

	if (!process__is_known(profile, process)) {
		add_text(&tags, "process", names__process(profile, process));
		return tags;
	}
	/* What tells processes apart comes before what they share. */
	for (int shared = false; shared <= true; shared++)
		for (const struct label *label = labels; label < labels + LABEL_COUNT; label++)
			if (label->add_tags && label->spans_processes == shared)
				label->add_tags(&tags, profile, key);
	return tags;
}

void tags__free(struct tags *tags)
{
	for (size_t i = 0; i < tags->count; i++)
		free(tags->items[i].text);
}
