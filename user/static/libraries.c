#include "static/libraries.h"

#include <stddef.h>

void *load_no_library(const char *name, int flags)
{
	(void)name;
	(void)flags;
	return NULL;
}

char *say_why_not_loaded(void)
{
	return "this is the static binary, which cannot load a library";
}
