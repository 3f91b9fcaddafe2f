#include "ruby/vm/stack_copy.h"

#include <stdlib.h>
#include <string.h>

#include "ruby_constants.h"

/*
 * The depth and the frames cannot be read at one instant, and frames that have returned stay in
 * memory. In a tight loop two readings often share such a remnant by chance.
 */
#define READINGS 12
#define LARGE_BYTES (4 << 20) /* four times a VM's usual stack. More is read only twice. */
#define MAX_PART_BYTES (64 << 20)
#define ENVIRONMENT_BYTES (3ULL * RUBY_VALUE_SIZE) /* ep[-2] to ep[0] */

static const uint8_t *part_at(const struct stack_part *part, uint64_t address, uint64_t size)
{
	if (address < part->address || size > part->size ||
	    address - part->address > part->size - size)
		return NULL;
	return part->bytes + (address - part->address);
}

static struct stack_part new_part(uint64_t address, uint64_t size)
{
	return (struct stack_part){ address, size, xcalloc(1, size + 1) };
}

static void free_part(struct stack_part *part)
{
	free(part->bytes);
	*part = (struct stack_part){ 0 };
}

static bool read_part(const struct stack_copy *copy, struct stack_part *part)
{
	return memory__read(&copy->live, part->address, part->bytes, part->size);
}

/* Frame 0 is the root. */
static uint64_t field_of(const struct stack_copy *copy, const struct stack_part *frames,
			 uint64_t index, int32_t field)
{
	uint64_t address = copy->end - (index + 1) * copy->layout->frame_size + field, value = 0;
	const uint8_t *bytes = part_at(frames, address, sizeof(value));

	if (bytes)
		memcpy(&value, bytes, sizeof(value));
	return value;
}

static void set_field(const struct stack_copy *copy, struct stack_part *frames, uint64_t index,
		      int32_t field, uint64_t value)
{
	uint64_t address = copy->end - (index + 1) * copy->layout->frame_size + field;

	if (part_at(frames, address, sizeof(value)))
		memcpy(frames->bytes + (address - frames->address), &value, sizeof(value));
}

/* The way to ZJIT's record is through the native stack, which moves too. So it goes in the copy. */
static bool read_frames(const struct stack_copy *copy, struct stack_part *frames)
{
	const struct ruby_layout *layout = copy->layout;

	if (!read_part(copy, frames))
		return false;
	for (uint64_t i = 0; copy->has_zjit_records && i < copy->count; i++) {
		uint64_t above = field_of(copy, frames, i, layout->frame_jit_return), record;

		if (above <= RUBY_ZJIT_NO_RECORD)
			continue;
		record = memory__word(&copy->live, above - RUBY_VALUE_SIZE);
		set_field(copy, frames, i, layout->frame_pc,
			  memory__word(&copy->live, record + layout->zjit_frame_pc));
		set_field(copy, frames, i, layout->frame_iseq,
			  memory__word(&copy->live, record + layout->zjit_frame_iseq));
		set_field(copy, frames, i, layout->frame_jit_return, RUBY_ZJIT_NO_RECORD);
	}
	return true;
}

/* How many frames there are now, or 0. */
static uint64_t live_count(const struct stack_copy *copy)
{
	uint64_t cfp = memory__word(&copy->live, copy->ec + copy->layout->ec_cfp);

	if (cfp < copy->start || cfp > copy->end || (copy->end - cfp) % copy->layout->frame_size)
		return 0;
	return (copy->end - cfp) / copy->layout->frame_size;
}

static bool same_field(const struct stack_copy *copy, const struct stack_part *frames,
		       uint64_t index, int32_t field)
{
	return field_of(copy, &copy->frames, index, field) == field_of(copy, frames, index, field);
}

/* The environment has the method, which is all that tells one C frame from another. */
static bool same_call(const struct stack_copy *copy, const struct stack_part *frames,
		      const struct stack_part *values, uint64_t index)
{
	uint64_t address = field_of(copy, frames, index, copy->layout->frame_ep) + RUBY_VALUE_SIZE -
			   ENVIRONMENT_BYTES;
	const uint8_t *first = part_at(&copy->values, address, ENVIRONMENT_BYTES);

	return same_field(copy, frames, index, copy->layout->frame_iseq) &&
	       same_field(copy, frames, index, copy->layout->frame_ep) &&
	       (!first ||
		memcmp(first, part_at(values, address, ENVIRONMENT_BYTES), ENVIRONMENT_BYTES) == 0);
}

