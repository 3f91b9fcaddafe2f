/*
 * Forks every two milliseconds. It says "ready", and for each line of input prints the longest time
 * in seconds that a fork has taken since the line before. Only one that had to sleep counts, as it
 * does for a lock: any other was held up by a busy CPU or by the hypervisor.
 */
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAUSE_MS 2

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static long sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw;
}

static double time_fork(void)
{
	long slept = sleeps();
	double started = now(), took;

	if (fork() == 0)
		_exit(0);
	took = now() - started;
	if (sleeps() == slept)
		took = 0;
	wait(NULL);
	return took;
}

int main(void)
{
	double longest = 0;
	char byte;

	setlinebuf(stdout);
	puts("ready");
	for (;;) {
		double took = time_fork();

		longest = took > longest ? took : longest;
		if (poll(&(struct pollfd){ .events = POLLIN }, 1, PAUSE_MS) == 0)
			continue;
		if (read(0, &byte, 1) != 1)
			return 0;
		printf("%f\n", longest);
		longest = 0;
	}
}
