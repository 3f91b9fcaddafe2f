#include "core/tasks.h"

__noinline __u32 pid_in_own_namespace(__u64 address)
{
	struct pid *pid = (struct pid *)address;
	__u32 deepest = BPF_CORE_READ(pid, level);

	for (__u32 level = 1; level <= deepest && level < MAX_PID_NS_LEVEL; level++) {
		struct upid *number = pid_at_level(pid, level);

		if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}
