/* Days, as the number that the store writes them as: 20261225. */
#pragma once

#include "util/common.h"

typedef uint32_t history_date;

/* 20261225, 2026-12-25, 2026/12/25 or 2026.12.25. Gives 0 for anything that is not such a day. */
history_date history_date__parse(const char *text);
/* In UTC. */
history_date history_date__of(int64_t unix_s);
