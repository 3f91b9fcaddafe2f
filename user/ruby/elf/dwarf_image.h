/*
 * A private copy of the DWARF sections that describe types. libdw is given this in place of an
 * untrusted file, so it sees no link to another file and inflates nothing without a limit.
 */
#pragma once

#include <elfutils/libdw.h>

#include "util/error.h"

struct dwarf_image {
	Dwarf *dwarf;
	Elf *elf;
	char *bytes;
};

/* Returns -ENOENT when `elf` has no DWARF. Close the image whatever the result. */
int dwarf_image__open(struct dwarf_image *image, Elf *elf, struct error *error);
void dwarf_image__close(struct dwarf_image *image);
