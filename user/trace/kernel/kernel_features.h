/* What only some of the supported kernels have, and the programs can do without. */
#pragma once

#include <stdbool.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct kernel_features {
	/* Where a process's memory can be copied before it goes: at a tracepoint, or by fentry. */
	bool exit_tracepoint, exec_tracepoint, fentry;
	bool loop_helper;
	/* Whether a program may use a hash map whose entries are allocated as they are added. */
	bool growing_maps;
};

/* From the kernel's types, which the programs go by too. */
struct kernel_features kernel_features__find(void);

/*
 * Before Linux 5.15.54 a loop calls the wrong function once the verifier has
 * dropped an unused one, which can crash the kernel. This tries that where it does no harm. Gives
 * -EILSEQ for such a kernel, and another error if it cannot be tried.
 */
int kernel_features__try_callbacks(void);
