/*
 * LD_PRELOAD=unmended_filter.so rbloupe ...
 *
 * Makes a uprobe_multi link for a negative pid fail as it does before the kernel's pid filter was
 * mended: for its path, which is looked at first.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LINK_CREATE 28
#define MULTI_UPROBE 48
#define ARGUMENTS 6

/* In 32-bit words of union bpf_attr. */
enum {
	ATTACH_TYPE = 2,
	PID = 14
};

long syscall(long sysno, ...)
{
	long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
	void *given[ARGUMENTS];
	const int32_t *attributes;
	va_list list;

	va_start(list, sysno);
	for (int i = 0; i < ARGUMENTS; i++)
		given[i] = va_arg(list, void *);
	va_end(list);
	attributes = given[1];
	if (sysno == SYS_bpf && (int)(intptr_t)given[0] == LINK_CREATE &&
	    attributes[ATTACH_TYPE] == MULTI_UPROBE && attributes[PID] < 0) {
		errno = EBADF;
		return -1;
	}
	return real(sysno, given[0], given[1], given[2], given[3], given[4], given[5]);
}
