/* What a Ruby binary is, learned from its bytes alone. It is never run, and never trusted. */
#pragma once

#include "ruby/code/exit_sites.h"
#include "ruby/gc/gc_stats.h"
#include "ruby/jit/invalidation_sites.h"
#include "ruby/jit/jit_counters.h"
#include "ruby/vm/function_kinds.h"
#include "ruby/vm/instructions.h"

#define MAX_VERSION_LENGTH 15

struct ruby_binary {
	char version[MAX_VERSION_LENGTH + 1];
	uint64_t version_address;
	struct ruby_vm vm;
	bool layout_is_exact; /* from this very release's row, or its DWARF in a known series */
	bool has_jit;
	uint64_t dynamic_section;	 /* its address, or 0 */
	struct probe_sites jit_switches; /* the functions that turn a JIT on */
	struct probe_sites stats_resets; /* where each JIT's reset_stats! begins */
	uint64_t object_class;		 /* rb_cObject */
	uint64_t late_classes[2]; /* globals that are set once the VM and its main thread are */
	struct vm_instructions instructions;
	struct function_kinds function_kinds;
	struct jit_counters *counters;
	struct gc_stats *gc_stats; /* or NULL */

	/* Where to count exits; none, with the reason, if they cannot be counted. */
	struct exit_sites exit_sites;
	char no_exits_reason[256];
	struct invalidation_sites invalidations;

	Elf64_Phdr segments[MAX_SEGMENTS];
	size_t segment_count;
};

/* A quick look, for every file that a process maps. */
bool ruby_binary__is_ruby(int fd);
/* The same, or a program that names libruby among its libraries. */
bool ruby_binary__is_or_links_ruby(int fd);

/* Fails with the cause and the cure for a Ruby that cannot be traced. Does not keep `fd`. */
int ruby_binary__analyse(struct ruby_binary **binary, int fd, struct error *error);
int ruby_binary__analyse_file(struct ruby_binary **binary, struct elf_file *file,
			      struct error *error);
void ruby_binary__free(struct ruby_binary *binary);

/* Why probes that this Ruby should have could not be placed, or NULL. */
const char *ruby_binary__site_failure(const struct ruby_binary *binary);

/* The features that are left out on a new series, as a list for a sentence; or NULL. Free it. */
char *ruby_binary__unverified(const struct ruby_binary *binary);

/* Where in the file the byte at `address` is, if it is one that no process changes. */
bool ruby_binary__file_offset(const struct ruby_binary *binary, uint64_t address, uint64_t *offset);
