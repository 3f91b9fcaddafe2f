#include "host/containers/cgroup_names.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define HEX "0123456789abcdef"
#define DIGITS "0123456789"
#define DASH "\\x2d" /* in the name of a systemd unit */
#define UUID_LENGTH 36
#define ECS_TASK_LENGTH 32
#define SHORT_TASK_LENGTH 8

/* From another cgroup namespace, a parent may only show as "..". */
#define OR_HIDDEN(parents) "@(" parents "|..)"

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

	return name_machine(strncmp(rest, DASH, strlen(DASH)) ? text : rest + strlen(DASH),
			    container);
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
	size_t length = strlen(name), prefix = strlen(form->prefix), suffix = strlen(form->suffix);
	__cleanup(cleanup_free) char *text = NULL;

	if (length <= prefix + suffix || strncmp(name, form->prefix, prefix) != 0 ||
	    strcmp(name + length - suffix, form->suffix) != 0)
		return false;
	text = xstrndup(name + prefix, length - prefix - suffix);
	return form->name(text, container);
}

bool cgroup_names__identify(const char *parent, const char *name, const char *child,
			    struct container *container)
{
	for (const struct form *form = forms; form < forms + ARRAY_SIZE(forms); form++)
		if (fnmatch(form->parent, parent, FNM_EXTMATCH) == 0 &&
		    fnmatch(form->child, child, 0) == 0 && has_form(form, name, container))
			return true;
	*container = (struct container){ 0 };
	return false;
}
