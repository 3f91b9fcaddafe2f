#include "diagnose/capture.h"

#include <sys/param.h>

#include "diagnose/redaction.h"
#include "diagnose/reproducer.h"

#define LAYOUT_TRIES 3

static struct evidence *new_evidence(enum failure_kind kind, const struct live_vm *vm,
				     const char *path)
{
	struct evidence *evidence = evidence__new(kind, text__of(path), text__of(""));

	evidence->inputs.vm = *vm->vm;
	evidence->inputs.bias = vm->bias;
	return evidence;
}

/* Nothing leaves this file but through here. */
static struct evidence *redacted(struct evidence *evidence)
{
	if (evidence__is_too_large(evidence) || !redaction__apply(evidence))
		cleanup_evidence(&evidence);
	return evidence;
}

static void add_reads(struct sparse_memory *memory, const struct walk_log *log)
{
	const struct logged_read *end = log->reads + log->count;

	sparse_memory__add(memory, log->frames_address, log->frames, log->frames_size);
	for (const struct logged_read *read = log->reads; read < end; read++)
		if (read->failed)
			sparse_memory__add_hole(memory, read->address);
		else
			sparse_memory__add(memory, read->address, read->bytes,
					   MIN(read->size, LOGGED_READ_BYTES));
	/* The rest of each name comes last, so that its zeros hide no other read. */
	for (const struct logged_read *read = log->reads; read < end; read++)
		if (!read->failed)
			sparse_memory__add(memory, read->address, NULL, read->size);
}

struct evidence *capture__walk(const struct walk_log *log, const struct live_vm *vm,
			       const char *path)
{
	struct evidence *evidence = new_evidence(FAILURE_WALK, vm, path);
	uint32_t frame = log->stage == WALK_STAGE_FRAME ? log->frame : 0;

	evidence->inputs.walk =
		(struct walk_inputs){ log->thread_pointer, log->leaf_position, frame };
	reproducer__describe_walk((struct walk_failure){ log->stage, log->error, frame },
				  &evidence->error);
	add_reads(&evidence->memory, log);
	return redacted(evidence);
}

struct memory_snapshot {
	struct memory live;
	struct sparse_memory *kept;
};

/* A byte is read from the process once, so that the check sees what a replay will. */
static bool read_once(void *context, uint64_t address, void *to, size_t size)
{
	struct memory_snapshot *snapshot = context;

	if (sparse_memory__read(snapshot->kept, address, to, size))
		return true;
	if (snapshot->kept->overflowed || !memory__read(&snapshot->live, address, to, size)) {
		sparse_memory__add_hole(snapshot->kept, address);
		return false;
	}
	sparse_memory__add(snapshot->kept, address, to, size);
	return sparse_memory__read(snapshot->kept, address, to, size);
}

struct evidence *capture__layout(const struct ruby_binary *binary, const struct live_vm *vm,
				 const char *path)
{
	struct evidence *evidence = new_evidence(FAILURE_LAYOUT, vm, path);
	struct memory_snapshot snapshot = { vm->memory, &evidence->memory };

	evidence->inputs.object_class = binary->object_class;
	evidence->inputs.layout_is_exact = binary->layout_is_exact;
	memcpy(evidence->inputs.late_classes, binary->late_classes, sizeof(binary->late_classes));
	for (int i = 0; i < LAYOUT_TRIES; i++) {
		sparse_memory__free(&evidence->memory);
		reproducer__run(evidence, (struct memory){ read_once, &snapshot },
				&evidence->error);
		if (strcmp(evidence->error.what, NO_FAILURE) != 0)
			return redacted(evidence);
	}
	cleanup_evidence(&evidence);
	return NULL;
}
