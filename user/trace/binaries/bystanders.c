/* Finds the processes that map a binary and are no targets, without analysing what else they map.
 */
#include "host/file_system.h"
#include "host/target_file.h"
#include "trace/session.h"

struct search {
	struct tracer *tracer;
	const struct known_binary *binary;
	uint32_t inode; /* overlayfs may change the upper bits */
	pid_t pid;
	size_t found, enough;
};

static bool is_binary(const struct mapping *mapping, void *context)
{
	const struct search *search = context;
	__cleanup(cleanup_fd) int fd = -1;

	if (!mapping->executable || (uint32_t)mapping->inode != search->inode)
		return false;
	fd = target_file__hold_mapped(search->pid, mapping);
	return fd >= 0 && programs__identify_inode(fd, &search->tracer->programs) ==
				  known_binary__inode(search->binary);
}

static void look_at(pid_t pid, void *context)
{
	struct search *search = context;
	struct container container;

	search->pid = pid;
	search->found += search->found < search->enough &&
			 proc__each_mapping(pid, is_binary, search) == 1 &&
			 !(discovery__may_be_target(search->tracer, pid) &&
			   target__locate(search->tracer->target, pid, &container));
}

static struct search search_for(struct tracer *tracer, const struct known_binary *binary)
{
	struct stat status = { 0 };

	file_system__status(binary->fd, &status);
	return (struct search){
		.tracer = tracer, .binary = binary, .inode = status.st_ino, .enough = 1
	};
}

bool bystanders__is_one(struct tracer *tracer, const struct known_binary *binary, pid_t pid)
{
	struct search search = search_for(tracer, binary);

	look_at(pid, &search);
	return search.found;
}

size_t bystanders__count(struct tracer *tracer, const struct known_binary *binary, size_t enough)
{
	struct search search = search_for(tracer, binary);

	search.enough = enough;
	if (!target__is_whole_host(tracer->target))
		proc__each_process(look_at, &search);
	return search.found;
}
