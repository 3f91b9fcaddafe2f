#include "diagnose/evidence.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/buffer.h"

#define BYTES_PER_EVENT ((size_t)64 << 10)

#define INPUT(field)                                       \
	{ #field, offsetof(struct evidence_inputs, field), \
	  sizeof(((struct evidence_inputs *)NULL)->field) },
#define LAYOUT_INPUT(name) INPUT(vm.layout.name)

/* clang-format off */
/* The names are part of the recording format. */
static const struct input {
	const char *name;
	size_t offset, size;
} inputs[] = {
	INPUT(file_size) /* the only one of a binary */
	INPUT(bias)
	INPUT(walk.thread_pointer)
	INPUT(walk.leaf_position)
	INPUT(walk.frame)
	INPUT(object_class)
	INPUT(late_classes[0])
	INPUT(late_classes[1])
	INPUT(layout_is_exact)
	INPUT(vm.context.address)
	INPUT(vm.context.offset)
	INPUT(vm.context.access)
	INPUT(vm.context.dtv_entry_size)
	INPUT(vm.gc.known)
	INPUT(vm.gc.objspace)
	INPUT(vm.gc.flags)
	INPUT(vm.gc.count)
	INPUT(vm.gc.during_gc_mask)
	INPUT(vm.gc.old_mask)
	INPUT(vm.vm_pointer)
	INPUT(vm.id_table)
	INPUT(vm.yjit_enabled)
	INPUT(vm.zjit_entry)
	INPUT(vm.single_ractor)
	INPUT(vm.fiber_resumer)
	INPUT(vm.unverified)
	INPUT(vm.code.start)
	INPUT(vm.code.end)
	INPUT(vm.interpreter.start)
	INPUT(vm.interpreter.end)
	INPUT(vm.compiler.start)
	INPUT(vm.compiler.end)
	LAYOUT_FIELDS(LAYOUT_INPUT)
};
/* clang-format on */

struct evidence *evidence__new(enum failure_kind kind, struct text binary, struct text error)
{
	struct evidence *evidence = xcalloc(1, sizeof(*evidence));

	evidence->kind = kind;
	evidence->binary = xstrndup(binary.bytes ?: "", binary.length);
	error__set(&evidence->error, 0, "%.*s", (int)error.length, error.bytes ?: "");
	evidence->inputs.vm.layout = (struct ruby_layout){ LAYOUT_FIELDS(AS_ABSENT_FIELD) };
	return evidence;
}

void cleanup_evidence(struct evidence **evidence)
{
	if (!*evidence)
		return;
	for (size_t i = 0; i < (*evidence)->piece_count; i++)
		free((*evidence)->pieces[i].bytes);
	free((*evidence)->pieces);
	sparse_memory__free(&(*evidence)->memory);
	free((*evidence)->binary);
	free(*evidence);
	*evidence = NULL;
}

void evidence__add_input(struct evidence *evidence, const struct event_failure_input *input)
{
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
		if (input->name.length == strlen(inputs[i].name) &&
		    memcmp(input->name.bytes, inputs[i].name, input->name.length) == 0)
			memcpy((char *)&evidence->inputs + inputs[i].offset, &input->value,
			       inputs[i].size);
}

static void add_piece(struct evidence *evidence, uint64_t offset, struct text bytes)
{
	struct file_piece piece = { offset, bytes.length, NULL };

	if (evidence->piece_count == MAX_EXCERPT_PIECES ||
	    bytes.length > MAX_EXCERPT_BYTES - evidence->piece_bytes) {
		evidence->overflowed = true;
		return;
	}
	piece.bytes = memcpy(xcalloc(1, bytes.length), bytes.bytes, bytes.length);
	evidence->piece_bytes += bytes.length;
	ARRAY_PUSH(evidence->pieces, evidence->piece_count, evidence->piece_capacity, piece);
}

void evidence__add_bytes(struct evidence *evidence, const struct event_failure_bytes *bytes)
{
	if (bytes->unreadable)
		sparse_memory__add_hole(&evidence->memory, bytes->address);
	else if (!evidence__is_of_file(evidence))
		sparse_memory__add(&evidence->memory, bytes->address, bytes->bytes.bytes,
				   bytes->bytes.length);
	else if (bytes->bytes.length)
		add_piece(evidence, bytes->address, bytes->bytes);
}

/* Without listeners, it only counts. */
struct emitter {
	const struct listeners *listeners;
	uint64_t count;
};

static void emit(struct emitter *emitter, const struct event *event)
{
	emitter->count++;
	if (emitter->listeners)
		listeners__emit(emitter->listeners, event);
}

static void emit_bytes(struct emitter *emitter, uint64_t address, const char *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += BYTES_PER_EVENT)
		emit(emitter, EVENT(failure_bytes, .address = address + at,
				    .bytes = { bytes + at, MIN(size - at, BYTES_PER_EVENT) }));
}

static void emit_input(struct emitter *emitter, const struct evidence *evidence,
		       const struct input *input)
{
	const char *field = (const char *)&evidence->inputs + input->offset;
	int64_t value = 0;
	int32_t narrow;

	memcpy(&value, field, input->size);
	memcpy(&narrow, field, sizeof(narrow));
	emit(emitter, EVENT(failure_input, .name = text__of(input->name),
			    .value = input->size == sizeof(narrow) ? narrow : value));
}

/* Cells are in the order in which they were read, so the bytes of one read make one run. */
static void emit_memory(struct emitter *emitter, const struct sparse_memory *memory)
{
	__cleanup(buffer__free) struct buffer run = { 0 };
	uint64_t start = 0;

	for (size_t i = 0; i < memory->cell_count * CELL_BYTES; i++) {
		const struct cell *cell = &memory->cells[i / CELL_BYTES];
		size_t at = i % CELL_BYTES;

		if (!(cell->known >> at & 1))
			continue;
		if (cell->address + at != start + run.length) {
			emit_bytes(emitter, start, run.bytes, run.length);
			buffer__truncate(&run, 0);
			start = cell->address + at;
		}
		buffer__append(&run, (const char *)&cell->value + at, 1);
	}
	emit_bytes(emitter, start, run.bytes, run.length);
	for (size_t i = 0; i < memory->hole_count; i++)
		emit(emitter,
		     EVENT(failure_bytes, .address = memory->holes[i], .unreadable = true));
}

static void emit_parts(struct emitter *emitter, const struct evidence *evidence)
{
	bool of_file = evidence__is_of_file(evidence);

	for (size_t i = !of_file; i < (of_file ? 1 : ARRAY_SIZE(inputs)); i++)
		emit_input(emitter, evidence, &inputs[i]);
	emit_memory(emitter, &evidence->memory);
	for (size_t i = 0; i < evidence->piece_count; i++)
		emit_bytes(emitter, evidence->pieces[i].offset, evidence->pieces[i].bytes,
			   evidence->pieces[i].size);
}

void evidence__emit(const struct evidence *evidence, uint64_t stack,
		    const struct listeners *listeners)
{
	struct emitter counter = { 0 };

	emit_parts(&counter, evidence);
	listeners__emit(listeners, EVENT(failure, .kind = evidence->kind, .parts = counter.count,
					 .error = text__of(evidence->error.what),
					 .binary = text__of(evidence->binary), .pid = evidence->pid,
					 .stack = stack));
	emit_parts(&(struct emitter){ .listeners = listeners }, evidence);
}
