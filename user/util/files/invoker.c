#include "util/files/invoker.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/files/privacy.h"

static bool read_id(const char *variable, uint32_t *id)
{
	const char *text = getenv(variable);
	unsigned long long value;
	char *end;

	if (!text || !isdigit((unsigned char)text[0]))
		return false;
	value = strtoull(text, &end, 10);
	*id = (uint32_t)value;
	/* The largest id means "no change" to chown() and setresuid(). */
	return !*end && value < UINT32_MAX;
}

struct invoker invoker__get(void)
{
	uint32_t uid, gid;

	if (geteuid() == 0 && read_id("SUDO_UID", &uid) && read_id("SUDO_GID", &gid) && uid != 0)
		return (struct invoker){ .uid = uid, .gid = gid, .through_sudo = true };
	return (struct invoker){ .uid = geteuid(), .gid = getegid() };
}

static bool set_or_unset(const char *variable, const char *value)
{
	return (value && *value ? setenv(variable, value, 1) : unsetenv(variable)) == 0;
}

/* sudo has set these for root. A uid with no passwd entry is better off without them. */
static bool set_environment(const struct passwd *entry)
{
	return set_or_unset("HOME", entry->pw_dir) && set_or_unset("USER", entry->pw_name) &&
	       set_or_unset("LOGNAME", entry->pw_name) && set_or_unset("SHELL", entry->pw_shell) &&
	       set_or_unset("MAIL", NULL);
}

bool invoker__become(const struct invoker *invoker)
{
	const struct passwd *entry = getpwuid(invoker->uid);
	__cleanup(cleanup_free) char *name = entry ? xstrdup(entry->pw_name) : NULL;

	return set_environment(entry ?: &(struct passwd){ 0 }) &&
	       (name ? initgroups(name, invoker->gid) : setgroups(0, NULL)) == 0 &&
	       setgid(invoker->gid) == 0 && setuid(invoker->uid) == 0;
}

int invoker__make_folder(int parent, const char *name)
{
	struct invoker invoker = invoker__get();
	__cleanup(cleanup_fd) int folder = -1;

	if (mkdirat(parent, name, 0700))
		return errno == EEXIST ? 0 : -errno;
	folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (folder < 0 || (invoker.through_sudo && fchown(folder, invoker.uid, invoker.gid)))
		return -errno;
	privacy__apply(folder);
	return 0;
}
