/* Whose code a Ruby file is, going by its path. */
#pragma once

#include <stddef.h>

enum origin_kind {
	ORIGIN_CORE, /* C methods, the VM's states and Ruby's own <internal:> files */
	ORIGIN_APPLICATION,
	ORIGIN_STANDARD_LIBRARY,
	ORIGIN_GEM,
	ORIGIN_CONTEXT_SWITCH, /* of a frame, never of a path */
};

/* `name` is a part of the path: a gem's name, without its version. */
struct origin {
	enum origin_kind kind;
	const char *name;
	size_t name_length;
};

struct origin origin__of(const char *path);
