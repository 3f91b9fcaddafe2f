/* For tests of reports: a profile that is fed events, and what it renders as. */
#pragma once

#include <jansson.h>

#include "event_support.h"
#include "report/report.h"

#define assert_lacks(text, part) assert_null(strstr((text), (part)))
#define EMIT(name, ...) listeners__emit(&rig.listeners, EVENT(name, __VA_ARGS__))
#define REPORT(format, ...) render((format), (struct report_options){ __VA_ARGS__ })
/* A stack of these frames, root first. */
#define STACK(...) add_stack((const uint64_t[]){ __VA_ARGS__, 0 })
#define REPORT_TEST(test) cmocka_unit_test_teardown(test, reset_rig)
/* Compares a value in the `json` report with JSON that is written with single quotes. */
#define assert_json(path, expected) assert_string_equal(json_at(path), (expected))

static struct {
	struct profile *profile;
	struct listeners listeners;
	uint64_t strings, frames, stacks, processes;
	char *output, *value;
	size_t length; /* of the output */
	int result;
	struct error error;
} rig;

static inline int reset_rig(void **state)
{
	(void)state;
	profile__free(rig.profile);
	free(rig.output);
	free(rig.value);
	memset(&rig, 0, sizeof(rig));
	return 0;
}

static inline void begin_empty(void)
{
	reset_rig(NULL);
	rig.profile = profile__new();
	listeners__add(&rig.listeners, profile__listener(rig.profile));
}

static inline void begin(bool wall)
{
	begin_empty();
	EMIT(start, .unix_ns = 1798192800 * NS_PER_S, .rate_hz = 100, .host = TEXT("web-1"),
	     .target = TEXT("every Ruby"), .exits = TEXT("exact"), .wall = wall);
}

/* Ends a recording of ten seconds. */
static inline void finish(void)
{
	EMIT(clock, .elapsed_ns = 10 * NS_PER_S);
	EMIT(end, .user_cpu_ns = 20 * NS_PER_MS, .bpf_cpu_ns = -1, .max_rss_bytes = 9000000);
}

static inline uint64_t add_string(const char *text)
{
	if (!text)
		return 0;
	EMIT(string, .id = ++rig.strings, .bytes = text__of(text));
	return rig.strings;
}

static inline uint64_t add_frame(enum frame_kind kind, const char *label, const char *path,
				 int64_t line)
{
	EMIT(frame, .id = ++rig.frames, .kind = kind, .label = add_string(label),
	     .path = add_string(path), .line = line, .first_line = 1);
	return rig.frames;
}

static inline uint64_t ruby(const char *label, int64_t line)
{
	return add_frame(FRAME_RUBY, label, "/a.rb", line);
}

static inline uint64_t add_stack(const uint64_t *frames)
{
	for (size_t i = 0; frames[i]; i++, rig.stacks++)
		EMIT(stack, .id = rig.stacks + 1, .caller = i ? rig.stacks : 0, .frame = frames[i]);
	return rig.stacks;
}

/* Adds a process with YJIT on, and a main thread with the same id. */
static inline uint64_t add_described(struct event_process process, const char *title)
{
	struct event event = { .kind = EVENT_process, .process = process };
	uint64_t id = ++rig.processes;

	event.process.id = id;
	event.process.pid = 100 + id;
	event.process.ns_pid = id;
	event.process.ruby = TEXT("3.4.8");
	listeners__emit(&rig.listeners, &event);
	EMIT(title, .process = id, .title = text__of(title));
	EMIT(jit, .process = id, .name = TEXT("yjit"), .built_in = true);
	EMIT(thread, .id = id, .process = id, .tid = 100 + id, .name = TEXT("main"));
	return id;
}

static inline uint64_t add_process(const char *title, const char *container)
{
	return add_described((struct event_process){ .container_id = text__of(
							     container ? "0123456789abcdef" : ""),
						     .container_name = text__of(container) },
			     title);
}

static inline void add_samples(uint64_t thread, uint64_t stack, enum place place, uint64_t count)
{
	EMIT(samples, .thread = thread, .stack = stack, .place = place, .count = count);
}

static inline void add_exits(uint64_t thread, uint64_t stack, const char *insn, uint64_t count)
{
	EMIT(exits, .thread = thread, .stack = stack, .insn = add_string(insn), .count = count);
}

static inline void add_stat(uint64_t process, const char *name, uint64_t value)
{
	EMIT(stat, .process = process, .name = add_string(name), .value = value);
}

/* A stream into `rig.output`. */
static inline FILE *open_output(void)
{
	free(rig.output);
	return open_memstream(&rig.output, &rig.length);
}

/* The text lives until the next report. */
static inline const char *render(const char *format, struct report_options options)
{
	FILE *out = open_output();

	rig.result = report__write(rig.profile, report_format__by_name(format), &options, out,
				   &rig.error);
	fclose(out);
	return rig.output;
}

/* The value at a path such as "processes.0.pid", with single quotes in place of double ones. */
static inline const char *json_at(const char *path)
{
	json_t *root = json_loads(REPORT("json", 0), JSON_REJECT_DUPLICATES, NULL), *value = root;
	__cleanup(cleanup_free) char *keys = xstrdup(path);
	char *rest = keys;

	assert_non_null(root);
	for (char *key; (key = strsep(&rest, "."));)
		value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10))
					     : json_object_get(value, key);
	free(rig.value);
	rig.value =
		value ? json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))
		      : xstrdup("absent");
	json_decref(root);
	for (char *quote = rig.value; (quote = strchr(quote, '"'));)
		*quote = '\'';
	return rig.value;
}
