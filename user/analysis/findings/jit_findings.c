#include "analysis/findings/jit_findings.h"

#include <math.h>

#include "analysis/jit/invalidations.h"
#include "analysis/jit/jit_stats.h"
#include "analysis/jit/jit_verdict.h"
#include "profile/names.h"

/* Fewer are usual while a program loads its code. */
#define MANY_INVALIDATIONS 100
/* A JIT that is at work for less time than this is only warming up. */
#define SETTLING_NS (10 * NS_PER_S)
/* Of all time. No one line is at fault for these, so they must be large to be worth telling. */
#define MUCH_SHARE 0.2

/* By the first of two counters that a process's JIT has; 0 if that is not known. */
static double change_of(const struct profile *profile, const struct process *process,
			const char *name, const char *other)
{
	__cleanup(jit_stats__free) struct jit_stats stats = jit_stats__of(profile, ALONE(process));
	const struct jit_counter *counter =
		jit_stats__find(&stats, name) ?: jit_stats__find(&stats, other);

	return counter && counter->has_change ? (double)counter->change : 0;
}

/* The probes come out where there are very many, and YJIT's own count goes on. */
static double invalidations_in(const struct profile *profile, const struct process *process)
{
	return fmax((double)invalidations__count(profile, ALONE(process)).total,
		    change_of(profile, process, "invalidation_count", ""));
}

static bool has_many_invalidations(const struct finding_search *search)
{
	FOR_EACH_PROCESS(process, search->processes)
		if (invalidations_in(search->profile, process) >= MANY_INVALIDATIONS)
			return true;
	return false;
}

static void add_exit_site(struct finding_search *search, const struct tally_row *site)
{
	const struct profile *profile = search->profile;
	struct exit_count all = side_exits__count(profile, search->processes);
	__cleanup(site_cause__free) struct site_cause cause =
		site_cause__of(&search->interpreted->causes, site);
	__cleanup(cleanup_free) char *location = site__location(profile, site);
	__cleanup(tally__free) struct tally stacks = { 0 };
	struct finding finding = { "side_exit",
				   exit_costs__of_site(&search->interpreted->costs, site),
				   .advice = cause.advice };

	/* An interrupt is no fault of its line, and the rest are parts of other findings. */
	if (cause.commonest == EXIT_CAUSE_INTERRUPT || cause.commonest == EXIT_CAUSE_TRACING ||
	    ((cause.commonest == EXIT_CAUSE_INVALIDATED ||
	      cause.commonest == EXIT_CAUSE_CONSTANT_CACHE) &&
	     has_many_invalidations(search)))
		return;
	FOR_EACH_COUNT(count, search->processes, COUNTED_EXITS) {
		struct tally_row row = side_exits__site(profile, &all, count);

		if (count->key.kind != EXIT_KIND_SIDE || tally_row__compare(&row, site))
			continue;
		TALLY_ADD(&stacks, row.count, count->key.stack);
		finding.frame = profile->stacks[count->key.stack].frame;
	}
	finding.frame = finding_search__line(search, &stacks, finding.frame);
	finding_search__add(search, finding,
			    "Compiled code gave up %s%s at `%s` in %s (%s), and the interpreter "
			    "finished the work. The cause is `%s`.",
			    all.exact	 ? ""
			    : all.scaled ? "about "
					 : "at least ",
			    words__count(stacks.total, "time", "times").text,
			    names__insn(profile, site->key[SITE_INSN]),
			    profile__name(profile, site->key[SITE_LABEL]), location,
			    exit_cause_names[cause.commonest]);
}

void jit_findings__of_exits(struct finding_search *search)
{
	const struct exit_costs *costs = &search->interpreted->costs;

	FOR_EACH_ROW(site, &costs->sites)
		if (finding_search__matters(search, exit_costs__of_site(costs, site)))
			add_exit_site(search, site);
}

