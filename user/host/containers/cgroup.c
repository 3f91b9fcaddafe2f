#include "host/containers/cgroup.h"

#include <stdlib.h>
#include <string.h>

#include "host/containers/cgroup_names.h"

struct substring {
	const char *text;
	size_t length;
};

/* Takes from `rest` what comes before the next `separator`, or all of it. */
static struct substring take(struct substring *rest, char separator)
{
	const char *end = memchr(rest->text, separator, rest->length);
	struct substring piece = { rest->text, end ? (size_t)(end - rest->text) : rest->length };
	size_t used = piece.length + (end != NULL);

	rest->text += used;
	rest->length -= used;
	return piece;
}

static bool drop_prefix(struct substring *span, const char *prefix)
{
	size_t length = strlen(prefix);

	if (span->length < length || memcmp(span->text, prefix, length) != 0)
		return false;
	span->text += length;
	span->length -= length;
	return true;
}

static bool drop_suffix(struct substring *span, const char *suffix)
{
	size_t length = strlen(suffix);

	if (span->length < length ||
	    memcmp(span->text + span->length - length, suffix, length) != 0)
		return false;
	span->length -= length;
	return true;
}

static bool equals(struct substring span, const char *text)
{
	return drop_prefix(&span, text) && span.length == 0;
}

/* A line is "NUMBER:CONTROLLERS:PATH", and the path may have colons of its own. */
static bool next_line(struct substring *rest, struct substring *controllers, struct substring *path)
{
	if (rest->length == 0)
		return false;
	*path = take(rest, '\n');
	take(path, ':');
	*controllers = take(path, ':');
	return true;
}

static bool is_engine_id(const char *text, size_t length)
{
	size_t digits = 0;

	while (digits < length && text[digits] && strchr("0123456789abcdef", text[digits]))
		digits++;
	return digits == length && length == ENGINE_ID_LENGTH;
}

/*
 * A container's cgroup is named ID, ENGINE-ID, ENGINE-ID.scope or SLICE:ENGINE:ID. The engines are
 * listed because their monitors have cgroups of the same form, such as libpod-conmon-ID.scope.
 */
static bool find_id(struct substring name, char id[static ENGINE_ID_LENGTH + 1])
{
	static const char *const engines[] = {
		"",	"docker", "cri-containerd", "nerdctl",
		"crio", "libpod", "libpod-payload", "runc",
	};
	struct substring engine;
	const char *digits;

	drop_suffix(&name, ".scope");
	if (name.length < ENGINE_ID_LENGTH)
		return false;
	engine = (struct substring){ name.text, name.length - ENGINE_ID_LENGTH };
	digits = name.text + engine.length;
	if (!is_engine_id(digits, ENGINE_ID_LENGTH))
		return false;
	if (drop_suffix(&engine, ":"))
		take(&engine, ':');
	else if (engine.length && !drop_suffix(&engine, "-"))
		return false;

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		if (equals(engine, engines[i])) {
			memcpy(id, digits, ENGINE_ID_LENGTH);
			id[ENGINE_ID_LENGTH] = '\0';
			return true;
		}
	}
	return false;
}

/* Both "user-1000.slice" and "user@1000.service" count: a cgroup namespace may hide the first. */
static long find_user(struct substring name)
{
	if (!(drop_prefix(&name, "user-") && drop_suffix(&name, ".slice")) &&
	    !(drop_prefix(&name, "user@") && drop_suffix(&name, ".service")))
		return CGROUP_NO_USER;
	if (name.length == 0 || name.length > 10 || strspn(name.text, "0123456789") != name.length)
		return CGROUP_NO_USER;
	return strtol(name.text, NULL, 10);
}

static bool find_named(struct substring parent, struct substring name, struct substring below,
		       struct container *container)
{
	struct substring child = take(&below, '/');
	__cleanup(cleanup_free) char *parent_text = xstrndup(parent.text, parent.length);
	__cleanup(cleanup_free) char *name_text = xstrndup(name.text, name.length);
	__cleanup(cleanup_free) char *child_text = xstrndup(child.text, child.length);

	return cgroup_names__identify(parent_text, name_text, child_text, container);
}

static void read_path(struct substring path, struct cgroup_clues *clues)
{
	struct substring name = { "", 0 };

	while (path.length && clues->count < MAX_NESTED_CONTAINERS) {
		struct container *next = &clues->containers[clues->count];
		struct substring parent = name;

		name = take(&path, '/');
		/* A container could give a cgroup below its own any name. */
		if (find_id(name, next->id) ||
		    (clues->count == 0 && find_named(parent, name, path, next)))
			clues->count++;
		/* Slices below a container's cgroup belong to a systemd inside it. */
		else if (clues->count == 0 && clues->uid == CGROUP_NO_USER)
			clues->uid = find_user(name);
	}
}

void cgroup__read_clues(const char *cgroups, struct cgroup_clues *clues)
{
	struct substring rest = { cgroups, strlen(cgroups) }, controllers, path;

	*clues = (struct cgroup_clues){ .uid = CGROUP_NO_USER };
	while (clues->count == 0 && next_line(&rest, &controllers, &path))
		read_path(path, clues);
}

static bool has_controller(struct substring controllers, const char *wanted)
{
	do {
		if (equals(take(&controllers, ','), wanted))
			return true;
	} while (controllers.length);
	return false;
}

static bool is_at_or_below(struct substring path, const char *top)
{
	return drop_prefix(&path, top) && (path.length == 0 || path.text[0] == '/');
}

/*
 * Seen from another cgroup namespace, a path climbs with "/.." to an ancestor that it does not
 * name. What follows can then match any tail of the true path.
 */
static bool is_within(struct substring path, const char *top)
{
	if (!is_at_or_below(path, "/.."))
		return is_at_or_below(path, top);
	while (is_at_or_below(path, "/.."))
		drop_prefix(&path, "/..");
	for (; top; top = strchr(top + 1, '/')) {
		if (top[1] && is_at_or_below(path, top))
			return true;
	}
	return false;
}

bool cgroup__is_within(const char *cgroups, const char *controller, const char *path)
{
	struct substring rest = { cgroups, strlen(cgroups) }, controllers, own;

	if (path[0] != '/' || path[1] == '\0')
		return false;
	while (next_line(&rest, &controllers, &own)) {
		if (has_controller(controllers, controller))
			return is_within(own, path);
	}
	return false;
}
