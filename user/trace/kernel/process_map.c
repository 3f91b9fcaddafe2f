#include "trace/kernel/process_map.h"

#include <bpf/bpf.h>

#include "rbloupe.skel.h"

int process_map__enter(struct rbloupe_bpf *bpf, pid_t pid, struct process_entry *entry)
{
	struct shared_state *shared = &bpf->bss->shared;
	int status;

	entry->id = entry->address_space =
		__atomic_add_fetch(&shared->last_process_id, 1, __ATOMIC_SEQ_CST);
	status = bpf_map_update_elem(bpf_map__fd(bpf->maps.processes), &pid, entry, BPF_NOEXIST);
	if (!status)
		__atomic_fetch_or(WANTED_WORD(shared, pid), ENTERED_BIT(pid), __ATOMIC_SEQ_CST);
	return status;
}

bool process_map__has(const struct rbloupe_bpf *bpf, pid_t pid)
{
	return !bpf_map_lookup_elem(bpf_map__fd(bpf->maps.processes), &pid,
				    &(struct process_entry){ 0 });
}

bool process_map__find(const struct rbloupe_bpf *bpf, pid_t pid, uint32_t id,
		       struct process_entry *entry)
{
	return !bpf_map_lookup_elem(bpf_map__fd(bpf->maps.processes), &pid, entry) &&
	       entry->id == id;
}

bool process_map__remove(const struct rbloupe_bpf *bpf, pid_t pid, uint32_t id)
{
	return process_map__find(bpf, pid, id, &(struct process_entry){ 0 }) &&
	       !bpf_map_delete_elem(bpf_map__fd(bpf->maps.processes), &pid);
}

void process_map__set_known(struct rbloupe_bpf *bpf, pid_t pid, bool is_known)
{
	__u64 *word = ENTERED_WORD(&bpf->bss->shared, pid);

	if (is_known)
		__atomic_fetch_or(word, ENTERED_BIT(pid), __ATOMIC_SEQ_CST);
	else
		__atomic_fetch_and(word, ~ENTERED_BIT(pid), __ATOMIC_SEQ_CST);
}

bool process_map__join_family(const struct rbloupe_bpf *bpf, pid_t pid)
{
	return !bpf_map_update_elem(bpf_map__fd(bpf->maps.family), &pid, &(uint8_t){ 1 },
				    BPF_NOEXIST);
}

bool process_map__is_in_family(const struct rbloupe_bpf *bpf, pid_t pid)
{
	return !bpf_map_lookup_elem(bpf_map__fd(bpf->maps.family), &pid, &(uint8_t){ 0 });
}

bool process_map__has_any_family(const struct rbloupe_bpf *bpf)
{
	/* A search can pass a daemon's place before its fork, and its parent's after the exit. */
	const int searches = 3;
	uint32_t pid;

	for (int i = 0; i < searches; i++)
		if (bpf_map_get_next_key(bpf_map__fd(bpf->maps.family), NULL, &pid) == 0)
			return true;
	return false;
}