/* The line of a method that the interpreter ran most, or the application's line that called it. */
static uint32_t line_of_method(const struct finding_search *search, const struct tally_row *method)
{
	const struct tally *all = &search->interpreted->stacks;
	__cleanup(tally__free) struct tally stacks = { 0 };
	const struct tally_row *row = tally__first_from(all, method), *most = row;

	for (; row < all->rows + all->count &&
	       memcmp(row->key, method->key, INTERPRETED_STACK * sizeof(*row->key)) == 0;
	     row++) {
		TALLY_ADD(&stacks, row->count, row->key[INTERPRETED_STACK]);
		most = row->count > most->count ? row : most;
	}
	return finding_search__line(search, &stacks,
				    search->profile->stacks[most->key[INTERPRETED_STACK]].frame);
}

static double samples_with_sign(const struct finding_search *search, const struct tally_row *method,
				enum interpreter_sign sign)
{
	const struct tally *all = &search->interpreted->stacks;
	double samples = 0;

	FOR_EACH_ROW(row, all)
		if (row->key[INTERPRETED_SIGN] == sign &&
		    (!method ||
		     memcmp(row->key, method->key, INTERPRETED_STACK * sizeof(*row->key)) == 0))
			samples += (double)row->count;
	return samples;
}

void jit_findings__of_methods(struct finding_search *search)
{
	static const struct {
		const char *kind, *text, *advice;
	} words[REASON_COUNT] = {
		[REASON_ENTERED_ONCE] = { "interpreted_loop",
					  "loops in the interpreter. The JIT compiles a method "
					  "only "
					  "after many calls, and never one that is under way",
					  "Move the body of the loop into a method or a block, "
					  "which is then called often enough." },
		[REASON_NOT_HOT_YET] = { "passed_over",
					 "has had enough calls, and has no code. Likely its early "
					 "calls were so far apart that YJIT gave it up for good",
					 "Start Ruby with a larger --yjit-cold-threshold." },
		[REASON_NOT_COMPILABLE] = { "not_compilable",
					    "is called often, but the JIT has refused it. It may "
					    "be "
					    "very long, or have a very large literal",
					    "Split it into smaller methods, and keep large "
					    "literals in constants." },
	};
	const struct tally *methods = &search->interpreted->methods;

	FOR_EACH_ROW(row, methods) {
		uint64_t reason = row->key[INTERPRETED_REASON];
		const struct frame *method = &search->profile->frames[row->key[INTERPRETED_METHOD]];
		double samples = (double)row->count;

		if (!finding_search__matters(search, samples))
			break;
		if (reason == REASON_NOT_HOT_YET)
			samples = samples_with_sign(search, row, SIGN_REFUSED);
		if (words[reason].kind)
			finding_search__add(search,
					    (struct finding){ words[reason].kind, samples,
							      line_of_method(search, row),
							      .advice = words[reason].advice },
					    "%s %s.", profile__name(search->profile, method->label),
					    words[reason].text);
	}
}

void jit_findings__of_processes(struct finding_search *search)
{
	double off = 0, absent = 0;

	/* What ran before a program turned its JIT on needs no change. */
	FOR_EACH_PROCESS(process, search->processes)
		if (process__runs_no_jit(process))
			*(process->jit_built_in ? &off : &absent) +=
				(double)process->samples[PLACE_INTERPRETER];
	finding_search__add(search, (struct finding){ "jit_off", off, .advice = ADVICE_ENABLE_JIT },
			    "The JIT is off, so the interpreter runs all Ruby code.");
	finding_search__add(search, (struct finding){ "jit_off", absent, .advice = ADVICE_GET_JIT },
			    "This Ruby has no JIT, so the interpreter runs all Ruby code.");
	finding_search__add(
		search,
		(struct finding){ "no_code_memory",
				  (double)search->interpreted->by_reason[REASON_NO_CODE_MEMORY],
				  .advice = ADVICE_MORE_MEMORY },
		"YJIT has run out of code memory, so the interpreter runs what it had not "
		"compiled.");
}

/* The application's line that caused most invalidations, of TracePoints or of the other kinds. */
static uint32_t line_of_invalidations(const struct finding_search *search, bool of_tracepoints,
				      enum invalidation_kind *commonest)
{
	__cleanup(tally__free) struct tally stacks = { 0 };
	__cleanup(tally__free) struct tally kinds = { 0 };

