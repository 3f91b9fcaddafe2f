/*
 * Has the kernel move a process's heap again and again, by joining its pages into huge ones and
 * splitting those. It stops when the process ends, and prints how many it has moved.
 *
 *   page_mover PID START END
 */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HUGE_PAGE (2UL << 20)
#define PAGE 4096
#define COLLAPSE 25 /* MADV_COLLAPSE */
#define PAUSE_US 20000

static long advise(long process, uintptr_t start, size_t size, int advice)
{
	uintptr_t range[] = { start, size }; /* a struct iovec, in the other process */

	return syscall(SYS_process_madvise, process, range, 1, advice, 0);
}

int main(int count, char **words)
{
	long process = count == 4 ? syscall(SYS_pidfd_open, strtol(words[1], NULL, 10), 0) : -1;
	unsigned long moved = 0;

	if (process < 0)
		return 1;
	for (uintptr_t start = strtoul(words[2], NULL, 16), end = strtoul(words[3], NULL, 16);
	     advise(process, start, PAGE, MADV_COLD) >= 0 || errno != ESRCH;) {
		for (uintptr_t at = (start + HUGE_PAGE - 1) & -HUGE_PAGE; at + HUGE_PAGE <= end;
		     at += HUGE_PAGE) {
			moved += advise(process, at, HUGE_PAGE, COLLAPSE) > 0;
			advise(process, at, PAGE, MADV_COLD);
		}
		usleep(PAUSE_US);
	}
	printf("%lu\n", moved);
	return 0;
}
