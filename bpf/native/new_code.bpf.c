#include "native/new_code.h"

#include "helpers/mappings.h"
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

static __always_inline void report(__u32 process, __u64 address, __u64 inode)
{
	struct new_code_record record = { RECORD_NEW_CODE, process, address, inode };

	bpf_ringbuf_output(&records, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
}

/* User space names an address by the file that is mapped there, so it must look before the end. */
__noinline int report_new_leaf(__u32 process, __u64 ip)
{
	struct mapped_area found = { 0 };
	struct inode *inode;

	if (find_mapping(ip, &found))
		return 0;
	inode = (void *)found.inode;
	if (inode && is_news(key_of(process, mix(found.inode, found.start)), true))
		report(process, ip, BPF_CORE_READ(inode, i_ino));
	return 0;
}

/* The kernel finds only one mapping for each interrupt. */
__noinline int report_new_caller(__u32 process, __u64 address)
{
	__u64 place = key_of(process, address >> NEARBY_BITS);
	__u64 period = key_of(process, ~(bpf_ktime_get_ns() >> PERIOD_BITS));

	if (is_news(place, false) && is_news(period, true) && is_news(place, true))
		report(process, address, 0);
	return 0;
}
