/* Sends the instructions of the method that is being compiled, with its literals by class only. */
#pragma once

#include "compiles/compilation.h"
#include "frames/calls.h"
#include "frames/operands.h"

struct lister {
	struct walk *walk;
	struct open_compilation *compilation;
	__u64 binary;
};

static __always_inline struct listed_instruction *next_listed(struct open_compilation *compilation)
{
	return &compilation->listing
			.instructions[compilation->listing.count % INSTRUCTIONS_PER_RECORD];
}

static __always_inline void list_constant_path(struct walk *walk, struct operand_class *names,
					       __u64 cache)
{
	__u64 segments = read_word(walk, cache + RUBY_CONSTANT_CACHE_SEGMENTS), id = 1;

	for (__u64 i = 0; i < MAX_INSTRUCTION_OPERANDS && id; i++) {
		id = read_word(walk, segments + i * RUBY_VALUE_SIZE);
		if (id)
			names[i] = (struct operand_class){ walk_send_id_name(walk, id), 1, 0 };
	}
	/* It goes on. */
	names[0].flags = id && read_word(walk, segments + sizeof(id) * MAX_INSTRUCTION_OPERANDS);
}

/* Any operand but a literal. Of one that points into the VM, only whether it is there is kept. */
__noinline int list_operand(struct walk *walk, struct open_compilation *compilation, __u32 index,
			    __u32 type)
{
	struct listed_instruction *instruction;
	struct operand_class *operand;
	__u64 address, word;
	struct call_info call;

	if (!walk || !compilation)
		return 0;
	instruction = next_listed(compilation);
	operand = &instruction->operands[index % MAX_INSTRUCTION_OPERANDS];
	address = compilation->encoded + (compilation->listed + 1 + index) * RUBY_VALUE_SIZE;
	word = read_word(walk, address);
	if (type == 'K') {
		list_constant_path(walk, instruction->operands, word);
	} else if (type == 'C') {
		call = read_call(walk, address);
		*operand =
			(struct operand_class){ call.method ? walk_send_id_name(walk, call.method)
							    : 0,
						call.argc, traits_of(&call) };
	} else if (type == 'I') {
		operand->name = word ? walk_send_id_name(walk, word) : 0;
	} else {
		operand->name = type == 'L' || type == 'N' || type == 'O' ? word : word != 0;
	}
	return 0;
}

static __always_inline void send_listing(struct walk *walk, struct listing_record *listing,
					 enum listing_state state)
{
	__u64 count = listing->count;

	WALK_BOUND(count);
	listing->state = state;
	if (count > INSTRUCTIONS_PER_RECORD ||
	    platform_send(walk, listing,
			  sizeof(*listing) - sizeof(listing->instructions) +
				  count * sizeof(listing->instructions[0])))
		walk->unsent = 1;
	listing->count = 0;
}

/* Naming a class takes every frame that is left, so that is called from here: see platform.h. */
static __always_inline long list_instruction(__u32 step __attribute__((unused)),
					     struct lister *lister)
{
	struct open_compilation *compilation = lister->compilation;
	struct walk *walk = lister->walk;
	__u64 address = compilation->encoded + compilation->listed * RUBY_VALUE_SIZE;
	struct instruction_key key = { lister->binary, peek(address) - walk->bias };
	const struct instruction_shape *shape = bpf_map_lookup_elem(&instruction_shapes, &key);
	__u32 count = 0;

	if (!shape || walk->unsent || compilation->listed >= compilation->length)
		return 1;
	*next_listed(compilation) = (struct listed_instruction){ .handler = key.handler,
								 .position = compilation->listed };
	for (; count < MAX_INSTRUCTION_OPERANDS && shape->types[count]; count++) {
		walk->failed = 0;
		if (shape->types[count] != 'V') {
			if (list_operand(walk, compilation, count, shape->types[count]) ||
			    walk->failed)
				return 1;
			continue;
		}
		describe_operand(walk, 0, address + (count + 1ULL) * RUBY_VALUE_SIZE);
		next_listed(compilation)->operands[count] = walk->operands.classes[0];
	}
	compilation->listed += 1 + count;
	if (++compilation->listing.count == INSTRUCTIONS_PER_RECORD)
		send_listing(walk, &compilation->listing, LISTING_GOES_ON);
	return 0;
}
DEFINE_LOOP(list_instruction)

/*
 * The GC moves iseqs and reuses their addresses, so a branch does without the listing only if the
 * one for that address has gone since the last GC.
 */
static __always_inline void list_instructions(struct walk *walk,
					      struct open_compilation *compilation, __u32 binary)
{
	const struct compile_inputs_record *inputs = &compilation->inputs;
	struct lister lister = { walk, compilation, binary };
	__u64 id = mix(mix(walk->seed, inputs->iseq), inputs->process);
	__u64 *sent = platform_sent_slot(walk, (id >> 8) & (SENT_CACHE_SLOTS - 1));

	id = mix(id, walk->young_epoch);
	if (!sent || (*sent == id && inputs->trigger == COMPILE_TRIGGER_BRANCH))
		return;
	compilation->listing.type = RECORD_LISTING;
	compilation->listing.process = inputs->process;
	compilation->listing.task = inputs->task;
	RUN_LOOP(MAX_LISTED_INSTRUCTIONS, list_instruction, &lister);
	if (!walk->unsent)
		send_listing(walk, &compilation->listing,
			     compilation->length && compilation->listed == compilation->length
				     ? LISTING_WHOLE
				     : LISTING_CUT);
	*sent = walk->unsent ? 0 : id;
}
