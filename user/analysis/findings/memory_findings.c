#include "analysis/findings/memory_findings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/memory_use.h"
#include "profile/names.h"

/* A major GC costs several minor ones, so with this share of all they take most of the time. */
#define MAJOR_SHARE 0.25
#define FEWEST_MAJORS 5
/* Every process grows for this long after it starts. */
#define WARM_UP_NS (20 * NS_PER_S)
#define FEWEST_RISES 3
#define LEAST_GROWTH 0.1
#define LEAST_RISE 0.01
#define FEWEST_READINGS 8
#define FEWEST_OBJECTS 50000
#define SMALLEST_SLOT_BYTES 40
#define LEAST_BYTES (32 << 20)
#define QUARTERS 4

/* What grew in one process. Zeroed if nothing did. */
struct growth {
	double bytes, before, after;
	uint64_t major_gcs;
};

static bool is_gc_explained(const struct finding_search *search)
{
	for (size_t i = 0; i < search->count; i++)
		if (strcmp(search->found[i].kind, "gc") == 0 &&
		    search->found[i].frame != MISSING_FRAME)
			return true;
	return false;
}

static void judge_majors(struct finding_search *search)
{
	uint64_t majors = 0, all = 0, samples = 0;

	FOR_EACH_PROCESS(process, search->processes) {
		int64_t major, count;

		if (memory_use__why_no_gc(process))
			continue;
		major = memory_use__change(process, GC_STAT_major_gc_count);
		count = memory_use__change(process, GC_STAT_count);
		if (major < FEWEST_MAJORS || major > count ||
		    (double)major < MAJOR_SHARE * (double)count)
			continue;
		majors += major;
		all += count;
		samples += process->samples[PLACE_GC];
	}
	finding_search__add(
		search,
		(struct finding){
			"major_gc", (double)samples, MISSING_FRAME,
			.advice = "Look for calls of `GC.start`, and for large strings and arrays "
				  "that soon become "
				  "garbage. For the second, raise RUBY_GC_OLDMALLOC_LIMIT_MAX." },
		"Major GCs repeat: %s of %s went through the whole heap.",
		words__number(majors).text, words__count(all, "GC", "GCs").text);
}

static size_t first_warm(const struct memory_readings *readings)
{
	size_t at = 0;

	while (at < readings->count && readings->points[at].age_ns < WARM_UP_NS)
		at++;
	return at;
}

/* Old objects pile up between major GCs in any program, so only what those leave counts. */
static struct growth growth_of_heap(const struct profile *profile, const struct process *process)
{
	const struct memory_readings *readings = process->memory;
	const struct memory_point *first = NULL, *last = NULL, *before = NULL;
	struct growth growth = { 0 };
	size_t rises = 0;

	(void)profile;
	for (size_t i = first_warm(readings); i < readings->count; i++) {
		const struct memory_point *point = &readings->points[i];

		if (point->is_marking)
			continue;
		if (before && point->major_gcs > before->major_gcs) {
			bool has_risen =
				last && (double)point->old_objects >
						(1 + LEAST_RISE) * (double)last->old_objects;

			rises = has_risen ? rises + 1 : 0;
			first = has_risen ? first : point;
			last = point;
		}
		before = point;
	}
	if (!first || rises < FEWEST_RISES)
		return growth;
	growth = (struct growth){ 0, (double)first->old_objects, (double)last->old_objects,
				  last->major_gcs - first->major_gcs };
	if (growth.after - growth.before >= fmax(FEWEST_OBJECTS, LEAST_GROWTH * growth.before))
		growth.bytes = (growth.after - growth.before) * SMALLEST_SLOT_BYTES;
	return growth;
}

/* What malloc holds rises and falls with each GC, so this takes the least of each quarter. */
static struct growth growth_outside(const struct profile *profile, const struct process *process)
{
	size_t first = first_warm(process->memory), count = process->memory->count - first,
	       rises = 0;
	const struct memory_point *points = process->memory->points + first;
	double least[QUARTERS] = { INFINITY, INFINITY, INFINITY, INFINITY }, length_ns;
	struct growth growth = { 0 };

