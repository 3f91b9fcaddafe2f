#include "static/users.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/common.h"

#define GETENT "/usr/bin/getent"

struct groups {
	gid_t *ids; /* room for NGROUPS_MAX */
	size_t count;
};

/* What getent prints, or NULL if it is missing or has no answer. */
static FILE *ask_getent(const char *database, const char *key)
{
	char *const words[] = { GETENT, (char *)database, (char *)key, NULL };
	char *const environment[] = { NULL };
	int answer = memfd_create("getent", MFD_CLOEXEC), status = -1;
	posix_spawn_file_actions_t actions;
	pid_t pid;

	if (answer < 0)
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, answer, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	if (posix_spawn(&pid, GETENT, &actions, NULL, words, environment) == 0)
		waitpid(pid, &status, 0);
	posix_spawn_file_actions_destroy(&actions);
	if (status == 0 && lseek(answer, 0, SEEK_SET) == 0)
		return fdopen(answer, "r");
	close(answer);
	return NULL;
}

struct passwd *find_user(uid_t uid)
{
	__cleanup(cleanup_free) char *key = xasprintf("%u", uid);
	__cleanup(cleanup_file) FILE *users =
		ask_getent("passwd", key) ?: fopen("/etc/passwd", "re");
	struct passwd *user;

	while (users && (user = fgetpwent(users)))
		if (user->pw_uid == uid)
			return user;
	return NULL;
}

struct passwd *find_user_by_name(const char *name)
{
	__cleanup(cleanup_file) FILE *users =
		ask_getent("passwd", name) ?: fopen("/etc/passwd", "re");
	struct passwd *user;

	while (users && (user = fgetpwent(users)))
		if (strcmp(user->pw_name, name) == 0)
			return user;
	return NULL;
}

static void add_group(struct groups *groups, gid_t id)
{
	for (size_t i = 0; i < groups->count; i++)
		if (groups->ids[i] == id)
			return;
	if (groups->count < NGROUPS_MAX)
		groups->ids[groups->count++] = id;
}

/* The answer is the name, and then the ids. A name may hold spaces and digits. */
static bool add_from_getent(struct groups *groups, const char *name)
{
	__cleanup(cleanup_file) FILE *answer = ask_getent("initgroups", name);
	__cleanup(cleanup_free) char *line = NULL;
	size_t capacity = 0;
	char *end;

	if (!answer || getline(&line, &capacity, answer) < (ssize_t)strlen(name))
		return false;
	for (const char *at = line + strlen(name);; at = end) {
		gid_t id = (gid_t)strtoul(at, &end, 10);

		if (end == at)
			return true;
		add_group(groups, id);
	}
}

static void add_from_file(struct groups *groups, const char *name)
{
	__cleanup(cleanup_file) FILE *file = fopen("/etc/group", "re");
	const struct group *group;

	while (file && (group = fgetgrent(file)))
		for (char **member = group->gr_mem; *member; member++)
			if (strcmp(*member, name) == 0)
				add_group(groups, group->gr_gid);
}

int join_groups(const char *name, gid_t primary)
{
	__cleanup(cleanup_free) gid_t *ids = xcalloc(NGROUPS_MAX, sizeof(*ids));
	struct groups groups = { ids, 0 };

	add_group(&groups, primary);
	if (!add_from_getent(&groups, name))
		add_from_file(&groups, name);
	return setgroups(groups.count, ids);
}
