#include "host/containers/cgroup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/containers/cgroup_names.h"
#include "util/text.h"

static bool drop_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), size = strlen(suffix);

	if (length < size || strcmp(text + length - size, suffix) != 0)
		return false;
	text[length - size] = '\0';
	return true;
}

/* A line is "NUMBER:CONTROLLERS:PATH", and the path may have colons of its own. */
static bool next_line(char **rest, char **controllers, char **path)
{
	*path = strsep(rest, "\n");
	strsep(path, ":");
	*controllers = strsep(path, ":");
	return *path || *rest;
}

/*
 * A container's cgroup is named ID, ENGINE-ID, ENGINE-ID.scope or SLICE:ENGINE:ID. The engines are
 * listed because their monitors have cgroups of the same form, such as libpod-conmon-ID.scope.
 */
static bool find_id(const char *name, char id[static ENGINE_ID_LENGTH + 1])
{
	static const char *const engines[] = {
		"",	  "docker",	    "cri-containerd", "nerdctl", "crio",
		"libpod", "libpod-payload", "runc",	      NULL,
	};
	__cleanup(cleanup_free) char *copy = xstrdup(name);
	char *engine = copy;
	size_t start;

	drop_suffix(copy, ".scope");
	start = strlen(copy) - ENGINE_ID_LENGTH;
	if (strlen(copy) < ENGINE_ID_LENGTH ||
	    strspn(copy + start, "0123456789abcdef") != ENGINE_ID_LENGTH)
		return false;
	copy[start] = '\0';
	if (drop_suffix(engine, ":"))
		strsep(&engine, ":");
	else if (start && !drop_suffix(engine, "-"))
		return false;
	if (!text__is_among(engine ?: "", engines))
		return false;
	snprintf(id, ENGINE_ID_LENGTH + 1, "%.*s", ENGINE_ID_LENGTH, name + start);
	return true;
}

/* Both "user-1000.slice" and "user@1000.service" count: a cgroup namespace may hide the first. */
static long find_user(const char *name)
{
	char digits[11];
	int end = 0;

	sscanf(name, "user-%10[0-9].slice%n", digits, &end);
	sscanf(name, "user@%10[0-9].service%n", digits, &end);
	return end && !name[end] ? strtol(digits, NULL, 10) : CGROUP_NO_USER;
}

static void read_path(char *path, struct cgroup_clues *clues)
{
	for (const char *parent = "", *name = strsep(&path, "/"), *child;
	     name && clues->count < MAX_NESTED_CONTAINERS; parent = name, name = child) {
		struct container *next = &clues->containers[clues->count];

		child = strsep(&path, "/");
		/* A container could give a cgroup below its own any name. */
		if (find_id(name, next->id) ||
		    (clues->count == 0 && cgroup_names__identify(parent, name, child ?: "", next)))
			clues->count++;
		/* Slices below a container's cgroup belong to a systemd inside it. */
		else if (clues->count == 0 && clues->uid == CGROUP_NO_USER)
			clues->uid = find_user(name);
	}
}

void cgroup__read_clues(const char *cgroups, struct cgroup_clues *clues)
{
	__cleanup(cleanup_free) char *copy = xstrdup(cgroups);
	char *rest = copy, *controllers, *path;

	*clues = (struct cgroup_clues){ .uid = CGROUP_NO_USER };
	while (clues->count == 0 && next_line(&rest, &controllers, &path))
		read_path(path, clues);
}

static bool is_at_or_below(const char *path, const char *top)
{
	size_t length = strlen(top);

	return strncmp(path, top, length) == 0 && (!path[length] || path[length] == '/');
}

/*
 * Seen from another cgroup namespace, a path climbs with "/.." to an ancestor that it does not
 * name. What follows can then match any tail of the true path.
 */
static bool is_within(const char *path, const char *top)
{
	if (!is_at_or_below(path, "/.."))
		return is_at_or_below(path, top);
	while (is_at_or_below(path, "/.."))
		path += strlen("/..");
	for (; top; top = strchr(top + 1, '/')) {
		if (top[1] && is_at_or_below(path, top))
			return true;
	}
	return false;
}

bool cgroup__is_within(const char *cgroups, const char *controller, const char *path)
{
	__cleanup(cleanup_free) char *copy = xstrdup(cgroups);
	char *rest = copy, *controllers, *own;

	if (path[0] != '/' || path[1] == '\0')
		return false;
	while (next_line(&rest, &controllers, &own))
		while (own && controllers)
			if (strcmp(strsep(&controllers, ","), controller) == 0)
				return is_within(own, path);
	return false;
}
