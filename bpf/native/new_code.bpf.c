#include "native/new_code.h"

#include "walker/hash.h"

/* Return addresses that agree but for these bits are reported once. */
#define NEARBY_BITS 16
/* A wrong table gives endless addresses, so one is reported in each period of 2^28 ns. */
#define PERIOD_BITS 28

static __always_inline __u64 key_of(__u32 process, __u64 news)
{
	return mix(mix(settings.seed, process), news);
}

/* Whether this is the first time, which with `marks` it never is again. */
static __always_inline bool is_news(__u64 key, bool marks)
{
	__u64 *sent = bpf_map_lookup_elem(&sent_cache, &(__u32){ key % SENT_CACHE_SLOTS });

	if (!sent || *sent == key)
		return false;
	if (marks)
		*sent = key;
	return true;
}

static long note_file(struct task_struct *task __attribute__((unused)), struct vm_area_struct *area,
		      __u64 *mapping)
{
	__u64 inode = (__u64)BPF_CORE_READ(area, vm_file, f_inode);

	*mapping = inode ? mix(inode, area->vm_start) : 0;
	return 0;
}

/* User space names an address by the file that is mapped there, so it must look before the end. */
__noinline int report_new_leaf(__u32 process, __u64 ip)
{
	__u64 mapping = 0;

	bpf_find_vma(bpf_get_current_task_btf(), ip, note_file, &mapping, 0);
	if (mapping && is_news(key_of(process, mapping), true))
		wake_user_space(RECORD_NEW_CODE, process);
	return 0;
}

/* The kernel finds only one mapping for each interrupt. */
__noinline int report_new_caller(__u32 process, __u64 address)
{
	__u64 place = key_of(process, address >> NEARBY_BITS);
	__u64 period = key_of(process, ~(bpf_ktime_get_ns() >> PERIOD_BITS));

	if (is_news(place, false) && is_news(period, true) && is_news(place, true))
		wake_user_space(RECORD_NEW_CODE, process);
	return 0;
}
