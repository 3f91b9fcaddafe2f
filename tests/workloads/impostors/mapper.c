/*
 * mapper ROOT FILE...
 *
 * A child for each file maps it as code, never touches it, and moves to another root. When all
 * have, it says "ready". They end with its input.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define MB (1 << 20) /* the second is in libruby's code */

static int wait_for_end(void)
{
	char byte;

	while (read(STDIN_FILENO, &byte, 1) > 0)
		;
	return 0;
}

static int map(const char *root, const char *path, int done)
{
	int fd = open(path, O_RDONLY);

	if (mmap(NULL, MB, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, MB) == MAP_FAILED || close(fd) ||
	    chroot(root) || write(done, "", 1) != 1)
		return 1;
	close(done);
	return wait_for_end();
}

int main(int count, char **words)
{
	int done[2], mapped = 0;
	char byte;

	if (pipe(done))
		return 1;
	for (int i = 2; i < count; i++)
		if (fork() == 0)
			return map(words[1], words[i], done[1]);
	close(done[1]);
	while (read(done[0], &byte, 1) == 1)
		mapped++;
	puts(mapped == count - 2 ? "ready" : "failed");
	fflush(stdout);
	return wait_for_end();
}
