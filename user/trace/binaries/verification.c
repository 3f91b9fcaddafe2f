#include "trace/binaries/verification.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/log.h"

#define LOOKS_TO_CONVINCE 5
#define MAX_LOOKS 20
#define PAUSE_US 10000
#define MAX_LOOKING_NS NS_PER_S
#define REST_PER_LOOKING 10

/* A process that is stopped or starved may be halfway through changing what is checked. */
static bool pause_for_progress(pid_t pid)
{
	uint64_t before = clock__cpu_of(pid);
	struct proc_status status;

	usleep(PAUSE_US);
	return proc__status(proc__live_thread(pid), &status) &&
	       (status.state == 'S' || clock__cpu_of(pid) > before);
}

static bool is_stopped(pid_t pid)
{
	struct proc_status status;

	return proc__status(proc__live_thread(pid), &status) &&
	       (status.state == 'T' || status.state == 't');
}

static bool agree(const struct layout_check *a, const struct layout_check *b)
{
	return a->failure == b->failure && a->doubts_gc == b->doubts_gc &&
	       memcmp(&a->layout, &b->layout, sizeof(a->layout)) == 0;
}

/*
 * A failure must repeat while the process runs on. A pass needs no second look, even with fields
 * that have moved, since those are recognised by what they hold.
 */
static struct layout_check convincing_check(struct ruby_process *process, bool only_once)
{
	const struct ruby_binary *ruby = process->binary->ruby;
	struct live_vm vm = process__vm(process);
	uint64_t until_cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID) + MAX_LOOKING_NS;
	struct layout_check last = { 0 };
	bool progressed = false;
	int alike = 0;

	for (int look = 0; look < MAX_LOOKS; look++) {
		struct layout_check check = layout_check__run(ruby, &vm);

		if (check.verdict == LAYOUT_UNDECIDED ||
		    (!check.failure && !check.left_out && !check.doubts_gc))
			return check;
		if (only_once || is_stopped(process->pid) ||
		    clock__read(CLOCK_THREAD_CPUTIME_ID) > until_cpu_ns)
			break;
		alike = agree(&check, &last) ? alike + progressed : 1;
		if (alike == LOOKS_TO_CONVINCE)
			return check;
		last = check;
		progressed = pause_for_progress(process->pid);
	}
	return (struct layout_check){ .verdict = LAYOUT_UNDECIDED };
}

static void log_moves(const struct ruby_layout *from, const struct ruby_layout *to)
{
#define LOG_MOVE(name)              \
	if (from->name != to->name) \
		log__debug("layout: " #name " is %d, not %d", to->name, from->name);
	LAYOUT_FIELDS(LOG_MOVE)
}

static void forget_gc(struct ruby_binary *ruby)
{
	ruby->vm.unverified |= VM_GC;
	ruby->vm.gc.known = false;
	free(ruby->gc_stats);
	ruby->gc_stats = NULL;
}

static void write_caveat(struct known_binary *binary, const char *thread_fields)
{
	__cleanup(cleanup_free) char *features = ruby_binary__unverified(binary->ruby);

	if (features)
		snprintf(binary->caveat, sizeof(binary->caveat),
			 "Ruby %s is newer than this rbloupe, which reads it by its DWARF and "
			 "leaves out what it cannot verify: %s%s%s",
			 binary->ruby->version, thread_fields ?: "", thread_fields ? ", " : "",
			 features);
	else if (thread_fields)
		snprintf(binary->caveat, sizeof(binary->caveat),
			 "%s keeps its threads in a way that is not known, so %s are missing",
			 binary->path, thread_fields);
}

static enum layout_verdict decide(struct ruby_process *process, bool only_once)
{
	struct known_binary *binary = process->binary;
	struct ruby_binary *ruby = binary->ruby;
	struct layout_check check = convincing_check(process, only_once);

	if (check.verdict == LAYOUT_WRONG) {
		error__set(&binary->refusal, -ENOTSUP, "it is not laid out as Ruby %s is: %s",
			   ruby->version, check.failure);
		error__cure(&binary->refusal, "It may be a patched or a development build. Use a "
					      "released Ruby, or a newer rbloupe.");
	} else if (check.verdict == LAYOUT_RIGHT) {
		log_moves(&ruby->vm.layout, &check.layout);
		ruby->vm.layout = check.layout;
		binary->verified = true;
		if (check.doubts_gc)
			forget_gc(ruby);
		write_caveat(binary, check.left_out);
	}
	return check.verdict;
}

/* Processes whose checks stay undecided must not take all of rbloupe's time. */
enum layout_verdict verification__run(struct ruby_process *process)
{
	struct known_binary *binary = process->binary;
	uint64_t began_ns = clock__now(), took_ns;
	bool resting = began_ns < binary->rest_until_ns;
	enum layout_verdict verdict;

	if (binary->verified)
		return LAYOUT_RIGHT;
	verdict = decide(process, resting);
	took_ns = clock__now() - began_ns;
	if (!resting && took_ns >= (uint64_t)MAX_LOOKS * PAUSE_US * 1000)
		binary->rest_until_ns = clock__now() + took_ns * REST_PER_LOOKING;
	return verdict;
}

void verification__appeal(struct known_binary *binary, pid_t pid, uint64_t bias)
{
	struct ruby_process *process;

	if (!binary->refused || !binary->ruby)
		return;
	process = process__new(0, pid, binary, bias);
	if (decide(process, true) == LAYOUT_RIGHT) {
		binary->refused = binary->installed = false;
		free(binary->refusal_notice);
		binary->refusal_notice = NULL;
	}
	process__free(process);
}
