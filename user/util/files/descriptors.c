#include "util/files/descriptors.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/common.h"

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

pid_t descriptors__fork_with_socket(int type, int *socket)
{
	int ends[2];
	pid_t child;

	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends))
		return -errno;
	child = fork();
	child = child < 0 ? -errno : child;
	close(ends[child != 0]);
	if (child < 0)
		close(ends[0]);
	else
		*socket = ends[child == 0];
	return child;
}

union descriptor_message {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

ssize_t descriptors__send(int socket, void *bytes, size_t size, int fd)
{
	union descriptor_message control = { .room = { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ bytes, size },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = fd < 0 ? 0 : sizeof(control) };

	control.header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(control.room + CMSG_LEN(0), &fd, sizeof(fd));
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
}

ssize_t descriptors__receive(int socket, void *bytes, size_t size, int *fd, int flags)
{
	union descriptor_message control;
	struct msghdr message = { .msg_iov = &(struct iovec){ bytes, size },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t length = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);

	*fd = -1;
	if (length > 0 && message.msg_controllen)
		memcpy(fd, control.room + CMSG_LEN(0), sizeof(*fd));
	return length;
}

int descriptors__of_bytes(const char *name, const void *bytes, size_t size)
{
	struct rlimit limit;
	int fd;

	/* A write past `ulimit -f` would bring a signal. */
	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < size)
		return -EFBIG;
	fd = memfd_create(name, MFD_CLOEXEC);
	if (fd >= 0 && write(fd, bytes, size) != (ssize_t)size)
		cleanup_fd(&fd);
	return fd;
}
