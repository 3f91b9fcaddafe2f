#include "trace/binaries/installation.h"

#include <bpf/bpf.h>
#include <malloc.h>
#include <sys/stat.h>

#include "host/file_system.h"
#include "rbloupe.skel.h"
#include "trace/binaries/command_files.h"
#include "trace/kernel/lasting_probes.h"
#include "trace/names/operands.h"
#include "util/log.h"

#define IDLE_NS (600 * NS_PER_S)
/* For one that has been deleted, and when there is no room for another. */
#define SHORT_IDLE_NS (2 * NS_PER_S)

void installation__publish(const struct trace *trace, const struct known_binary *binary)
{
	struct binary_entry entry = { .vm = binary->ruby->vm };

	memcpy(entry.jit_returns, binary->ruby->exit_sites.jit_returns, sizeof(entry.jit_returns));
	jit_counters__last_ranges(binary->ruby->counters, entry.last);
	bpf_map_update_elem(bpf_map__fd(trace->bpf->maps.binaries), &binary->id, &entry, BPF_ANY);
}

static void publish_file(const struct trace *trace, const struct known_binary *binary)
{
	const uint64_t keys[] = { known_binary__inode(binary), binary->ruby->dynamic_section };

	for (size_t i = 0; keys[0] && i < ARRAY_SIZE(keys); i++)
		bpf_map_update_elem(bpf_map__fd(trace->bpf->maps.ruby_files), &keys[i], &binary->id,
				    BPF_ANY);
	trace->shared->binaries_era++;
}

void installation__withdraw(const struct trace *trace, struct known_binary *binary)
{
	int files = bpf_map__fd(trace->bpf->maps.ruby_files);
	const struct known_binary *other;
	bool is_shared = false;

	lasting_probes__remove_binary(trace->lasting, binary);
	if (!binary->ruby || binary->modified)
		return;
	bpf_map_delete_elem(files, &(uint64_t){ known_binary__inode(binary) });
	for (size_t i = 0; (other = catalog__at(trace->catalog, i)); i++)
		is_shared |= other != binary && other->ruby &&
			     other->ruby->dynamic_section == binary->ruby->dynamic_section;
	if (!is_shared)
		bpf_map_delete_elem(files, &binary->ruby->dynamic_section);
}

void installation__add(const struct trace *trace, struct known_binary *binary)
{
	installation__publish(trace, binary);
	operands__install(bpf_map__fd(trace->bpf->maps.instructions), binary);
	CALL_FEATURES(trace, binary_judged, binary, NULL);
	CALL_FEATURES(trace, binary_added, binary);
	/* A process that the kernel side enters must find the probes in place. */
	lasting_probes__add_binary(trace->lasting, binary);
	publish_file(trace, binary);
	binary->installed = true;
	binary->scanned_ns = 0;
	/* Others may have mapped it while it was being analysed. */
	trace->processes->must_scan = true;
	/* The analysis has freed a copy of the file. */
	malloc_trim(0);
}

static void add_file(int fd, const char *path, void *context)
{
	const struct trace *trace = context;
	struct known_binary *binary = catalog__add(trace->catalog, fd, path);

	if (binary && !binary->refused && !binary->installed)
		installation__add(trace, binary);
}

void installation__add_command(const struct trace *trace)
{
	if (trace->options.command)
		command_files__each(trace->options.command, add_file, (void *)trace);
}

/* A probe belongs to an offset in an inode: in a file that is rewritten it would be misplaced. */
void installation__withdraw_modified(const struct trace *trace)
{
	struct known_binary *binary;

	for (size_t i = 0; (binary = catalog__at(trace->catalog, i)); i++) {
		if (!binary->installed || binary->refused || binary->modified ||
		    !known_binary__has_changed(binary))
			continue;
		installation__withdraw(trace, binary);
		binary->modified = true;
		FOR_EACH_TRACED(process, trace)
			if (process->binary == binary)
				CALL_FEATURES(trace, binary_modified, process);
	}
}

static bool is_idle(const struct trace *trace, const struct known_binary *binary, uint64_t now)
{
	struct stat status;

	if (binary->used_ns + SHORT_IDLE_NS > now)
		return false;
	if (binary->used_ns + IDLE_NS <= now || !catalog__room(trace->catalog))
		return true;
	/* One that only untraced processes use must not cause a scan each time. */
	return !binary->was_not_idle && file_system__status(binary->fd, &status) == 0 &&
	       !status.st_nlink;
}

bool installation__mark_idle(const struct trace *trace, uint64_t now)
{
	struct known_binary *binary;
	bool any = false;

	if (!catalog__may_remove(trace->catalog))
		return false;
	FOR_EACH_TRACED(process, trace)
		process->binary->used_ns = now;
	for (size_t i = 0; (binary = catalog__at(trace->catalog, i)); i++)
		any |= binary->seems_idle = is_idle(trace, binary, now);
	return any;
}

void installation__remove_idle(const struct trace *trace, uint64_t marked_ns)
{
	for (size_t i = MAX_BINARIES; i-- > 0;) {
		struct known_binary *binary = catalog__at(trace->catalog, i);

		if (!binary || !binary->seems_idle)
			continue;
		binary->was_not_idle = binary->used_ns >= marked_ns;
		if (binary->was_not_idle)
			continue;
		log__debug("letting go of %s", binary->path);
		installation__withdraw(trace, binary);
		if (binary->ruby)
			operands__uninstall(bpf_map__fd(trace->bpf->maps.instructions), binary);
		lasting_probes__forget_binary(trace->lasting, binary);
		catalog__remove(trace->catalog, i);
		/* A process that has just mapped it was left to the kernel side. */
		trace->processes->must_scan = true;
	}
}
