/* Describes an iseq: its parameters, and its instructions with their operands. */
#pragma once

#include "trace/features/compiles/replay/replay_log.h"

/* Takes the items from an ITEM_CODE on, and gives how many belong to it. */
size_t bytecode__take(struct replay_log *log, const struct replay_item *items, size_t count);
