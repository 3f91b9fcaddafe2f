/* Words for what works on a Ruby. The reasons are those that a recording of it would hold. */
#pragma once

#include "doctor/verdict.h"
#include "trace/binaries/catalog.h"
#include "trace/dry_run.h"

/* What the processes of a group have in common, and what is counted among them. */
struct ruby_facts {
	struct known_binary *binary;
	struct compile_sites *compile_sites; /* NULL unless the JIT is on */
	bool readable;
	bool jit_read;
	enum jit jit;
	size_t with_counters, in_containers, in_named_containers;
};

/* `tried` is NULL if nothing can be recorded on this host. */
void ruby_verdicts__add(struct verdicts *list, const struct ruby_facts *facts,
			const struct dry_run *tried);
