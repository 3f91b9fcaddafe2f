/*
 * Where a path to be written leads. Symbolic links are followed here, one by one, so that a link
 * that a stranger planted cannot aim root's output at a file of the stranger's choice.
 */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "util/common.h"

struct destination {
	int folder; /* an O_PATH descriptor; later renames above it change nothing */
	char name[NAME_MAX + 1];
	bool exists;
	bool by_kernel;	    /* `name` is a link in /proc that only the kernel can follow */
	bool planted;	    /* the path was refused because `name` is a stranger's link or FIFO */
	struct stat status; /* valid if `exists` */
};

/* Returns 0 or a negative errno. The file need not exist. Release it whatever the result. */
int destination__resolve(struct destination *destination, const char *path);
/* Fails as the renaming of a new file to this name would, where making one does not. */
int destination__check_rename(const struct destination *destination);
void destination__release(struct destination *destination);
