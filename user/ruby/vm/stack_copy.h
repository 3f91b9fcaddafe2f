/*
 * A copy of a VM stack that may be moving. It is read several times in quick succession, and keeps
 * the frames, from the root, that every reading agrees on.
 */
#pragma once

#include "ruby/vm/threads.h"

struct stack_part {
	uint64_t address, size;
	uint8_t *bytes;
};

struct stack_copy {
	const struct ruby_layout *layout;
	struct memory live;
	uint64_t ec, start, end;
	struct stack_part frames, values;
	uint64_t count; /* of the frames that are kept */
	bool has_zjit_records;
	bool moved;   /* the readings differed */
	bool partial; /* so that frames were left out */
};

/* A stack that makes no sense is not copied, and is left for the walker to judge. */
void stack_copy__take(struct stack_copy *copy, const struct live_vm *vm, uint64_t ec);
/* For a caller that knows by other means whether the stack has moved. */
void stack_copy__take_once(struct stack_copy *copy, const struct live_vm *vm, uint64_t ec);
void stack_copy__free(struct stack_copy *copy);

/* Reads the stack once more. Returns whether the frames that were kept all still are. */
bool stack_copy__confirm(struct stack_copy *copy);

/* The process's memory as if the stack had stopped at the frames that are kept. */
struct memory stack_copy__memory(struct stack_copy *copy);
