#include "analysis/findings/line_findings.h"

#include <stdlib.h>

#include "profile/names.h"

/* Any line does a little of each. These are the shares of its time that single it out. */
#define DEFINING_SHARE 0.25
#define GARBAGE_SHARE 0.5
#define MUCH_GC_SHARE 0.2 /* of all time */

static bool is_native(const struct count *count, enum native_kind kind)
{
	return count->key.kind == PLACE_NATIVE && count->key.evidence == kind;
}

static void add_dispatch(struct finding_search *search, uint32_t frame, uint64_t samples)
{
	const struct profile *profile = search->profile;
	__cleanup(tally__free) struct tally stacks = { 0 };
	__cleanup(tally__free) struct tally calls = { 0 };
	struct finding finding = { "dispatch", (double)samples, .frame = frame };

	FOR_EACH_COUNT(count, search->processes, COUNTED_DISPATCHES) {
		struct operands operands = profile__operands(profile, count->key.operands);

		if (profile->stacks[count->key.stack].frame != frame)
			continue;
		TALLY_ADD(&stacks, count->amount, count->key.stack);
		TALLY_ADD(&calls, count->amount, operands.call, operands.receiver);
	}
	tally__rank(&calls);
	finding.frame = finding_search__line(search, &stacks, frame);
	finding.advice =
		"Call the method directly, on few classes: `send`, `method_missing`, splats "
		"and receivers of over five classes all take the VM's slow path.";
	finding_search__add(
		search, finding,
		"Compiled code leaves the call of `%s` in %s to the VM, which looks the "
		"method up each time. The receiver's class is often %s.",
		profile__name(profile, calls.rows[0].key[0]),
		profile__name(profile, profile->frames[frame].label),
		profile__name(profile, calls.rows[0].key[1]));
}

/* The VM is still at work on a call for a moment after it has pushed the callee's frame. */
void line_findings__of_dispatch(struct finding_search *search)
{
	const struct stack *stacks = search->profile->stacks;
	__cleanup(cleanup_free) bool *is_site = xcalloc(search->profile->frame_count, sizeof(bool));
	__cleanup(tally__free) struct tally sites = { 0 };

	FOR_EACH_COUNT(count, search->processes, COUNTED_DISPATCHES)
		is_site[stacks[count->key.stack].frame] = true;
	FOR_EACH_COUNT(count, search->processes, COUNTED_SAMPLES) {
		uint32_t stack;

		if (!is_native(count, NATIVE_CALL) && !is_native(count, NATIVE_LOOKUP))
			continue;
		stack = profile__ruby_stack(search->profile, count->key.stack);
		if (!is_site[stacks[stack].frame] && is_native(count, NATIVE_CALL))
			stack = stacks[stack].caller;
		if (stack != ROOT_STACK && is_site[stacks[stack].frame])
			TALLY_ADD(&sites, count->amount, stacks[stack].frame);
	}
	tally__rank(&sites);
	for (size_t i = 0;
	     i < sites.count && finding_search__matters(search, (double)sites.rows[i].count); i++)
		add_dispatch(search, (uint32_t)sites.rows[i].key[0], sites.rows[i].count);
}

/* The samples of one of the application's lines, with those of the library code under it. */
struct line_time {
	uint64_t all, defining, in_gc, forced;
	uint64_t aftermath;   /* of defining, if it does that: cold caches, and garbage */
	struct tally garbage; /* in allocation and the GC, ranked by the innermost Ruby frame */
	const char *definer;
};

/* The label of the outermost frame above a stack's own line that is among these, or NULL. */
static const char *called_from(const struct finding_search *search, uint32_t stack,
			       const char *const *labels)
{
	const struct profile *profile = search->profile;
	uint32_t line =
		origins__own_stack(search->origins, stack) ?: profile__ruby_stack(profile, stack);
	const char *found = NULL;

	for (; stack != line; stack = profile->stacks[stack].caller) {
		const char *label = profile__name(profile, profile__leaf(profile, stack)->label);

		found = text__is_among(label, labels) ? label : found;
	}
	return found;
}

static bool is_upkeep(const struct finding_search *search, const struct count *count)
{
	return !search->marks_discarded_code || !is_marking_jit_code(count);
}

static struct line_time time_of_line(const struct finding_search *search, uint32_t line)
{
	const char *const *definers =
		WORDS("Kernel#extend", "Kernel#define_singleton_method", "Module#define_method",
		      "Module#include", "Module#prepend", "OpenStruct#initialize",
		      "Class#initialize", "Struct.new");
	const char *const *collectors =
		WORDS("GC.start", "GC.compact", "ObjectSpace.garbage_collect");
	const char *const *loaders = WORDS("<top (required)>");
	const struct profile *profile = search->profile;
	struct line_time time = { 0 };