	FOR_EACH_COUNT(count, search->processes, COUNTED_INVALIDATIONS) {
		if ((count->key.kind == INVALIDATION_TRACEPOINT) != of_tracepoints)
			continue;
		TALLY_ADD(&kinds, count->amount, count->key.kind);
		/* A cache is filled where a constant is read, and not where it was changed. */
		if (count->key.kind != INVALIDATION_CONSTANT_CACHE)
			TALLY_ADD(&stacks, count->amount, count->key.stack);
	}
	tally__rank(&kinds);
	*commonest = kinds.count ? kinds.rows[0].key[0] : INVALIDATION_KIND_COUNT;
	return finding_search__line(search, &stacks, MISSING_FRAME);
}

/* What the exits at constants cost, whose caches each change of a constant empties. */
static double cost_of_constants(const struct finding_search *search)
{
	const struct exit_costs *costs = &search->interpreted->costs;
	double samples = 0;

	FOR_EACH_ROW(site, &costs->sites) {
		__cleanup(site_cause__free) struct site_cause cause =
			site_cause__of(&search->interpreted->causes, site);

		if (cause.commonest == EXIT_CAUSE_CONSTANT_CACHE)
			samples += exit_costs__of_site(costs, site);
	}
	return samples;
}

static bool is_still_compiling(const struct finding_search *search)
{
	const struct timeline *timeline = &search->profile->timeline;
	double compiling = 0, all = 0;

	FOR_EACH_PROCESS(process, search->processes) {
		uint64_t until_ns = process__until_ns(search->profile, process);

		for (size_t i = 0;
		     i < process->track.count && until_ns > process->since_ns + SETTLING_NS; i++) {
			const struct timeline_point *point = &process->track.points[i];

			if (timeline->ends_ns[point->span] < (process->since_ns + until_ns) / 2)
				continue;
			compiling += (double)point->samples[PLACE_JIT_COMPILE];
			for (size_t place = 0; place < PLACE_COUNT; place++)
				all += (double)point->samples[place];
		}
	}
	return all > 0 &&
	       finding_search__matters(search, compiling / all * (double)search->samples);
}

/* What a line spends on new code before the JIT takes that: parsing it, and its first runs. */
static double cost_of_new_code(const struct finding_search *search, uint32_t line)
{
	const char *const *parsers = WORDS("Kernel#eval", "Binding#eval", "Module#class_eval",
					   "Module#module_eval", "BasicObject#instance_eval");
	const struct profile *profile = search->profile;
	double samples = 0;

	FOR_EACH_COUNT(count, search->processes, COUNTED_SAMPLES) {
		const char *leaf =
			profile__name(profile, profile__leaf(profile, count->key.stack)->label);
		bool is_cold =
			count->key.kind == PLACE_INTERPRETER && count->key.evidence == SIGN_COLD;

		if (origins__own_frame(search->origins, count->key.stack) == line &&
		    (is_cold || text__is_among(leaf, parsers)))
			samples += (double)count->amount;
	}
	return samples;
}

static void add_compiling(struct finding_search *search, double samples)
{
	__cleanup(tally__free) struct tally stacks = { 0 };
	uint32_t line;

	FOR_EACH_COUNT(count, search->processes, COUNTED_SAMPLES)
		if (count->key.kind == PLACE_JIT_COMPILE)
			TALLY_ADD(&stacks, count->amount, count->key.stack);
	line = finding_search__line(search, &stacks, MISSING_FRAME);
	finding_search__add(
		search,
		(struct finding){
			"compiling",
			samples + (line == MISSING_FRAME ? 0 : cost_of_new_code(search, line)),
			line,
			.advice = "If the process has just started, let it warm up. If not, it "
				  "keeps making new code, as `eval` and `ERB.new` do: make "
				  "that once, and keep it." },
		"The JIT was still compiling in the second half of the recording.");
}

/* What goes to blocks that have been thrown away. YJIT keeps those, and the GC marks them all. */
struct waste {
	uint64_t invalidations;
	double compiling, marking;
	double useful_marking; /* of the other blocks */
};

