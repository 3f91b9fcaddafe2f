/* Unwinds the current task's native stack, by its files' tables and through the JITs' frames. */
#pragma once

#include "native/state.h"

/* Fills native->frames with at least the leaf: up to the root, or to the first of ROLE_ENTRY. */
int unwind_stack(struct walk *walk, struct native_walk *native, int stops_at_entry);
