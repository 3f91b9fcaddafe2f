/* Looks up a Ruby's layout by its version, for a binary that has no DWARF. */
#pragma once

#include "ruby/layout/known_layouts.h"

/*
 * The layout of the release, or of the closest known one in its series. Sets `*seen` to whether the
 * table was generated from this very release. Returns NULL for an unknown series.
 */
const struct ruby_layout *layout_table__find(struct ruby_version version, bool *seen);
