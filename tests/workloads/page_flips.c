/*
 * No Ruby: a stand-in for another language's JIT. For each line of input it makes a page writable
 * and executable in turn that many times, and prints how long that took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(void)
{
	size_t size = getpagesize();
	void *code = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char line[32];

	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		double started = now();

		for (long left = strtol(line, NULL, 10); left > 0; left--)
			if (mprotect(code, size, PROT_READ | (left % 2 ? PROT_WRITE : PROT_EXEC)))
				return 1;
		printf("%.9f\n", now() - started);
	}
	return 0;
}
