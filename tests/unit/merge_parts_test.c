/* Merging the parts of one run, and inputs that make no sense. */
#include "merge_rig.h"
#include "profile/canonical.h"

#define PROCESSES 4
#define STACKS 6
#define RANDOM(limit) ((uint64_t)nrand48(run->seed) % (limit))

/* What a tracer knows of a process, and the ids that it has in the present part. */
struct traced {
	bool alive, interrupted;
	uint64_t key, counter, id, thread;
};

struct run {
	unsigned short seed[3];
	struct traced processes[PROCESSES];
	uint64_t stacks[STACKS];
	uint64_t now_ns, part_ns, parts, keys, threads;
};

static void define_process(struct traced *process, uint64_t parent, uint64_t since_ns, bool born)
{
	process->id = ++rig.processes;
	process->thread = 0;
	EMIT(process, .id = process->id, .parent = parent, .pid = 100 + process->key,
	     .ruby = TEXT("3.4.8"), .since_ns = since_ns, .from_birth = born, .key = process->key);
	EMIT(title, .process = process->id, .title = TEXT("puma"));
	EMIT(jit, .process = process->id, .name = TEXT("yjit"), .built_in = true);
	EMIT(stats_reading, .process = process->id, .at_fork = parent);
	add_stat(process->id, "compiled_iseq_count", process->counter);
	EMIT(exit_counting, .process = process->id, .counting = true, .at_ns = since_ns);
	if (process->interrupted)
		EMIT(exit_counting, .process = process->id, .reason = TEXT("over budget"));
	EMIT(invalidation_counting, .process = process->id);
}

/* The wall clock steps at random between parts. */
static void begin_part(struct run *run)
{
	BEGIN_INPUT(.run = 7, .part = run->parts + 1, .wall = true,
		    .unix_ns = run->parts ? (uint64_t)random() : 0);
	run->parts++;
	run->part_ns = run->now_ns;
	run->threads = 0;
	memset(run->stacks, 0, sizeof(run->stacks));
	for (size_t i = 0; i < PROCESSES; i++)
		if (run->processes[i].alive)
			define_process(&run->processes[i], 0, 0, false);
}

static void count(struct run *run, struct traced *process)
{
	uint64_t line = RANDOM(STACKS), *stack = &run->stacks[line], amount = 1 + RANDOM(9);

	if (!process->thread)
		EMIT(thread, .id = process->thread = ++run->threads, .process = process->id,
		     .tid = process->key, .name = TEXT("main"));
	if (!*stack) {
		uint64_t root = ruby("main", (int64_t)line);

		*stack = STACK(root, ruby("work", (int64_t)line));
	}
	add_samples(process->thread, *stack, RANDOM(PLACE_COUNT), amount);
	add_exits(process->thread, *stack, RANDOM(2) ? "leave" : "opt_plus", amount);
	EMIT(waits, .thread = process->thread, .stack = *stack, .ns = amount);
	EMIT(invalidations, .thread = process->thread, .stack = *stack, .count = amount);
}

static void act(struct run *run, struct traced *process)
{
	uint64_t at_ns = run->now_ns - run->part_ns, choice = RANDOM(12);

	if (!process->alive && choice < 6) {
		uint64_t parent = run->processes[0].alive ? run->processes[0].id : 0;

		*process = (struct traced){ .alive = true, .key = ++run->keys, .counter = choice };
		define_process(process, parent, at_ns, RANDOM(2));
	} else if (!process->alive) {
		return;
	} else if (choice == 0) {
		process->alive = false;
		EMIT(process_end, .process = process->id, .until_ns = at_ns, .status = RANDOM(3));
	} else if (choice == 1 && !process->interrupted) {
		process->interrupted = true;
		EMIT(exit_counting, .process = process->id, .at_ns = at_ns,
		     .reason = TEXT("over budget"));
	} else if (choice < 5) {
		EMIT(stats_reading, .process = process->id);
		add_stat(process->id, "compiled_iseq_count", process->counter += RANDOM(3));
	} else {
		count(run, process);
	}
}

/* The seed alone decides what happens; `cuts` has a bit for each tick that begins a part. */
static void record(unsigned short seed, uint64_t ticks, uint64_t cuts)
{
	struct run *run = &(struct run){ .seed = { seed } };

	begin_part(run);
	for (uint64_t tick = 0; tick < ticks; tick++) {
		if (tick && cuts >> tick % 64 & 1) {
			EMIT(end, .bpf_cpu_ns = 0);
			begin_part(run);
		}
		run->now_ns += 1 + RANDOM(1200 * NS_PER_MS);
		EMIT(clock, .elapsed_ns = run->now_ns - run->part_ns);
		for (size_t i = 0; i < PROCESSES; i++)
			act(run, &run->processes[i]);
	}
	EMIT(end, .bpf_cpu_ns = 0);
}