/* A frame that has moved on to another instruction is kept, but nothing that it has called. */
static uint64_t agreeing_count(struct stack_copy *copy, const struct stack_part *frames,
			       const struct stack_part *values)
{
	for (uint64_t i = 0; i < copy->count; i++) {
		if (!same_call(copy, frames, values, i))
			return i;
		if (!same_field(copy, frames, i, copy->layout->frame_pc)) {
			copy->moved = true;
			return i + 1;
		}
	}
	return copy->count;
}

bool stack_copy__confirm(struct stack_copy *copy)
{
	__cleanup(free_part) struct stack_part frames =
		new_part(copy->frames.address, copy->frames.size);
	__cleanup(free_part) struct stack_part values =
		new_part(copy->values.address, copy->values.size);
	uint64_t before = copy->count, live, agreeing = 0;

	if (!copy->frames.size)
		return true;
	live = live_count(copy);
	if (read_frames(copy, &frames) && read_part(copy, &values))
		agreeing = agreeing_count(copy, &frames, &values);
	copy->count = live < agreeing ? live : agreeing;
	copy->partial |= live != before || copy->count != before;
	copy->moved |= copy->partial;
	return copy->count == before;
}

/* The values are needed up to the last environment that is still on the stack. */
static uint64_t used_value_bytes(const struct stack_copy *copy)
{
	uint64_t size = 0;

	for (uint64_t i = 0; i < copy->count; i++) {
		uint64_t ep = field_of(copy, &copy->frames, i, copy->layout->frame_ep);

		if (ep >= copy->start + size && ep < copy->frames.address)
			size = ep + RUBY_VALUE_SIZE - copy->start;
	}
	return size > MAX_PART_BYTES ? MAX_PART_BYTES : size;
}

void stack_copy__take_once(struct stack_copy *copy, const struct live_vm *vm, uint64_t ec)
{
	const struct ruby_layout *layout = &vm->vm->layout;
	struct memory live = vm->memory;
	uint64_t size;

	*copy = (struct stack_copy){ .layout = layout, .live = live, .ec = ec };
	copy->has_zjit_records = ruby_vm__may_have_zjit_records(vm->vm) &&
				 memory__word(&live, vm->bias + vm->vm->zjit_entry);
	copy->start = memory__word(&live, ec + layout->ec_vm_stack);
	copy->end =
		copy->start + memory__word(&live, ec + layout->ec_vm_stack_size) * RUBY_VALUE_SIZE;
	copy->count = live_count(copy);
	size = copy->count * layout->frame_size;
	if (!size || size > MAX_PART_BYTES)
		return;
	copy->frames = new_part(copy->end - size, size);
	read_frames(copy, &copy->frames);
	copy->values = new_part(copy->start, used_value_bytes(copy));
	read_part(copy, &copy->values);
}

/* A reading that failed is zeros, which no later one agrees with. */
void stack_copy__take(struct stack_copy *copy, const struct live_vm *vm, uint64_t ec)
{
	stack_copy__take_once(copy, vm, ec);
	for (int i = 1; i < (copy->frames.size + copy->values.size > LARGE_BYTES ? 2 : READINGS);
	     i++)
		stack_copy__confirm(copy);
}

void stack_copy__free(struct stack_copy *copy)
{
	free_part(&copy->frames);
	free_part(&copy->values);
}

static const void *context_field(const struct stack_copy *copy, uint64_t address, uint64_t *value)
{
	const struct ruby_layout *layout = copy->layout;

	if (address == copy->ec + layout->ec_cfp)
		*value = copy->end - copy->count * layout->frame_size;
	else if (address == copy->ec + layout->ec_vm_stack)
		*value = copy->start;
	else if (address == copy->ec + layout->ec_vm_stack_size)
		*value = (copy->end - copy->start) / RUBY_VALUE_SIZE;
	else
		return NULL;
	return value;
}

static bool read_copy(void *context, uint64_t address, void *to, size_t size)
{
	const struct stack_copy *copy = context;
	const void *bytes =
		part_at(&copy->frames, address, size) ?: part_at(&copy->values, address, size);
	uint64_t value;

	if (!bytes && copy->frames.size && size == sizeof(value))
		bytes = context_field(copy, address, &value);
	if (!bytes)
		return memory__read(&copy->live, address, to, size);
	memcpy(to, bytes, size);
	return true;
}

struct memory stack_copy__memory(struct stack_copy *copy)
{
	return (struct memory){ read_copy, copy };
}
