#include "diagnose/reproductions.h"

#include <stdlib.h>

#include "diagnose/reproducer.h"

static void run_if_whole(struct reproductions *reproductions)
{
	struct reproduction *reproduction = &reproductions->items[reproductions->count - 1];

	if (reproductions->parts_left)
		return;
	if (reproducer__run_recorded(reproductions->current, &reproduction->outcome) == 0)
		reproduction->verdict =
			strcmp(reproduction->outcome.what, reproduction->recorded.what) == 0
				? REPRODUCTION_SAME
				: REPRODUCTION_DIFFERENT;
	cleanup_evidence(&reproductions->current);
}

static void on_failure(void *context, const struct event_failure *event)
{
	enum failure_kind kind =
		event->kind < FAILURE_KIND_COUNT ? event->kind : FAILURE_KIND_COUNT;
	struct reproduction reproduction = { .verdict = REPRODUCTION_IMPOSSIBLE, .kind = kind };
	struct reproductions *reproductions = context;

	cleanup_evidence(&reproductions->current);
	reproductions->current = evidence__new(kind, event->binary, event->error);
	if (reproductions->count == MAX_KEPT_FAILURES ||
	    (evidence__is_of_file(reproductions->current) &&
	     ++reproductions->files > MAX_KEPT_FILES)) {
		reproductions->skipped++;
		cleanup_evidence(&reproductions->current);
		return;
	}
	reproduction.binary = xstrdup(reproductions->current->binary);
	reproduction.recorded = reproductions->current->error;
	error__set(&reproduction.outcome, 0, "%s",
		   kind == FAILURE_KIND_COUNT ? "it needs a newer rbloupe"
					      : "the recording lacks a part of it");
	ARRAY_PUSH(reproductions->items, reproductions->count, reproductions->capacity,
		   reproduction);
	reproductions->parts_left = event->parts;
	if (kind == FAILURE_KIND_COUNT)
		cleanup_evidence(&reproductions->current);
	else
		run_if_whole(reproductions);
}

static void on_input(void *context, const struct event_failure_input *event)
{
	struct reproductions *reproductions = context;

	if (!reproductions->current)
		return;
	evidence__add_input(reproductions->current, event);
	reproductions->parts_left--;
	run_if_whole(reproductions);
}

static void on_bytes(void *context, const struct event_failure_bytes *event)
{
	struct reproductions *reproductions = context;

	if (!reproductions->current)
		return;
	evidence__add_bytes(reproductions->current, event);
	reproductions->parts_left--;
	run_if_whole(reproductions);
}

struct listener reproductions__listener(struct reproductions *reproductions)
{
	static const struct listener_handlers handlers = {
		.on_failure = on_failure,
		.on_failure_input = on_input,
		.on_failure_bytes = on_bytes,
	};

	return (struct listener){ &handlers, reproductions };
}

void reproductions__free(struct reproductions *reproductions)
{
	for (size_t i = 0; i < reproductions->count; i++)
		free(reproductions->items[i].binary);
	free(reproductions->items);
	cleanup_evidence(&reproductions->current);
	*reproductions = (struct reproductions){ 0 };
}
