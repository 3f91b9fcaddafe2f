#include "util/invoker.h"

#include <ctype.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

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

char *invoker__name(const struct invoker *invoker)
{
	const struct passwd *entry = getpwuid(invoker->uid);

	return entry ? xstrdup(entry->pw_name) : NULL;
}
