/* Which processes the user asked for. */
#pragma once

#include "host/containers/containers.h"
#include "util/error.h"

/* What was asked for. With nothing set, it is every Ruby on the host. */
struct target_request {
	const pid_t *pids; /* each with its descendants */
	size_t pid_count;
	const char *container;
	const char *cgroup;
};

struct target;

/* Fails if there is no such pid, container or cgroup. Keeps the request's strings. */
int target__open(struct target **opened, const struct target_request *request, struct error *error);
void target__free(struct target *target);

static inline void cleanup_target(struct target **target)
{
	target__free(*target);
}

/* In words: "every Ruby", "pid 12", "container web". */
const char *target__describe(const struct target *target);

bool target__is_whole_host(const struct target *target);
/* Whether the target is some processes and their descendants. */
bool target__is_family(const struct target *target);
/* Whether `pid` is one of those, as its chain of parents now shows. */
bool target__is_in_family(const struct target *target, pid_t pid);
/* The age of the youngest of the processes that were named. */
uint64_t target__age_ns(const struct target *target);

/* Finds a process's container. Returns whether it is in the container or cgroup that is wanted. */
bool target__locate(struct target *target, pid_t pid, struct container *container);

/* Whether every pid has ended, or the container or cgroup is no more. */
bool target__is_gone(struct target *target);