	if (count < FEWEST_READINGS)
		return growth;
	length_ns =
		fmax((double)process__until_ns(profile, process), (double)points[count - 1].at_ns) -
		(double)points->at_ns;
	for (const struct memory_point *point = points; point < points + count; point++) {
		size_t quarter =
			(size_t)fmin(QUARTERS * (double)(point->at_ns - points->at_ns) / length_ns,
				     QUARTERS - 1);

		least[quarter] =
			fmin(least[quarter],
			     fmax((double)point->anonymous_bytes - (double)point->heap_bytes, 0));
	}
	growth = (struct growth){ .before = least[0], .after = least[QUARTERS - 1] };
	for (size_t i = 1; i < QUARTERS; i++)
		rises += isfinite(least[i]) &&
			 least[i] - least[i - 1] >= LEAST_GROWTH * (growth.after - growth.before);
	if (rises == QUARTERS - 1 &&
	    growth.after - growth.before >= fmax(LEAST_BYTES, LEAST_GROWTH * growth.before))
		growth.bytes = growth.after - growth.before;
	return growth;
}

struct grown {
	char *pid; /* of the one that grew most, or NULL */
	struct growth most;
	double share; /* what all grew by, of the resident memory */
};

static struct grown find_grown(const struct finding_search *search,
			       struct growth (*growth_of)(const struct profile *profile,
							  const struct process *process))
{
	const struct process *worst = NULL;
	struct grown grown = { 0 };
	double bytes = 0, resident = 0;

	FOR_EACH_PROCESS(process, search->processes) {
		struct growth growth;

		if (memory_use__why_no_gc(process) || process->continuation != UNKNOWN_PROCESS)
			continue;
		growth = growth_of(search->profile, process);
		bytes += growth.bytes;
		resident += (double)process->memory->last.resident_bytes;
		if (growth.bytes > grown.most.bytes) {
			grown.most = growth;
			worst = process;
		}
	}
	grown.pid = worst ? names__pid(worst) : NULL;
	grown.share = bytes / fmax(fmax(resident, bytes), 1);
	return grown;
}

static struct finding finding_of(const struct finding_search *search, const char *kind,
				 const struct grown *grown, const char *advice)
{
	return (struct finding){ kind, grown->share * (double)search->samples, MISSING_FRAME,
				 .advice = advice, .memory_share = grown->share };
}

static void judge_growth(struct finding_search *search)
{
	struct grown heap = find_grown(search, growth_of_heap);
	struct grown outside = find_grown(search, growth_outside);

	if (heap.pid)
		finding_search__add(search,
				    finding_of(search, "heap_growth", &heap,
					       "Look for a constant, a class variable or a cache "
					       "that is only ever added to."),
				    "The heap of %s keeps growing. Over %s, the objects that they "
				    "left went from %s to %s.",
				    heap.pid,
				    words__count(heap.most.major_gcs, "major GC", "major GCs").text,
				    words__number((uint64_t)heap.most.before).text,
				    words__number((uint64_t)heap.most.after).text);
	if (outside.pid)
		finding_search__add(
			search,
			finding_of(search, "native_growth", &outside,
				   "Look for large strings or arrays that are kept, and at C "
				   "extensions. If it levels off "
				   "in a longer recording, try MALLOC_ARENA_MAX=2 or jemalloc."),
			"Memory outside the Ruby heap keeps growing in %s, from %s to %s.",
			outside.pid, words__bytes(outside.most.before).text,
			words__bytes(outside.most.after).text);
	free(heap.pid);
	free(outside.pid);
}

/* A filter by thread or method does not divide a process's memory. */
void memory_findings__add(struct finding_search *search)
{
	if (search->profile->some_threads)
		return;
	if (!is_gc_explained(search))
		judge_majors(search);
	judge_growth(search);
}
