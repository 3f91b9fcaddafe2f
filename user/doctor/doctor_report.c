#include "doctor/doctor_report.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "doctor/host_verdicts.h"
#include "doctor/ruby_verdicts.h"
#include "ruby/jit/compile_sites.h"
#include "trace/processes/process_scan.h"
#include "util/files/descriptors.h"
#include "util/text.h"

/* Grouping waits for the end, since a later process can get a binary verified or refused. */
struct seen_processes {
	struct seen_process {
		pid_t pid;
		struct ruby_facts facts;
	} * items;
	size_t count, capacity;
};

static void note_process(struct ruby_process *process, void *context)
{
	struct seen_processes *seen = context;
	struct ruby_facts facts = { .binary = process->binary,
				    .readable = true,
				    .jit_read = process->jit_read,
				    .jit = process->jit.jit,
				    .with_counters = process->readings.values != NULL,
				    .in_containers = process->container.id[0] != '\0',
				    .in_named_containers = process->container.name[0] != '\0' };

	ARRAY_PUSH(seen->items, seen->count, seen->capacity,
		   (struct seen_process){ process->pid, facts });
}

static void note_untraceable(pid_t pid, struct known_binary *binary, void *context)
{
	struct seen_processes *seen = context;

	ARRAY_PUSH(seen->items, seen->count, seen->capacity,
		   (struct seen_process){ pid, { .binary = binary } });
}

static int state_of(const struct ruby_facts *facts)
{
	if (facts->binary->refused || !facts->readable)
		return -2;
	return facts->jit_read ? (int)facts->jit : -1;
}

static int by_group(const struct seen_process *a, const struct seen_process *b)
{
	return (int)a->facts.binary->id - (int)b->facts.binary->id
		       ?: state_of(&b->facts) - state_of(&a->facts);
}

static int by_group_and_pid(const void *left, const void *right)
{
	const struct seen_process *a = left, *b = right;

	return by_group(a, b) ?: a->pid - b->pid;
}

static const char *jit_of(const struct ruby_facts *facts)
{
	if (facts->binary->refused)
		return NULL;
	if (!facts->binary->ruby->has_jit)
		return "none";
	return !facts->jit_read ? NULL : facts->jit ? jit__name(facts->jit) : "off";
}

/* Takes the processes of one group, from `first` on. Returns the next one. */
static const struct seen_process *add_group(struct doctor_report *report,
					    const struct seen_process *first,
					    const struct seen_process *end,
					    const struct dry_run *tried)
{
	struct ruby_facts facts = first->facts;
	struct known_binary *binary = facts.binary;
	struct ruby_group group = { .binary = xstrdup(binary->path),
				    .version =
					    binary->ruby ? xstrdup(binary->ruby->version) : NULL };
	const struct seen_process *at;

	facts.with_counters = facts.in_containers = facts.in_named_containers = 0;
	for (at = first; at < end && by_group(first, at) == 0; at++) {
		ARRAY_PUSH(group.pids, group.pid_count, group.pid_capacity, at->pid);
		facts.with_counters += at->facts.with_counters;
		facts.in_containers += at->facts.in_containers;
		facts.in_named_containers += at->facts.in_named_containers;
	}
	group.jit = binary->ruby ? jit_of(&facts) : NULL;
	if (!binary->refused && facts.jit)
		facts.compile_sites = compile_sites__find(binary->ruby, binary->contents, false);
	ruby_verdicts__add(&group.features, &facts, tried);
	compile_sites__free(facts.compile_sites);
	ARRAY_PUSH(report->rubies, report->ruby_count, report->ruby_capacity, group);
	return at;
}

static void add_groups(struct doctor_report *report, struct seen_processes *seen,
		       const struct dry_run *tried)
{
	if (!seen->count)
		return;
	qsort(seen->items, seen->count, sizeof(*seen->items), by_group_and_pid);
	for (const struct seen_process *at = seen->items, *end = at + seen->count; at < end;)
		at = add_group(report, at, end, tried);
}

static void conclude(struct doctor_report *report, const struct target *target, size_t unreadable)
{
	const struct verdict *obstacle = verdicts__first(&report->host, GRADE_FAILED);
	size_t good = 0, bad = 0;

	for (size_t i = 0; i < report->ruby_count; i++) {
		const struct ruby_group *group = &report->rubies[i];

		*(verdicts__first(&group->features, GRADE_FAILED) ? &bad : &good) +=
			group->pid_count;
	}
	report->can_record =
		!obstacle && (good || (!bad && !target__is_family(target) &&
				       (!unreadable || target__is_whole_host(target))));
	if (obstacle)
		report->summary = xasprintf("Recording cannot work: %s: %s.",
					    obstacle->question.label, obstacle->finding);
	else if (good && bad)
		report->summary =
			xasprintf("Recording works for %s of %s Ruby processes.",
				  words__number(good).text, words__number(good + bad).text);
	else if (good)
		report->summary =
			xasprintf("Recording works for %s.",
				  words__count(good, "Ruby process", "Ruby processes").text);
	else if (bad)
		report->summary = xstrdup("Recording cannot work: no Ruby found can be traced.");
	else if (report->can_record)
		report->summary = xstrdup("Recording works. No Ruby was found running.");
	else
		report->summary = xasprintf(
			"Recording cannot work: %s %s.", target__describe(target),
			unreadable ? "cannot be read" : "is not a Ruby, and has none below it");
}

void doctor_report__make(struct doctor_report *report, struct target *target, unsigned int rate_hz)
{
	struct host_facts facts = { .rate_hz = rate_hz };
	struct seen_processes seen = { 0 };
	struct scan_visitor visitor = { note_process, note_untraceable, &seen };
	struct utsname system = { 0 };
	struct scan_result scan = { 0 };
	struct programs *programs;
	struct catalog *catalog;

	/* As a recording does, or a limit that would not stop one could be blamed. */
	descriptors__raise_limit();
	uname(&system);
	*report = (struct doctor_report){ .kernel = xstrdup(system.release) };
	restrictions__read(&facts.restrictions, "");
	programs = dry_run__make(&facts.dry_run, target__is_family(target), rate_hz);
	catalog = catalog__new(MAX_BINARIES - 1,
			       facts.dry_run.failed ? NULL : programs__identify_inode, programs);
	if (!facts.restrictions.proc_is_foreign)
		scan = process_scan__run(target, catalog, &visitor);
	facts.blocks_openat2 = restrictions__try_call(SYS_openat2) != CALL_ARRIVES;
	facts.unreadable = scan.unreadable;
	facts.first_unreadable = scan.first_unreadable;
	host_verdicts__add(&report->host, &facts);
	add_groups(report, &seen,
		   verdicts__first(&report->host, GRADE_FAILED) ? NULL : &facts.dry_run);
	conclude(report, target, facts.unreadable);
	free(seen.items);
	catalog__free(catalog);
	programs__close(programs);
}

void doctor_report__free(struct doctor_report *report)
{
	for (size_t i = 0; i < report->ruby_count; i++) {
		free(report->rubies[i].binary);
		free(report->rubies[i].version);
		free(report->rubies[i].pids);
		verdicts__free(&report->rubies[i].features);
	}
	free(report->rubies);
	verdicts__free(&report->host);
	free(report->kernel);
	free(report->summary);
}
