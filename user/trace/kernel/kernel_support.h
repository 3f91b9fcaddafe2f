/* Asks the kernel for each feature that a BPF object uses. */
#pragma once

#define NEWER_KERNEL \
	"Use Linux 5.15 or later (6.1 on arm64), built with BPF, uprobes and perf events."

struct bpf_object;

/*
 * Names the first one that it lacks, as in "the BPF helper bpf_task_pt_regs", or gives NULL. The
 * caller frees the name. Without CAP_BPF, or a free descriptor, every feature seems to be missing.
 */
char *kernel_support__find_missing(const struct bpf_object *object);
