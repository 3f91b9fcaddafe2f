/* Describes classes, values and methods by what the JIT can tell of them, and no more. */
#pragma once

#include "trace/features/compiles/replay/replay_log.h"

/* What has not been read is a reference to 0. */
enum value_detail {
	KEEP_NUMBER = 1 << 0,
	KEEP_SMALL_NUMBER = 1 << 1,
	KEEP_NAME = 1 << 2,
	KEEP_LENGTH = 1 << 3,
	KEEP_HEAP_FLAG = 1 << 4,
};

void values__define(struct replay_log *log, const struct replay_item *item);
uint32_t values__class(struct replay_log *log, uint64_t address);
json_t *values__value(struct replay_log *log, const struct replay_item *item, unsigned int details);
json_t *values__method(struct replay_log *log, const struct replay_item *item);
/* The key of the code that a call of a method runs, or 0. */
uint64_t values__code_of(const struct item_method *method);
