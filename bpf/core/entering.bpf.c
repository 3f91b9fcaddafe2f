#include "core/entering.h"

__noinline int send_title(__u32 process)
{
	struct mm_struct *memory = bpf_get_current_task_btf()->mm;
	__u64 start = memory->arg_start, length = memory->env_end - start;
	struct title_record *record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);

	if (!record)
		return 0;
	if (length > MAX_TITLE_BYTES)
		length = MAX_TITLE_BYTES;
	record->type = RECORD_TITLE;
	record->process = process;
	record->argument_bytes = memory->arg_end - start;
	record->length = length;
	if (bpf_probe_read_user(record->bytes, length, (void *)start))
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

__noinline int send_range(struct last_range *range, __u64 bias, __u32 process, __u32 use,
			  __u32 type)
{
	struct last_memory_record *record;
	__u64 size;

	if (!range || (range->use != LAST_RANGE_ALWAYS && range->use != use))
		return 0;
	size = range->size;
	if (size == 0 || size > MAX_LAST_RANGE_BYTES)
		return 0;
	record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);
	if (!record)
		return 0;
	record->type = type;
	record->process = process;
	record->address = range->indirect ? peek(bias + range->address) : bias + range->address;
	record->address += range->offset;
	record->size = size;
	if (bpf_probe_read_user(record->bytes, size, (void *)record->address))
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

__noinline int enter_new_vm(__u32 binary, __u64 bias)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct process_entry entry = { .binary = binary, .bias = bias };
	const struct binary_entry *known = bpf_map_lookup_elem(&binaries, &entry.binary);
	__u32 pid = task_pid(task);

	if (!known || !peek(bias + known->vm.vm_pointer) ||
	    __sync_fetch_and_or(ENTERED_WORD(&shared, pid), ENTERED_BIT(pid)) & ENTERED_BIT(pid))
		return 0;
	if (!may_be_target(pid))
		wake_user_space(RECORD_BYSTANDER, binary);
	else
		enter_process(task, &entry, false, read_jit(&known->vm, bias));
	return 0;
}
