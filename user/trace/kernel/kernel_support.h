/* Asks the kernel for each feature that a BPF object uses. */
#pragma once

#include <stdbool.h>

struct bpf_object;
struct btf;

/* Whether the kernel's types list a helper, such as "loop". The programs go by the same list. */
bool kernel_support__has_helper(const struct btf *kernel, const char *name);

/*
 * Names the first one that it lacks, as in "the BPF helper bpf_task_pt_regs", or gives NULL. The
 * caller frees the name. Without CAP_BPF, or a free descriptor, every feature seems to be missing.
 */
char *kernel_support__find_missing(const struct bpf_object *object);
