#include "report/text/snapshot.h"

#include "profile/names.h"
#include "profile/tally.h"
#include "report/values.h"
#include "util/text.h"

static const struct {
	const char *key, *words;
} states[] = {
	[THREAD_RUNNING] = { "running", "running" },
	[THREAD_BLOCKED] = { "blocked", "blocked" },
	[THREAD_WAITING_FOR_GVL] = { "gvl", "waiting for the GVL" },
	[THREAD_STOPPED] = { "stopped", "stopped" },
};

static const char *const frame_kinds[] = { FRAME_KINDS(AS_KEY) };

static const struct process *process_of(const struct profile *profile,
					const struct snapshot_process *taken)
{
	return &profile->processes[id_map__get(&profile->process_ids, taken->process,
					       UNKNOWN_PROCESS)];
}

static const struct thread *thread_of(const struct profile *profile,
				      const struct snapshot_thread *taken)
{
	return &profile->threads[id_map__get(&profile->thread_ids, taken->thread, UNKNOWN_THREAD)];
}

#define FOR_EACH_FRAME(stack, profile, id)                                             \
	for (uint32_t stack = id_map__get(&(profile)->stack_ids, (id), MISSING_STACK); \
	     (stack) != ROOT_STACK; (stack) = (profile)->stacks[stack].caller)

static void write_stack(const struct profile *profile, uint64_t id, FILE *out)
{
	FOR_EACH_FRAME(stack, profile, id) {
		__cleanup(cleanup_free) char *frame =
			names__frame(profile, profile__leaf(profile, stack));

		text__line(out, "    %s", frame);
	}
}

static void write_thread(const struct profile *profile, const struct snapshot_thread *taken,
			 FILE *out)
{
	__cleanup(cleanup_free) char *name = names__thread(profile, thread_of(profile, taken));
	__cleanup(tally__free) struct tally stacks = { 0 };

	text__line(out, "  %s: %s", name, states[taken->state].words);
	if (taken->partial)
		text__line(out, "    [deeper frames were changing]");
	write_stack(profile, taken->stack, out);
	for (size_t i = 0; i < taken->fiber_count; i++)
		TALLY_ADD(&stacks, 1, taken->fibers[i]);
	tally__rank(&stacks);
	FOR_EACH_ROW(row, &stacks) {
		fputc('\n', out);
		text__line(out, "  %s of that thread:",
			   words__count(row->count, "parked fiber", "parked fibers").text);
		write_stack(profile, row->key[0], out);
	}
}

void report__write_snapshot(const struct profile *profile, const struct snapshot *snapshot,
			    FILE *out)
{
	if (!snapshot->process_count)
		text__line(out, "No Ruby is running.");
	for (size_t i = 0; i < snapshot->process_count; i++) {
		const struct snapshot_process *taken = &snapshot->processes[i];
		const struct process *process = process_of(profile, taken);
		__cleanup(cleanup_free) char *name = names__process(profile, process);

		if (i)
			fputc('\n', out);
		text__line(out, "%s, Ruby %s", name, process->ruby);
		if (taken->missing)
			text__line(out, "  Threads may be missing: %s.", taken->missing);
		else if (taken->lacks_fibers)
			text__line(out,
				   "  Parked fibers may be missing: they could not all be read.");
		else if (snapshot->only_running && !taken->thread_count)
			text__line(out, "  No thread is running.");
		for (size_t j = 0; j < taken->thread_count; j++) {
			fputc('\n', out);
			write_thread(profile, &snapshot->threads[taken->first_thread + j], out);
		}
	}
}

static json_t *frame_json(const struct profile *profile, const struct frame *frame)
{
	json_t *object = json_object();

	PUT(object, "kind", json_string(frame_kinds[frame->kind]));
	values__put_line(object, profile, frame->label, frame->path, frame->line);
	return object;
}

static json_t *frames_json(const struct profile *profile, uint64_t id)
{
	json_t *frames = json_array();

	FOR_EACH_FRAME(stack, profile, id)
		json_array_append_new(frames, frame_json(profile, profile__leaf(profile, stack)));
	return frames;
}

static json_t *thread_json(const struct profile *profile, const struct snapshot_thread *taken)
{
	const struct thread *thread = thread_of(profile, taken);
	json_t *object = json_object(), *fibers = json_array();

	for (size_t i = 0; i < taken->fiber_count; i++)
		json_array_append_new(fibers, json_pack("{so}", "frames",
							frames_json(profile, taken->fibers[i])));
	PUT(object, "name", values__text(thread->name));
	PUT(object, "tid", thread->tid ? values__count(thread->tid) : json_null());
	PUT(object, "ractor", values__text(thread->ractor));
	PUT(object, "fiber", json_boolean(thread->fiber));
	PUT(object, "state", json_string(states[taken->state].key));
	PUT(object, "partial", json_boolean(taken->partial));
	PUT(object, "frames", frames_json(profile, taken->stack));
	PUT(object, "fibers", fibers);
	return object;
}

void report__write_snapshot_json(const struct profile *profile, const struct snapshot *snapshot,
				 FILE *out)
{
	json_t *array = json_array();

	for (size_t i = 0; i < snapshot->process_count; i++) {
		const struct snapshot_process *taken = &snapshot->processes[i];
		json_t *object = values__process(profile, process_of(profile, taken));
		json_t *threads = json_array();

		for (size_t j = 0; j < taken->thread_count; j++)
			json_array_append_new(
				threads,
				thread_json(profile, &snapshot->threads[taken->first_thread + j]));
		PUT(object, "threads_missing", values__text(taken->missing));
		PUT(object, "fibers_missing", json_boolean(taken->lacks_fibers));
		PUT(object, "threads", threads);
		json_array_append_new(array, object);
	}
	values__print(array, out);
}
