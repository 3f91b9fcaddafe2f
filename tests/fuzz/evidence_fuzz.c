/*
 * Any evidence of a failure gives a verdict. The input is tried as a binary's bytes, and as a VM's
 * heap with some changes to the layout, for a walk and for the layout check.
 */
#include <stdlib.h>

#include "../unit/evidence_support.h"

#define CHANGES 4
#define CHANGE_BYTES 5
#define MAX_HEAP_BYTES 4096

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void run(struct evidence *evidence)
{
	__cleanup(reproductions__free) struct reproductions reproductions = { 0 };
	struct listeners listeners = listeners_of(&reproductions);

	evidence__emit(evidence, 0, &listeners);
	if (reproductions.count != 1 || !reproductions.items[0].outcome.what[0])
		abort();
	cleanup_evidence(&evidence);
}

static void run_as_file(const uint8_t *data, size_t size)
{
	struct evidence *evidence = evidence__new(FAILURE_BINARY, text__of(""), text__of(""));

	evidence->inputs.file_size = 1 << 20;
	evidence__add_bytes(evidence,
			    &(struct event_failure_bytes){ .bytes = { (const char *)data, size } });
	run(evidence);
}

/* The heap is at address 0, so that small numbers are pointers. */
static void run_as_vm(enum failure_kind kind, const uint8_t *data, size_t size)
{
	struct evidence *evidence = one_frame(kind, 64, 48);
	struct evidence_inputs *inputs = &evidence->inputs;

	inputs->late_classes[0] = inputs->vm.vm_pointer = 8;
	inputs->vm.id_table = 16;
	inputs->object_class = 24;
	for (int i = 0; i < CHANGES && size >= CHANGE_BYTES; i++) {
		if (data[0] < sizeof(inputs->vm) / sizeof(int32_t))
			memcpy((int32_t *)&inputs->vm + data[0], data + 1, sizeof(int32_t));
		data += CHANGE_BYTES;
		size -= CHANGE_BYTES;
	}
	sparse_memory__add(&evidence->memory, 0, data,
			   size < MAX_HEAP_BYTES ? size : MAX_HEAP_BYTES);
	sparse_memory__add(&evidence->memory, 0, NULL, MAX_HEAP_BYTES);
	run(evidence);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	run_as_file(data, size);
	run_as_vm(FAILURE_WALK, data, size);
	run_as_vm(FAILURE_LAYOUT, data, size);
	return 0;
}
