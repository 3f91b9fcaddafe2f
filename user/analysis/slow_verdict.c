#include "analysis/slow_verdict.h"

#include "profile/names.h"

/* A gem with less of the time is no answer to what is slow. */
#define NOTABLE_GEM_SHARE 0.05

/* The method with the most self time. */
static struct tally_row hottest(const struct profile *profile, const struct stack_weights *samples)
{
	__cleanup(cleanup_free) uint64_t *self = xcalloc(profile->frame_count, sizeof(*self));
	struct tally_row most = { 0 };

	for (uint32_t i = ROOT_STACK + 1; i < profile->stack_count; i++)
		self[profile__leaf(profile, i)->method] += samples->of_stack[i];
	for (size_t i = 0; i < profile->frame_count; i++)
		if (self[i] > most.count)
			most = (struct tally_row){ { i }, self[i] };
	return most;
}

static char *slow_name(const struct profile *profile, const struct frame *frame)
{
	if (profile__is_context_switch(profile, frame))
		return xstrdup("Sleeping and waking");
	return frame->kind == FRAME_C_METHOD ? xstrdup(profile__name(profile, frame->label))
					     : names__method(profile, frame);
}

static void add_top_gem(struct buffer *detail, const struct origin_times *gems, uint64_t samples)
{
	const struct origin_time *gem = gems->items, *end = gems->items + gems->count;

	while (gem < end && gem->kind != ORIGIN_GEM)
		gem++;
	if (gem < end && (double)gem->self >= NOTABLE_GEM_SHARE * (double)samples)
		buffer__printf(detail, " Top gem: %s, %s.", gem->name,
			       words__percent(gem->self, samples, 1).text);
}

/* Returns whether there is one. */
static bool add_top_endpoint(struct buffer *detail, const struct profile *profile,
			     const struct endpoint_times *endpoints)
{
	for (size_t i = 0; i < endpoints->count && endpoints->items[i].samples; i++) {
		const struct endpoint_time *endpoint = &endpoints->items[i];

		if (endpoint_times__is_middleware(endpoints, profile, i))
			continue;
		buffer__printf(detail, " Top endpoint: %s, %s.",
			       profile__name(profile, endpoint->name),
			       words__percent(endpoint->samples, endpoints->samples, 1).text);
		return true;
	}
	return false;
}

static void add_top_entry_point(struct buffer *detail, const struct profile *profile,
				const struct tally *entries)
{
	for (size_t i = 0; i < entries->count; i++) {
		const struct tally_row *entry = &entries->rows[i];
		__cleanup(cleanup_free) char *name = NULL;

		if (entry->key[0] == NO_ENTRY_POINT ||
		    profile->frames[entry->key[0]].kind != FRAME_RUBY)
			continue;
		name = names__method(profile, &profile->frames[entry->key[0]]);
		buffer__printf(detail, " Top entry point: %s, %s.", name,
			       words__percent(entry->count, entries->total, 1).text);
		return;
	}
}

struct slow_verdict slow_verdict__of(const struct profile *profile,
				     const struct stack_weights *samples,
				     const struct origin_times *gems,
				     const struct endpoint_times *endpoints,
				     const struct tally *entry_points)
{
	struct tally_row top = hottest(profile, samples);
	const struct frame *frame = &profile->frames[top.key[0]];
	__cleanup(cleanup_free) char *name = slow_name(profile, frame);
	__cleanup(buffer__free) struct buffer detail = { 0 };
	char *headline;

	if (!samples->total)
		return (struct slow_verdict){
			xstrdup("No samples"),
			xstrdup("No traced Ruby was caught running on a CPU.")
		};
	headline = xasprintf("%s takes %s of CPU time", name,
			     words__percent(top.count, samples->total, 1).text);
	if (profile__is_context_switch(profile, frame))
		buffer__add(&detail, " " CONTEXT_SWITCH_MEANING);
	add_top_gem(&detail, gems, samples->total);
	if (!add_top_endpoint(&detail, profile, endpoints))
		add_top_entry_point(&detail, profile, entry_points);
	return (struct slow_verdict){ headline,
				      xstrdup(buffer__string(&detail) + (detail.length > 0)) };
}
