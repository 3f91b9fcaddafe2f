#include "analysis/diff/diff_notes.h"

#include "analysis/caveats.h"
#include "profile/names.h"

static const char *const side_names[SIDE_COUNT] = { "Old", "New" };

static int by_ruby(const void *left, const void *right)
{
	const struct process *a = *(const struct process *const *)left;
	const struct process *b = *(const struct process *const *)right;

	return strverscmp(a->ruby, b->ruby) ?: strcmp(names__jit(a), names__jit(b));
}

struct process_list diff_notes__rubies(const struct comparison *comparison, enum side side)
{
	const struct profile *profile = comparison->matching.profiles[side];
	struct process_list list = profile__processes(profile);
	size_t all = list.count;

	SORT(list.items, all, by_ruby);
	list.count = 0;
	for (size_t i = 0; i < all; i++)
		if (process__is_known(profile, list.items[i]) &&
		    (!list.count || by_ruby(&list.items[list.count - 1], &list.items[i])))
			list.items[list.count++] = list.items[i];
	return list;
}

static const char *jit_words(const struct process *process)
{
	if (process->jit[0])
		return process__runs_zjit(process) ? " with ZJIT" : " with YJIT";
	if (!process->jit_told)
		return "";
	return process->jit_built_in ? " with its JIT off" : " without a JIT";
}

/* "Ruby 3.3.6 with its JIT off and Ruby 3.4.8 with YJIT" */
static char *rubies_of(const struct comparison *comparison, enum side side)
{
	__cleanup(process_list__free) struct process_list rubies =
		diff_notes__rubies(comparison, side);
	struct buffer text = { 0 };

	for (size_t i = 0; i < rubies.count; i++) {
		const char *version = rubies.items[i]->ruby;

		buffer__printf(&text, "%sRuby %s%s", i ? " and " : "",
			       version[0] ? version : "of an unknown version",
			       jit_words(rubies.items[i]));
	}
	buffer__add(&text, rubies.count ? "" : "no Ruby");
	return buffer__take(&text);
}

char *diff_notes__describe(const struct comparison *comparison, enum side side)
{
	const struct profile *profile = comparison->matching.profiles[side];
	__cleanup(cleanup_free) char *recording = names__recording(profile);
	__cleanup(cleanup_free) char *rubies = rubies_of(comparison, side);
	double cpu_s = comparison->cpu[side].seconds;
	char cpu[sizeof(struct words) + 16] = "";

	if (cpu_s >= 0 && cpu_s * NS_PER_S < LARGEST_FIGURE)
		snprintf(cpu, sizeof(cpu), "%s of CPU, ",
			 words__seconds((uint64_t)(cpu_s * NS_PER_S)).text);
	return xasprintf(
		"%s: %s, %s%s in %s of %s", side_names[side], rubies, cpu,
		words__count(profile->totals[COUNTED_SAMPLES], "sample", "samples").text,
		words__count(comparison->processes[side].count, "process", "processes").text,
		recording);
}

/* Whether every process runs a Ruby from before 3.3, whose labels have no class. */
static bool lacks_classes(const struct process_list *all)
{
	FOR_EACH_PROCESS(process, all)
		if (!process->ruby[0] || strverscmp(process->ruby, "3.3") >= 0)
			return false;
	return all->count > 0;
}

struct sentences diff_notes__of(const struct comparison *comparison)
{
	const struct profile *const *profiles = comparison->matching.profiles;
	const struct process_list *processes = comparison->processes;
	struct sentences notes = { 0 };

	FOR_EACH_SIDE(side) {
		__cleanup(sentences__free) struct sentences caveats = caveats__of(profiles[side]);

		for (size_t i = 0; i < caveats.count; i++)
			sentences__add(&notes, "%s: %s", side_names[side], caveats.lines[i]);
		if (profiles[side]->command_status)
			sentences__add(&notes, "%s: Its command failed with status %s.",
				       side_names[side],
				       words__number(profiles[side]->command_status).text);
		if (comparison__has_only_samples(comparison, side))
			sentences__add(
				&notes,
				"%s: Its CPU time is from samples, which fall short in a program "
				"that sleeps often.",
				side_names[side]);
		if (comparison->has_start_up[side] && !comparison->has_start_up[!side])
			sentences__add(&notes, "%s: Only this one holds a Ruby's start-up.",
				       side_names[side]);
		if (profiles[side]->native && !profiles[!side]->native)
			sentences__add(&notes,
				       "%s: Only this one has native frames, which take self time.",
				       side_names[side]);
		if (lacks_classes(&processes[side]) && !lacks_classes(&processes[!side]))
			sentences__add(
				&notes,
				"%s: Before Ruby 3.3 names have no class, so few will match.",
				side_names[side]);
	}
	if (processes[OLD].count != processes[NEW].count)
		sentences__add(
			&notes,
			"CPU, rates and sizes are sums over different numbers of processes.");
	return notes;
}
