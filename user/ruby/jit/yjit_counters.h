/* Finds where a binary's YJIT keeps its counters. */
#pragma once

#include "ruby/jit/yjit_code.h"

/* Leaves out those that the binary does not give away. */
void yjit_counters__find(struct counter_table *table, struct yjit_code *code,
			 const struct counter_search *search);
