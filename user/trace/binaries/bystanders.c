#include "trace/binaries/bystanders.h"

#include "host/file_system.h"
#include "host/target_file.h"
#include "trace/kernel/process_map.h"
#include "trace/kernel/programs.h"
#include "trace/target.h"

struct bystander_search {
	const struct trace *trace;
	const struct known_binary *binary;
	uint32_t inode; /* overlayfs may change the upper bits */
	pid_t pid;
	size_t found, enough;
};

bool bystanders__may_be_target(const struct trace *trace, pid_t pid)
{
	return !target__is_family(trace->target) || process_map__is_in_family(trace->bpf, pid) ||
	       (!trace->started && target__is_in_family(trace->target, pid));
}

static bool is_binary(const struct mapping *mapping, void *context)
{
	const struct bystander_search *search = context;
	__cleanup(cleanup_fd) int fd = -1;

	if (!mapping->executable || (uint32_t)mapping->inode != search->inode)
		return false;
	fd = target_file__hold_mapped(search->pid, mapping);
	return fd >= 0 && programs__identify_inode(fd, search->trace->programs) ==
				  known_binary__inode(search->binary);
}

static void look_at(pid_t pid, void *context)
{
	struct bystander_search *search = context;
	struct container container;

	search->pid = pid;
	search->found += search->found < search->enough &&
			 proc__each_mapping(pid, is_binary, search) == 1 &&
			 !(bystanders__may_be_target(search->trace, pid) &&
			   target__locate(search->trace->target, pid, &container));
}

size_t bystanders__count(const struct trace *trace, const struct known_binary *binary, pid_t pid,
			 size_t enough)
{
	struct bystander_search search = { .trace = trace, .binary = binary, .enough = enough };
	struct stat status = { 0 };

	file_system__status(binary->fd, &status);
	search.inode = status.st_ino;
	if (pid != EVERY_PROCESS)
		look_at(pid, &search);
	else if (!target__is_whole_host(trace->target))
		proc__each_process(look_at, &search);
	return search.found;
}
