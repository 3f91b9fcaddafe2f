#include "host/containers/cgroup.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define HEX "0123456789abcdef"
#define DASH "\\x2d" /* in the name of a systemd unit */
#define UUID_LENGTH 36
#define ECS_TASK_LENGTH 32
#define SHORT_TASK_LENGTH 8

/* From another cgroup namespace, a parent may only show as "..". */
#define OR_HIDDEN(parents) "@(" parents "|..)"

static bool drop_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), size = strlen(suffix);

	if (length < size || strcmp(text + length - size, suffix) != 0)
		return false;
	text[length - size] = '\0';
	return true;
}

/* Each of these gets a cgroup's name without its prefix and suffix. */
typedef bool namer(const char *text, struct container *container);

static bool set(struct container *container, const char *id, const char *name)
{
	snprintf(container->id, sizeof(container->id), "%s", id);
	snprintf(container->name, sizeof(container->name), "%s", name);
	return id[0] && name[0];
}

static bool name_plainly(const char *text, struct container *container)
{
	return set(container, text, text);
}

/* A machine's name is a host name, so only its dashes are escaped. */
static bool name_machine(const char *text, struct container *container)
{
	__cleanup(cleanup_free) char *name = xstrdup(text);

	for (char *at = name; (at = strstr(at, DASH)); at++) {
		*at = '-';
		memmove(at + 1, at + strlen(DASH), strlen(at + strlen(DASH)) + 1);
	}
	return name_plainly(name, container);
}

/* "PID\x2dNAME" */
static bool name_libvirt_domain(const char *text, struct container *container)
{
	const char *rest = text + strspn(text, DIGITS);

	return name_machine(text__after(rest, DASH) ?: text, container);
}

/* "ALLOCATION.TASK" */
static bool name_nomad_task(const char *text, struct container *container)
{
	return strspn(text, HEX "-") == UUID_LENGTH && text[UUID_LENGTH] == '.' &&
	       set(container, text, text + UUID_LENGTH + 1);
}

/* "TASK-NUMBER". Only the task's metadata service has a name, and the id's start is the task's. */
static bool name_fargate_container(const char *text, struct container *container)
{
	const char *number = text + ECS_TASK_LENGTH;
	__cleanup(cleanup_free) char *name = NULL;

	if (strspn(text, HEX) != ECS_TASK_LENGTH || number[0] != '-' || !number[1] ||
	    number[1 + strspn(number + 1, DIGITS)])
		return false;
	name = xasprintf("ecs-%.*s%s", SHORT_TASK_LENGTH, text, number);
	return set(container, text, name);
}

/* The parent and the child are patterns. A manager's own processes are beside `payload`. */
static const struct form {
	const char *parent, *prefix, *suffix, *child;
	namer *name;
} forms[] = {
	{ "*", "lxc.payload.", "", "*", name_plainly },
	{ "@(lxc|lxc.payload)", "", "", "*", name_plainly },
	{ "*", "machine-lxc" DASH, ".scope", "*", name_libvirt_domain },
	{ "*", "systemd-nspawn@", ".service", "payload", name_machine },
	{ "*", "machine-", ".scope", "payload", name_machine },
	{ OR_HIDDEN("machine.slice"), "", ".scope", "payload", name_machine },
	{ OR_HIDDEN("nomad.slice|share.slice|reserve.slice"), "", ".scope", "*", name_nomad_task },
	{ OR_HIDDEN("nomad|reserve"), "", "", "*", name_nomad_task },
	{ "*", "", "", "*", name_fargate_container },
};

static bool has_form(const struct form *form, const char *name, struct container *container)
{
	__cleanup(cleanup_free) char *text = xstrdup(name);
	size_t prefix = strlen(form->prefix);

	return strncmp(text, form->prefix, prefix) == 0 &&
	       drop_suffix(text + prefix, form->suffix) && text[prefix] &&
	       form->name(text + prefix, container);
}

/* Some paths name a container by themselves: those of LXC, systemd-nspawn, Nomad and Fargate. */
static bool find_named(const char *parent, const char *name, const char *child,
		       struct container *container)
{
	for (const struct form *form = forms; form < forms + ARRAY_SIZE(forms); form++)
		if (fnmatch(form->parent, parent, FNM_EXTMATCH) == 0 &&
		    fnmatch(form->child, child, 0) == 0 && has_form(form, name, container))
			return true;
	*container = (struct container){ 0 };
	return false;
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
	if (strlen(copy) < ENGINE_ID_LENGTH || strspn(copy + start, HEX) != ENGINE_ID_LENGTH)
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
		    (clues->count == 0 && find_named(parent, name, child ?: "", next)))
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
	const char *rest = text__after(path, top);

	return rest && (!rest[0] || rest[0] == '/');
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
