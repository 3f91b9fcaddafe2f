/*
 * Learns which words make up each of GC.stat's counters, by running the binary's own rb_gc_stat in
 * the emulator. That needs no symbol but the exported ones, and no table of the collector's
 * structs.
 */
#pragma once

#include "ruby/elf/image.h"
#include "ruby/gc/gc_stats.h"
#include "ruby/layout/layout_table.h"

/* NULL if the binary does not give the main counters away. The caller frees it. */
struct gc_stats *gc_stat_run__learn(const struct image *image, const struct ruby_vm *vm,
				    struct ruby_version version);
