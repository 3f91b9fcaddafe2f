/* The kernel side's tables of processes: those that it traces, and the target's family. */
#pragma once

#include <sys/types.h>

#include "map_entries.h"
#include "util/common.h"

struct rbloupe_bpf;

/* Gives the entry a new id, and adds it unless the pid has one. Returns 0 or a negative errno. */
int process_map__enter(struct rbloupe_bpf *bpf, pid_t pid, struct process_entry *entry);
bool process_map__has(const struct rbloupe_bpf *bpf, pid_t pid);
/* These two do nothing and return false if the pid's entry has another id. */
bool process_map__find(const struct rbloupe_bpf *bpf, pid_t pid, uint32_t id,
		       struct process_entry *entry);
bool process_map__remove(const struct rbloupe_bpf *bpf, pid_t pid, uint32_t id);

/* The kernel side does not look for a VM in a process that is known. */
void process_map__set_known(struct rbloupe_bpf *bpf, pid_t pid, bool is_known);

/* False if it is a member already. */
bool process_map__join_family(const struct rbloupe_bpf *bpf, pid_t pid);
bool process_map__is_in_family(const struct rbloupe_bpf *bpf, pid_t pid);
bool process_map__has_any_family(const struct rbloupe_bpf *bpf);