static struct waste waste_of(const struct finding_search *search)
{
	struct waste waste = { 0 };

	FOR_EACH_PROCESS(process, search->processes) {
		double compiled = change_of(search->profile, process, "compiled_block_count",
					    "compiled_iseq_count");
		double discarded = invalidations_in(search->profile, process);
		double part = compiled > 0 ? fmin(discarded / compiled, 1) : 0;

		waste.invalidations += (uint64_t)fmin(discarded, LARGEST_FIGURE);
		waste.compiling += part * (double)process->samples[PLACE_JIT_COMPILE];
		FOR_EACH_COUNT(count, ALONE(process), COUNTED_SAMPLES) {
			if (!is_marking_jit_code(count))
				continue;
			waste.marking += part * (double)count->amount;
			waste.useful_marking += (1 - part) * (double)count->amount;
		}
	}
	return waste;
}

bool jit_findings__marks_discarded_code(const struct finding_search *search)
{
	struct waste waste =
		has_many_invalidations(search) ? waste_of(search) : (struct waste){ 0 };

	return waste.marking > waste.useful_marking &&
	       finding_search__matters(search, waste.marking);
}

/* Returns the samples in the compiler that it has explained. */
static double add_invalidations(struct finding_search *search)
{
	struct waste waste;
	double thrown_away = (double)search->interpreted->by_reason[REASON_INVALIDATED];
	double traced = samples_with_sign(search, NULL, SIGN_TRACED);
	enum invalidation_kind kind;
	uint32_t line = line_of_invalidations(search, true, &kind);

	finding_search__add(
		search,
		(struct finding){ "invalidation", traced, line,
				  .advice = "Keep such tools out of the process, or give the "
					    "TracePoint a `target:`. Then restart it." },
		"A TracePoint, a debugger or Coverage has been on. The JIT cannot compile "
		"traced code, which stays traced when that is turned off.");
	if (!has_many_invalidations(search))
		return 0;
	line = line_of_invalidations(search, false, &kind);
	waste = waste_of(search);
	finding_search__add(
		search,
		(struct finding){
			"invalidation",
			waste.compiling + (search->marks_discarded_code ? waste.marking : 0) +
				thrown_away - traced + cost_of_constants(search),
			line, .advice = "Define methods and constants once, during boot." },
		"The JIT threw code away at least %s, and compiled it again. %s%s.",
		words__count(waste.invalidations, "time", "times").text,
		kind < INVALIDATION_KIND_COUNT ? "Mostly " : "",
		kind < INVALIDATION_KIND_COUNT ? invalidation_meanings[kind] : "No probe saw why");
	return waste.compiling;
}

void jit_findings__of_compiling(struct finding_search *search)
{
	double compiling = (double)process_list__samples_in(search->processes, PLACE_JIT_COMPILE) -
			   add_invalidations(search);
	double warming = compiling + samples_with_sign(search, NULL, SIGN_COLD);

	if (is_still_compiling(search))
		add_compiling(search, compiling);
	else if (warming > MUCH_SHARE * (double)search->samples)
		finding_search__add(
			search,
			(struct finding){ "warming_up", warming,
					  .advice = "Judge a server once it has run for longer. A "
						    "short script may be faster with no JIT." },
			"The JIT is warming up: it is compiling, or waits for methods to be "
			"called often enough.");
}

void jit_findings__of_the_rest(struct finding_search *search)
{
	const struct tally *methods = &search->interpreted->methods;
	double samples = 0;

	FOR_EACH_ROW(row, methods)
		if (row->key[INTERPRETED_REASON] == REASON_UNKNOWN ||
		    (row->key[INTERPRETED_REASON] == REASON_SIDE_EXIT &&
		     !interpreted__site(search->interpreted, row)))
			samples += (double)row->count;
	if (samples > MUCH_SHARE * (double)search->samples)
		finding_search__add(
			search,
			(struct finding){
				"interpreted", samples,
				.advice = "Record it from its start, on Ruby 3.3 or later." },
			"The interpreter runs much of the code although a JIT is on, and "
			"nothing in the recording shows where that began.");
}
