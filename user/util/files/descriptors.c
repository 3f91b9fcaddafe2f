#include "util/files/descriptors.h"

#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

void descriptors__close_others(int first, const int *kept, size_t count)
{
	for (int next = first - 1; next != INT_MAX;) {
		int from = next + 1;

		next = INT_MAX;
		for (size_t i = 0; i < count; i++)
			if (kept[i] >= from && kept[i] < next)
				next = kept[i];
		if (from < next)
			close_range(from, next - 1, 0);
	}
}

void descriptors__raise_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}
