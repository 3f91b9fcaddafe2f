#include "profile/names.h"

#include <inttypes.h>

#include "util/text.h"

#define SHORT_ID_LENGTH 12

const char *const place_keys[PLACE_COUNT] = { PLACES(AS_KEY) };
const char *const wait_keys[WAIT_COUNT] = { WAITS(AS_KEY) };
const char *const wait_names[WAIT_COUNT] = {
	[WAIT_BLOCKED] = "blocked", [WAIT_GVL] = "GVL",
	[WAIT_CPU] = "CPU queue",   [WAIT_IO] = "I/O",
	[WAIT_SLEEP] = "sleep",	    [WAIT_LOCK] = "lock",
	[WAIT_IDLE] = "idle",	    [WAIT_THROTTLED] = "CPU limit",
};

static const char *name_or_unknown(const struct profile *profile, uint64_t name)
{
	return name == NO_NAME ? "(unknown)" : profile__name(profile, name);
}

char *names__method(const struct profile *profile, const struct frame *frame)
{
	const char *label = name_or_unknown(profile, frame->label);
	const char *file = basename(profile__name(profile, frame->path));

	switch (frame->kind) {
	case FRAME_RUBY:
		return xstrdup(label);
	case FRAME_C_METHOD:
		return xasprintf("%s [c function]", label);
	case FRAME_NATIVE:
		return xasprintf("[%s%s%s]", label, file[0] ? " - " : "", file);
	case FRAME_KERNEL:
		return xasprintf("[kernel: %s]", label);
	default:
		return xasprintf("[%s]", label);
	}
}

char *names__location(const char *path, int64_t line)
{
	return path[0] && line ? xasprintf("%s:%" PRId64, path, line) : xstrdup(path);
}

char *names__definition(const struct profile *profile, const struct frame *frame)
{
	return names__location(frame->kind == FRAME_RUBY ? profile__name(profile, frame->path) : "",
			       frame->first_line);
}

char *names__frame(const struct profile *profile, const struct frame *frame)
{
	__cleanup(cleanup_free) char *method = names__method(profile, frame);
	__cleanup(cleanup_free) char *location = NULL;

	if (frame->kind == FRAME_C_METHOD)
		return xasprintf("%s - (unknown)", method);
	if (frame->kind != FRAME_RUBY)
		return xstrdup(method);
	location = names__location(name_or_unknown(profile, frame->path), frame->line);
	return xasprintf("%s - %s", method, location);
}

char *names__caller(const struct profile *profile, const struct frame *frame)
{
	return frame->kind == FRAME_RUBY ? names__frame(profile, frame)
					 : names__method(profile, frame);
}

char *names__without_modules(const char *label)
{
	const char *modules = strstr(label, "::"), *name = label;

	if (!modules)
		return xstrdup(label);
	for (const char *at = modules; at; at = strstr(name, "::"))
		name = at + 2;
	while (modules > label && !strchr(" <:", modules[-1]))
		modules--;
	return xasprintf("%.*s%s", (int)(modules - label), label, name);
}

static char *short_id(const struct process *process)
{
	return xstrndup(process->container_id,
			text__fitting(process->container_id, SHORT_ID_LENGTH));
}

char *names__container(const struct process *process)
{
	return process->container_name[0] ? xstrdup(process->container_name) : short_id(process);
}

char *names__pid(const struct process *process)
{
	return xasprintf("pid %" PRIu64 "%s%s", process->pid, process->host[0] ? " on " : "",
			 process->host);
}

const char *names__host(const struct profile *profile, const struct process *process)
{
	return profile->names_hosts ? process->host : profile->host;
}

char *names__host_group(const struct profile *profile, const struct process *process)
{
	const char *host = names__host(profile, process);

	return host[0] ? xasprintf("host %s", host) : xstrdup("unknown host");
}

char *names__process(const struct profile *profile, const struct process *process)
{
	__cleanup(cleanup_free) char *pid = names__pid(process);
	__cleanup(cleanup_free) char *container = names__container(process);

	if (!process__is_known(profile, process))
		return xstrdup("unknown process");
	return xasprintf("%s (%s%s%s)",
			 process->title && process->title[0] ? process->title : "ruby", pid,
			 container[0] ? ", container " : "", container);
}

char *names__container_group(const struct profile *profile, const struct process *process)
{
	__cleanup(cleanup_free) char *container = names__container(process);
	__cleanup(cleanup_free) char *id = short_id(process);
	struct buffer name = { 0 };

	if (!process__is_known(profile, process))
		return names__process(profile, process);
	if (!container[0])
		return process->host[0] ? xasprintf("host %s, outside containers", process->host)
					: xstrdup("host");
	buffer__printf(&name, "container %s", container);
	/* Replicas share a name. */
	if (process->container_name[0] && id[0] &&
	    strcmp(process->container_id, process->container_name) != 0)
		buffer__printf(&name, " (%s)", id);
	if (process->pod[0])
		buffer__printf(&name, " in pod %s", process->pod);
	if (process->host[0])
		buffer__printf(&name, " on %s", process->host);
	return buffer__take(&name);
}

char *names__thread(const struct profile *profile, const struct thread *thread)
{
	const struct process *process = &profile->processes[thread->process];
	__cleanup(cleanup_free) char *pid = names__pid(process);
	struct buffer name = { 0 };

	if (!process__is_known(profile, process))
		return names__process(profile, process);
	buffer__printf(&name, "thread %s%s(", thread->name, thread->name[0] ? " " : "");
	if (thread->ractor[0])
		buffer__printf(&name, "Ractor %s, ", thread->ractor);
	if (thread->fiber)
		buffer__add(&name, "fiber, ");
	if (thread->tid)
		buffer__printf(&name, "tid %" PRIu64 ", ", thread->tid);
	buffer__printf(&name, "%s)", pid);
	return buffer__take(&name);
}

const char *names__jit(const struct process *process)
{
	if (process->jit[0])
		return process->jit;
	if (!process->jit_told)
		return "n/a";
	return process->jit_built_in ? "off" : "none";
}

const char *names__insn(const struct profile *profile, uint64_t name)
{
	return name == NO_NAME ? "unknown instruction" : profile__name(profile, name);
}

char *names__recording(const struct profile *profile)
{
	struct buffer name = { 0 };

	buffer__add(&name, profile->target[0] ? profile->target : "Ruby");
	if (profile->host[0])
		buffer__printf(&name, " on %s", profile->host);
	buffer__printf(&name, ", %s", words__seconds(profile->duration_ns).text);
	if (profile->rate_hz)
		buffer__printf(&name, " at %" PRIu64 " Hz", profile->rate_hz);
	if (profile->started)
		buffer__printf(&name, " from %s", words__date(profile->unix_ns).text);
	return buffer__take(&name);
}

const char *names__endpoint(const struct profile *profile, uint64_t name)
{
	return name == NO_NAME ? NO_ENDPOINT_NAME : profile__name(profile, name);
}

const char *names__class(const struct profile *profile, uint64_t name)
{
	return name == NO_NAME ? "unknown class" : profile__name(profile, name);
}
