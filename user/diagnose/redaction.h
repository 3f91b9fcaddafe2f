/*
 * Takes the program's data out of the memory of a failed walk or check.
 *
 * A walk through garbage can read anything, so no field is safe for being where it is. A bit stays
 * only if the code, run again without it, reads other addresses or ends otherwise. That leaves
 * pointers that were followed, the bits of flags that were tested, and indexes. Names go too.
 */
#pragma once

#include "diagnose/evidence.h"

/* Takes the place of a pointer that led nowhere, which may have been eight bytes of anything. */
#define DEAD_POINTER 0xdead0000ULL

/* False if that would take too long. The evidence must then be thrown away. */
bool redaction__apply(struct evidence *evidence);