	FOR_EACH_COUNT(count, search->processes, COUNTED_SAMPLES) {
		uint32_t stack = count->key.stack;
		const char *definer;

		if (origins__own_frame(search->origins, stack) != line || !is_upkeep(search, count))
			continue;
		time.all += count->amount;
		if (called_from(search, stack, loaders))
			continue;
		definer = called_from(search, stack, definers);
		time.defining += definer ? count->amount : 0;
		time.definer = definer ?: time.definer;
		if (!definer && (count->key.kind == PLACE_GC || is_native(count, NATIVE_LOOKUP) ||
				 is_native(count, NATIVE_CALL)))
			time.aftermath += count->amount;
		/* Sweeping would have come anyway. */
		if (called_from(search, stack, collectors) &&
		    !called_from(search, stack, WORDS("gc sweeping")))
			time.forced += count->amount;
		time.in_gc += count->key.kind == PLACE_GC ? count->amount : 0;
		if (count->key.kind == PLACE_GC || is_native(count, NATIVE_ALLOCATION))
			TALLY_ADD(&time.garbage, count->amount,
				  profile->stacks[profile__ruby_stack(profile, stack)].frame);
	}
	tally__rank(&time.garbage);
	return time;
}

/* A line that calls much library code has garbage from all over it, which is nothing to act on. */
static void add_allocation(struct finding_search *search, uint32_t line,
			   const struct line_time *time)
{
	const struct tally *garbage = &time->garbage;
	__cleanup(cleanup_free) char *maker = NULL;

	if ((double)garbage->total <= GARBAGE_SHARE * (double)time->all ||
	    2 * garbage->rows[0].count < garbage->total)
		return;
	if (garbage->rows[0].key[0] != line)
		maker = names__caller(search->profile,
				      &search->profile->frames[garbage->rows[0].key[0]]);
	finding_search__add(
		search,
		(struct finding){ "allocation", (double)garbage->total, line,
				  .advice = "Make fewer objects: build constant ones once, "
					    "and change strings and arrays in place." },
		"Allocation and the GC take %s of this line's time%s%s.",
		words__percent(garbage->total, time->all, 0).text, maker ? ", mostly in " : "",
		maker ?: "");
}

/* Returns the GC's samples that a finding has explained. */
static uint64_t judge_line(struct finding_search *search, uint32_t line)
{
	struct line_time time = time_of_line(search, line);
	size_t before = search->count;

	if (time.forced)
		finding_search__add(
			search,
			(struct finding){ "gc", (double)time.forced, line,
					  .advice = "Leave it to Ruby to start the GC." },
			"This line starts the GC.");
	else if ((double)time.defining > DEFINING_SHARE * (double)time.all)
		finding_search__add(
			search,
			(struct finding){
				"definition", (double)(time.defining + time.aftermath), line,
				.advice = "Define classes and methods once, during boot. Use a "
					  "Struct, a Data or a Hash for an OpenStruct, and "
					  "`include` in the class for an `extend`." },
			"This line keeps making classes or methods, through %s. The VM's caches of "
			"methods are of no use for those.",
			time.definer);
	else
		add_allocation(search, line, &time);
	tally__free(&time.garbage);
	return search->count > before ? time.in_gc : 0;
}

void line_findings__of_upkeep(struct finding_search *search)
{
	__cleanup(tally__free) struct tally lines = { 0 };
	double in_gc = 0;

	FOR_EACH_COUNT(count, search->processes, COUNTED_SAMPLES) {
		if (!is_upkeep(search, count))
			continue;
		in_gc += count->key.kind == PLACE_GC ? (double)count->amount : 0;
		TALLY_ADD(&lines, count->amount,
			  origins__own_frame(search->origins, count->key.stack));
	}
	tally__rank(&lines);
	for (size_t i = 0;
	     i < lines.count && finding_search__matters(search, (double)lines.rows[i].count); i++)
		if (search->profile->frames[lines.rows[i].key[0]].kind == FRAME_RUBY)
			in_gc -= (double)judge_line(search, (uint32_t)lines.rows[i].key[0]);
	if (!search->profile->some_threads && in_gc > MUCH_GC_SHARE * (double)search->samples)
		finding_search__add(
			search,
			(struct finding){ "gc", in_gc,
					  .advice = "Start with larger heaps, through "
						    "RUBY_GC_HEAP_0_INIT_SLOTS and its like, "
						    "or make fewer objects." },
			"The GC takes much of the time, and no one line causes that.");
}
