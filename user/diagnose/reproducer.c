#include "diagnose/reproducer.h"

#include <errno.h>
#include <inttypes.h>

#include "diagnose/excerpt.h"
#include "ruby/layout/layout_check.h"
#include "walker/walk.h"

/* The largest real one is a mask of flags. Within this, no sum of them overflows. */
#define MAX_LAYOUT_VALUE (1 << 24)
#define MIN_FRAME_SIZE 32
/* In cells. A check of the deepest stack that fits in the evidence takes under a million. */
#define MAX_READING (4 << 20)

#define AS_WORDS(name, words) words,

void reproducer__describe_walk(struct walk_failure failure, struct error *outcome)
{
	static const char *const reasons[] = { WALK_ERRORS(AS_WORDS) };

	if (failure.stage == WALK_STAGE_NONE)
		error__set(outcome, 0, NO_FAILURE);
	else if (failure.stage == WALK_STAGE_FRAME)
		error__set(outcome, 0, "control frame %" PRIu64 ": %s", (uint64_t)failure.frame + 1,
			   reasons[failure.error]);
	else
		error__set(outcome, 0, "the thread's %s: %s",
			   failure.stage == WALK_STAGE_CONTEXT ? "context" : "stack",
			   reasons[failure.error]);
}

static void ignore_record(const void *record, void *context)
{
	(void)record;
	(void)context;
}

static void run_walk(const struct live_vm *vm, const struct walk_inputs *inputs,
		     struct error *outcome)
{
	__cleanup(cleanup_walker) struct walker *walker =
		walker__new(vm, &(struct walker_output){ .send = ignore_record });

	reproducer__describe_walk(walker__try_frame(walker, inputs), outcome);
}

static void run_check(const struct live_vm *vm, const struct evidence_inputs *inputs,
		      struct error *outcome)
{
	struct ruby_binary binary = {
		.object_class = inputs->object_class,
		.late_classes = { inputs->late_classes[0], inputs->late_classes[1] },
		.layout_is_exact = inputs->layout_is_exact,
	};
	struct layout_check check = layout_check__run(&binary, vm);

	error__set(outcome, 0, "%s", check.verdict == LAYOUT_WRONG ? check.failure : NO_FAILURE);
}

void reproducer__run(const struct evidence *evidence, struct memory memory, struct error *outcome)
{
	const struct evidence_inputs *inputs = &evidence->inputs;
	struct live_vm vm = { &inputs->vm, inputs->bias, memory };

	if (evidence->kind == FAILURE_WALK)
		run_walk(&vm, &inputs->walk, outcome);
	else
		run_check(&vm, inputs, outcome);
}

static int check_layout(const struct ruby_layout *layout, struct error *error)
{
#define CHECK_FIELD(name)                                                        \
	if (layout->name > MAX_LAYOUT_VALUE || layout->name < -MAX_LAYOUT_VALUE) \
		return error__set(error, -EINVAL, "its layout has an impossible " #name);
	LAYOUT_FIELDS(CHECK_FIELD)
	if (layout->frame_size < MIN_FRAME_SIZE || layout->frame_size > MAX_FRAME_SIZE)
		return error__set(error, -EINVAL, "its layout has an impossible frame_size");
	return 0;
}

/* A read that failed then is told from one that was never made, or any bytes would do. */
struct strict_reader {
	struct sparse_memory *memory;
	uint64_t work;
	bool lacked;
	uint64_t first_lacking;
};

static bool read_strictly(void *context, uint64_t address, void *to, size_t size)
{
	struct strict_reader *reader = context;

	if (reader->work > MAX_READING)
		return false;
	reader->work += 1 + (size / CELL_BYTES < MAX_CELLS ? size / CELL_BYTES : MAX_CELLS);
	if (sparse_memory__read(reader->memory, address, to, size))
		return true;
	if (!reader->lacked && !sparse_memory__has_hole(reader->memory, address)) {
		reader->lacked = true;
		reader->first_lacking = address;
	}
	return false;
}

int reproducer__run_recorded(struct evidence *evidence, struct error *outcome)
{
	struct strict_reader reader = { .memory = &evidence->memory };

	if (evidence__is_too_large(evidence))
		return error__set(outcome, -EFBIG, "it is larger than any that rbloupe keeps");
	if (evidence__is_of_file(evidence))
		return excerpt__analyse(evidence, outcome);
	if (check_layout(&evidence->inputs.vm.layout, outcome))
		return -EINVAL;
	reproducer__run(evidence, (struct memory){ read_strictly, &reader }, outcome);
	if (reader.work > MAX_READING)
		return error__set(outcome, -E2BIG, "it takes too many reads");
	if (reader.lacked)
		error__set(outcome, 0, "a read at %#" PRIx64 ", which the recording does not have",
			   reader.first_lacking);
	return 0;
}
