/* The input is a page's record, and then its body. Each object that is visited lies in that body.
 */
#include <stdlib.h>
#include <string.h>

#include "ruby/gc/heap_pages.h"

#define RECORD_ADDRESS 0x1000
#define RECORD_BYTES 64

struct input {
	const uint8_t *data;
	size_t size;
	uint64_t body;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What the input lacks repeats it, and any body points back to the record. */
static bool read_input(void *context, uint64_t address, void *to, size_t size)
{
	struct input *input = context;
	size_t from = address == RECORD_ADDRESS ? 0 : RECORD_BYTES;

	for (size_t i = 0; i < size; i++)
		((uint8_t *)to)[i] = input->data[(from + i) % input->size];
	if (size == HEAP_PAGE_BYTES) {
		input->body = address;
		memcpy(to, &(uint64_t){ RECORD_ADDRESS }, sizeof(uint64_t));
	}
	return true;
}

static void check_object(const struct heap_object *object, void *context)
{
	if (object->address - ((struct input *)context)->body + object->slot_bytes >
	    HEAP_PAGE_BYTES)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size, 0 };

	if (size)
		heap_pages__visit(&(struct memory){ read_input, &input }, RECORD_ADDRESS,
				  check_object, &input);
	return 0;
}
