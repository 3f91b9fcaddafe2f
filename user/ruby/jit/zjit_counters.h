/* Finds where a binary's ZJIT keeps its counters, by emulating RubyVM::ZJIT.stats. */
#pragma once

#include "ruby/jit/counter_table.h"

/* Leaves out those that the binary does not give away. */
void zjit_counters__find(struct counter_table *table, const struct counter_search *search);
