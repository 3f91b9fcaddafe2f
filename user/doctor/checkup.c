#include "doctor/checkup.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "doctor/host_verdicts.h"
#include "doctor/ruby_verdicts.h"
#include "ruby/compile_sites.h"
#include "trace/census.h"
#include "util/text.h"

/* Grouping waits for the end, since a later process can get a binary verified or refused. */
struct sightings {
	struct sighting {
		pid_t pid;
		struct ruby_facts facts;
	} * items;
	size_t count, capacity;
};

static void note_process(struct process *process, void *context)
{
	struct sightings *seen = context;
	struct ruby_facts facts = { .binary = process->binary,
				    .readable = true,
				    .jit_read = process->jit_read,
				    .jit = process->jit.jit,
				    .with_counters = process->readings.values != NULL,
				    .in_containers = process->container.id[0] != '\0',
				    .in_named_containers = process->container.name[0] != '\0' };

	ARRAY_PUSH(seen->items, seen->count, seen->capacity,
		   (struct sighting){ process->pid, facts });
}

static void note_untraceable(pid_t pid, struct known_binary *binary, void *context)
{
	struct sightings *seen = context;

	ARRAY_PUSH(seen->items, seen->count, seen->capacity,
		   (struct sighting){ pid, { .binary = binary } });
}

static int state_of(const struct ruby_facts *facts)
{
	if (facts->binary->refused || !facts->readable)
		return -2;
	return facts->jit_read ? (int)facts->jit : -1;
}

static int by_group(const struct sighting *a, const struct sighting *b)
{
	return (int)a->facts.binary->id - (int)b->facts.binary->id
		       ?: state_of(&b->facts) - state_of(&a->facts);
}

static int by_group_and_pid(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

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

/* Takes the sightings of one group, from `first` on. Returns the next one. */
static const struct sighting *add_group(struct checkup *checkup, const struct sighting *first,
					const struct sighting *end, const struct dry_run *tried)
{
	struct ruby_facts facts = first->facts;
	struct known_binary *binary = facts.binary;
	struct ruby_group group = { .binary = xstrdup(binary->path),
				    .version =
					    binary->ruby ? xstrdup(binary->ruby->version) : NULL };
	const struct sighting *at;

	facts.with_counters = facts.in_containers = facts.in_named_containers = 0;
	for (at = first; at < end && by_group(first, at) == 0; at++) {
		ARRAY_PUSH(group.pids, group.pid_count, group.pid_capacity, at->pid);
		facts.with_counters += at->facts.with_counters;
		facts.in_containers += at->facts.in_containers;
		facts.in_named_containers += at->facts.in_named_containers;
	}
	group.jit = binary->ruby ? jit_of(&facts) : NULL;
	if (!binary->refused && facts.jit && !binary->compile_sites)
		binary->compile_sites = compile_sites__find(binary->ruby, binary->contents, false);
	ruby_verdicts__add(&group.features, &facts, tried);
	ARRAY_PUSH(checkup->rubies, checkup->ruby_count, checkup->ruby_capacity, group);
	return at;
}

static void add_groups(struct checkup *checkup, struct sightings *seen, const struct dry_run *tried)
{
	if (!seen->count)
		return;
	qsort(seen->items, seen->count, sizeof(*seen->items), by_group_and_pid);
	for (const struct sighting *at = seen->items, *end = at + seen->count; at < end;)
		at = add_group(checkup, at, end, tried);
}

static void conclude(struct checkup *checkup, const struct target *target, size_t unreadable)
{
	const struct verdict *obstacle = verdicts__first(&checkup->host, GRADE_FAILED);
	size_t good = 0, bad = 0;

	for (size_t i = 0; i < checkup->ruby_count; i++) {
		const struct ruby_group *group = &checkup->rubies[i];

		*(verdicts__first(&group->features, GRADE_FAILED) ? &bad : &good) +=
			group->pid_count;
	}
	checkup->can_record =
		!obstacle && (good || (!bad && !target__is_family(target) &&
				       (!unreadable || target__is_whole_host(target))));
	if (obstacle)
		checkup->summary = xasprintf("Recording cannot work: %s: %s.",
					     obstacle->question.label, obstacle->finding);
	else if (good && bad)
		checkup->summary =
			xasprintf("Recording works for %s of %s Ruby processes.",
				  words__number(good).text, words__number(good + bad).text);
	else if (good)
		checkup->summary =
			xasprintf("Recording works for %s.",
				  words__count(good, "Ruby process", "Ruby processes").text);
	else if (bad)
		checkup->summary = xstrdup("Recording cannot work: no Ruby found can be traced.");
	else if (checkup->can_record)
		checkup->summary = xstrdup("Recording works. No Ruby was found running.");
	else
		checkup->summary = xasprintf(
			"Recording cannot work: %s %s.", target__describe(target),
			unreadable ? "cannot be read" : "is not a Ruby, and has none below it");
}

void checkup__take(struct checkup *checkup, struct target *target, unsigned int rate_hz)
{
	struct host_facts facts = { .rate_hz = rate_hz };
	struct sightings seen = { 0 };
	struct census_visitor visitor = { note_process, note_untraceable, &seen };
	struct utsname system = { 0 };
	struct census census = { 0 };
	struct programs programs;
	struct catalog *catalog;

	uname(&system);
	*checkup = (struct checkup){ .kernel = xstrdup(system.release) };
	restrictions__read(&facts.restrictions, "");
	dry_run__make(&facts.dry_run, &programs, target__is_family(target), rate_hz);
	catalog = catalog__new(MAX_BINARIES - 1,
			       facts.dry_run.failed ? NULL : programs__identify_inode, &programs);
	if (!facts.restrictions.proc_is_foreign)
		census = census__take_with(target, catalog, &visitor);
	facts.blocks_openat2 = restrictions__try_call(SYS_openat2) != CALL_ARRIVES;
	facts.unreadable = census.unreadable;
	facts.first_unreadable = census.first_unreadable;
	host_verdicts__settings(&checkup->host, &facts);
	host_verdicts__trials(&checkup->host, &facts);
	add_groups(checkup, &seen,
		   verdicts__first(&checkup->host, GRADE_FAILED) ? NULL : &facts.dry_run);
	conclude(checkup, target, facts.unreadable);
	free(seen.items);
	catalog__free(catalog);
	programs__close(&programs);
}

void checkup__free(struct checkup *checkup)
{
	for (size_t i = 0; i < checkup->ruby_count; i++) {
		free(checkup->rubies[i].binary);
		free(checkup->rubies[i].version);
		free(checkup->rubies[i].pids);
		verdicts__free(&checkup->rubies[i].features);
	}
	free(checkup->rubies);
	verdicts__free(&checkup->host);
	free(checkup->kernel);
	free(checkup->summary);
}