static void assert_merge_equals_first_input(void)
{
	__cleanup(canonical__free) struct canonical uncut = { 0 }, merged = { 0 };
	__cleanup(cleanup_free) char *json = NULL, *stacks = NULL;
	struct canonical_comparison comparison;
	struct timeline timeline;
	size_t threads;

	begin_empty();
	event_buffer__play((struct text){ buffers.items[0].bytes, buffers.items[0].length },
			   &rig.listeners);
	assert_true(profile__is_complete(rig.profile));
	uncut = canonical__of(rig.profile);
	json = xstrdup(REPORT("json", 0));
	stacks = xstrdup(REPORT("collapsed", .group_by = LABEL_THREAD));
	timeline = rig.profile->timeline;
	threads = rig.profile->thread_count;

	assert_int_equal(merge_all(1), 0);
	merged = canonical__of(rig.profile);
	comparison = canonical__compare(&uncut, &merged);
	if (comparison.differences)
		fail_msg("%s, %s: %s became %s", comparison.section, comparison.key,
			 comparison.recorded, comparison.replayed);
	assert_string_equal(REPORT("json", 0), json);
	assert_string_equal(REPORT("collapsed", .group_by = LABEL_THREAD), stacks);
	assert_memory_equal(rig.profile->timeline.ends_ns, timeline.ends_ns,
			    sizeof(timeline.ends_ns));
	assert_int_equal(rig.profile->thread_count, threads);
	assert_in_range(rig.profile->stack_count, 0, NO_STACK + 1 + 2 * STACKS);
}

static void test_a_run_cut_at_random_merges_into_the_uncut_one(void **state)
{
	unsigned short cuts[3] = { 1 };

	for (unsigned short seed = 0; seed < 100; seed++) {
		record(seed, 20, 0);
		record(seed, 20, random_number(cuts));
		assert_merge_equals_first_input();
		reset_inputs(state);
	}
}

static void test_a_day_of_parts_is_one_recording(void **state)
{
	(void)state;
	record(1, MAX_INPUTS - 1, 0);
	record(1, MAX_INPUTS - 1, UINT64_MAX);
	assert_int_equal(buffers.count, MAX_INPUTS);
	assert_merge_equals_first_input();
}

static bool has_a_role_somewhere(const char *name)
{
	for (size_t i = 0; event_schema__at(i); i++)
		for (const struct field_schema *field = event_schema__at(i)->fields; field->name;
		     field++)
			if (field->role != ROLE_PLAIN && strcmp(field->name, name) == 0)
				return true;
	return false;
}

/* A merge would leave such a field as it is, and so point it at something else. */
static void test_no_plain_number_is_named_like_a_time_or_an_id(void **state)
{
	(void)state;
	for (size_t i = 0; event_schema__at(i); i++) {
		const struct event_schema *event = event_schema__at(i);

		for (const struct field_schema *field = event->fields; field->name; field++)
			if (field->type == FIELD_uint && field->role == ROLE_PLAIN &&
			    has_a_role_somewhere(field->name))
				fail_msg("give %s.%s its type in include/events.h", event->name,
					 field->name);
	}
}

static void emit_nonsense(unsigned short seed[3])
{
	const struct event_schema *schema;
	struct event event;

	do
		schema = event_schema__at((size_t)nrand48(seed) % 64);
	while (!schema || schema->kind == EVENT_end);
	event = random_event(schema, seed);
	for (const struct field_schema *field = schema->fields; field->name; field++)
		if (field->type == FIELD_uint && field->role != ROLE_TIME)
			EVENT_FIELD(event_uint, &event, field) %= 4;
	if (event.kind == EVENT_clock)
		event.clock.elapsed_ns >>= 6;
	listeners__emit(&rig.listeners, &event);
}

static void test_nonsense_merges_into_a_valid_recording_without_an_end(void **state)
{
	unsigned short seed[3] = { 2 };

	for (int round = 0; round < 100; round++) {
		for (uint64_t i = 0; i < 4; i++) {
			BEGIN_INPUT(.run = 1 + i / 2, .part = 1 + i + nrand48(seed) % 2 * i,
				    .host = text__of(i < 2 ? "a" : "b"));
			for (int events = 0; events < 200; events++)
				emit_nonsense(seed);
			EMIT(end, .bpf_cpu_ns = 0);
		}
		if (merge_all(0) == 0)
			assert_false(rig.profile->ended);
		else
			assert_contains(rig.error.what, "cannot merge");
		reset_inputs(state);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		MERGE_TEST(test_a_run_cut_at_random_merges_into_the_uncut_one),
		MERGE_TEST(test_a_day_of_parts_is_one_recording),
		MERGE_TEST(test_no_plain_number_is_named_like_a_time_or_an_id),
		MERGE_TEST(test_nonsense_merges_into_a_valid_recording_without_an_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
