#include "profile/side_exits.h"

static bool has_no_jit(const struct process *process)
{
	return process->jit_told && !process->jit[0] && !process->totals[MEASURE_EXITS];
}

static const char *given_reason(const struct process *process, const char *otherwise)
{
	return process->counting.reason ? process->counting.reason : otherwise;
}

static const char *why_not_counted(const struct profile *profile, const struct process *process)
{
	if (has_no_jit(process))
		return process->jit_built_in ? "the JIT is off" : "this Ruby has no YJIT or ZJIT";
	if (process->counting.ever || process->totals[MEASURE_EXITS])
		return NULL;
	if (strcmp(profile->exits_mode, "off") == 0)
		return given_reason(process, "the recording was made with --exits off");
	return given_reason(process, "the recording does not say that they were counted");
}

static const char *why_not_exact(const struct profile *profile, const struct process *process)
{
	if (!process->counting.ever)
		return "the recording does not say when they were counted";
	if (process->counting.stopped)
		return given_reason(process, "counting stopped during the recording");
	if (process->counting.late)
		return given_reason(process, "the process ran before counting began");
	if (process->lost[LOSS_EXITS] || profile->processes[UNKNOWN_PROCESS].lost[LOSS_EXITS])
		return "some exits were lost";
	return profile__is_complete(profile) ? NULL : "the recording is incomplete";
}

static double ns_between(uint64_t from, uint64_t until)
{
	return until > from ? (double)(until - from) : 0;
}

static uint64_t until_ns(const struct profile *profile, const struct process *process)
{
	return process->ended ? process->end.until_ns : profile->duration_ns;
}

static double counted_ns(const struct profile *profile, const struct process *process)
{
	const struct counting *counting = &process->counting;
	double open =
		counting->now ? ns_between(counting->changed_ns, until_ns(profile, process)) : 0;

	return (double)counting->counted_ns + open;
}

static void add_counts(struct exit_count *sum, const struct process *process)
{
	sum->from_s = -1;
	if (!sum->counted && process->counting.ever)
		sum->from_s = (double)process->counting.first_ns / NS_PER_S;
	sum->counted = true;
	for (size_t kind = 0; kind < EXIT_KIND_COUNT; kind++)
		sum->by_kind[kind] += process->exits[kind];
}

struct exit_count side_exits__count(const struct profile *profile,
				    const struct process_list *processes)
{
	struct exit_count sum = { .from_s = -1, .coverage = -1 };
	const char *idle_reason = "no Ruby process was seen";
	double present = 0, counted = 0;
	bool timed = false;

	for (size_t i = 0; i < processes->count; i++) {
		const struct process *process = processes->items[i];
		const char *reason = why_not_counted(profile, process);

		if (has_no_jit(process)) {
			idle_reason = reason;
			continue;
		}
		if (!reason) {
			add_counts(&sum, process);
			reason = why_not_exact(profile, process);
		}
		if (!sum.reason)
			sum.reason = reason;
		timed |= process->counting.ever;
		present += ns_between(process->since_ns, until_ns(profile, process));
		counted += counted_ns(profile, process);
	}
	if (!sum.counted && !sum.reason)
		sum.reason = idle_reason;
	sum.exact = !sum.reason;
	if (sum.exact)
		sum.coverage = 1;
	else if (timed && present > 0)
		sum.coverage = counted < present ? counted / present : 1;
	return sum;
}

static struct tally_row site_of(const struct profile *profile, const struct count *count)
{
	const struct frame *frame = profile__leaf(profile, count->key.stack);

	return (struct tally_row){
		.key = { count->key.insn, frame->label, frame->path, (uint64_t)frame->line },
		.count = count->amount,
	};
}

struct tally side_exits__sites(const struct profile *profile, const struct process_list *processes)
{
	struct tally sites = { 0 };

	FOR_EACH_COUNT(count, processes, MEASURE_EXITS)
		if (count->key.kind == EXIT_KIND_SIDE)
			tally__add(&sites, site_of(profile, count));
	tally__rank(&sites);
	return sites;
}

struct tally side_exits__insns(const struct tally *sites)
{
	struct tally insns = { 0 };

	for (size_t i = 0; i < sites->count; i++)
		TALLY_ADD(&insns, sites->rows[i].count, sites->rows[i].key[SITE_INSN]);
	tally__rank(&insns);
	return insns;
}

struct tally side_exits__callers(const struct profile *profile,
				 const struct process_list *processes, const struct tally_row *site)
{
	struct tally callers = { 0 };

	FOR_EACH_COUNT(count, processes, MEASURE_EXITS) {
		struct tally_row row = site_of(profile, count);
		uint32_t stack = count->key.stack;

		if (count->key.kind != EXIT_KIND_SIDE ||
		    memcmp(row.key, site->key, sizeof(row.key)) != 0)
			continue;
		for (size_t i = 0; i < SITE_CALLERS; i++) {
			stack = profile->stacks[stack].caller;
			row.key[i] = stack == ROOT_STACK ? 0 : profile->stacks[stack].frame + 1ULL;
		}
		tally__add(&callers, row);
	}
	tally__rank(&callers);
	return callers;
}
