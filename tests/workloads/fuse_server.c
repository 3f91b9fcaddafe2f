/*
 * fuse_server FOLDER MOUNT
 *
 * Shows a folder at MOUNT, in a mount namespace of its own, and lets the kernel cache as little as
 * it can. It echoes each line of its input, after obeying it:
 *
 *   hang all|open|read|flush   takes such requests, and does not answer them
 *   answer                     answers those, and all that follow
 *
 * It ends with its input, or after two minutes, which aborts the mount and frees all who wait.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define LIFE_SECONDS 120
#define MAX_NODES 4096
#define MAX_HELD 1024
#define ALL (-1)

struct request {
	struct fuse_in_header header;
	union {
		struct fuse_read_in read;
		char name[FUSE_MIN_READ_BUFFER];
	};
};

static int device, hanging;
static char *paths[MAX_NODES];
static size_t node_count = FUSE_ROOT_ID + 1, held_count;
static struct request held[MAX_HELD];

static void reply(const struct request *request, int error, void *body, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + (error ? 0 : size), -error,
					  request->header.unique };
	struct iovec parts[] = { { &header, sizeof(header) }, { body, size } };

	writev(device, parts, error ? 1 : 2);
}

static int describe(size_t node, struct fuse_attr *attributes)
{
	struct stat status;

	if (stat(paths[node], &status))
		return errno;
	*attributes = (struct fuse_attr){ .ino = node,
					  .size = status.st_size,
					  .mtime = status.st_mtime,
					  .mode = status.st_mode,
					  .nlink = 1 };
	return 0;
}

static void look_up(const struct request *request)
{
	struct fuse_entry_out entry = { .nodeid = FUSE_ROOT_ID };
	char *path;

	if (node_count == MAX_NODES ||
	    asprintf(&path, "%s/%s", paths[request->header.nodeid], request->name) < 0)
		exit(1);
	paths[node_count] = path;
	while (strcmp(paths[entry.nodeid], path) != 0)
		entry.nodeid++;
	node_count += entry.nodeid == node_count;
	reply(request, describe(entry.nodeid, &entry.attr), &entry, sizeof(entry));
}

static void read_file(const struct request *request)
{
	static char bytes[1 << 20];
	int fd = open(paths[request->header.nodeid], O_RDONLY);
	ssize_t length = pread(fd, bytes, request->read.size, (off_t)request->read.offset);

	reply(request, length < 0 ? EIO : 0, bytes, length);
	close(fd);
}

static void serve(const struct request *request)
{
	struct fuse_init_out init = { .major = 7, .minor = 31, .max_readahead = 128 << 10 };
	struct fuse_attr_out attributes = { 0 };
	struct fuse_open_out opened = { 0 };

	switch (request->header.opcode) {
	case FUSE_INIT:
		return reply(request, 0, &init, sizeof(init));
	case FUSE_LOOKUP:
		return look_up(request);
	case FUSE_GETATTR:
		return reply(request, describe(request->header.nodeid, &attributes.attr),
			     &attributes, sizeof(attributes));
	case FUSE_OPEN:
		return reply(request, 0, &opened, sizeof(opened));
	case FUSE_READ:
		return read_file(request);
	case FUSE_FLUSH:
	case FUSE_RELEASE:
		return reply(request, 0, NULL, 0);
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
	case FUSE_INTERRUPT:
		return;
	default:
		return reply(request, ENOSYS, NULL, 0);
	}
}

static void take_request(void)
{
	struct request *request = &held[held_count];

	if (read(device, request, sizeof(*request)) <= 0)
		return;
	if (hanging != ALL && hanging != (int)request->header.opcode)
		serve(request);
	else if (++held_count == MAX_HELD)
		exit(1);
}

static void obey(void)
{
	char line[64];

	if (!fgets(line, sizeof(line), stdin))
		exit(0);
	hanging = strstr(line, "all")	  ? ALL
		  : strstr(line, "open")  ? FUSE_OPEN
		  : strstr(line, "read")  ? FUSE_READ
		  : strstr(line, "flush") ? FUSE_FLUSH
					  : 0;
	while (!hanging && held_count)
		serve(&held[--held_count]);
	fputs(line, stdout);
	fflush(stdout);
}

int main(int count, char **words)
{
	struct pollfd sources[] = { { STDIN_FILENO, POLLIN, 0 }, { -1, POLLIN, 0 } };
	char options[128];

	alarm(LIFE_SECONDS);
	device = sources[1].fd = open("/dev/fuse", O_RDWR | O_NONBLOCK);
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other",
		 device);
	if (count != 3 || unshare(CLONE_NEWNS) ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("test", words[2], "fuse", MS_RDONLY, options))
		return 1;
	paths[FUSE_ROOT_ID] = words[1];
	puts("mounted");
	fflush(stdout);
	while (poll(sources, 2, -1) > 0)
		(sources[0].revents ? obey : take_request)();
	return 1;
}
