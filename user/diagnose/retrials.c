#include "diagnose/retrials.h"

#include <stdlib.h>

#include "diagnose/trial.h"

static void run_if_whole(struct retrials *retrials)
{
	struct retrial *retrial = &retrials->items[retrials->count - 1];

	if (retrials->parts_left)
		return;
	if (trial__repeat(retrials->current, &retrial->outcome) == 0)
		retrial->verdict = strcmp(retrial->outcome.what, retrial->recorded.what) == 0
					   ? RETRIAL_SAME
					   : RETRIAL_DIFFERENT;
	cleanup_evidence(&retrials->current);
}

static void on_failure(void *context, const struct event_failure *event)
{
	enum failure_kind kind =
		event->kind < FAILURE_KIND_COUNT ? event->kind : FAILURE_KIND_COUNT;
	struct retrial retrial = { .verdict = RETRIAL_IMPOSSIBLE, .kind = kind };
	struct retrials *retrials = context;

	cleanup_evidence(&retrials->current);
	retrials->current = evidence__new(kind, event->binary, event->error);
	if (retrials->count == MAX_KEPT_FAILURES ||
	    (evidence__is_of_file(retrials->current) && ++retrials->files > MAX_KEPT_FILES)) {
		retrials->skipped++;
		cleanup_evidence(&retrials->current);
		return;
	}
	retrial.binary = xstrdup(retrials->current->binary);
	retrial.recorded = retrials->current->error;
	error__set(&retrial.outcome, 0, "%s",
		   kind == FAILURE_KIND_COUNT ? "it needs a newer rbloupe"
					      : "the recording lacks a part of it");
	ARRAY_PUSH(retrials->items, retrials->count, retrials->capacity, retrial);
	retrials->parts_left = event->parts;
	if (kind == FAILURE_KIND_COUNT)
		cleanup_evidence(&retrials->current);
	else
		run_if_whole(retrials);
}

static void on_input(void *context, const struct event_failure_input *event)
{
	struct retrials *retrials = context;

	if (!retrials->current)
		return;
	evidence__add_input(retrials->current, event);
	retrials->parts_left--;
	run_if_whole(retrials);
}

static void on_bytes(void *context, const struct event_failure_bytes *event)
{
	struct retrials *retrials = context;

	if (!retrials->current)
		return;
	evidence__add_bytes(retrials->current, event);
	retrials->parts_left--;
	run_if_whole(retrials);
}

struct listener retrials__listener(struct retrials *retrials)
{
	static const struct listener_handlers handlers = {
		.on_failure = on_failure,
		.on_failure_input = on_input,
		.on_failure_bytes = on_bytes,
	};

	return (struct listener){ &handlers, retrials };
}

void retrials__free(struct retrials *retrials)
{
	for (size_t i = 0; i < retrials->count; i++)
		free(retrials->items[i].binary);
	free(retrials->items);
	cleanup_evidence(&retrials->current);
	*retrials = (struct retrials){ 0 };
}
