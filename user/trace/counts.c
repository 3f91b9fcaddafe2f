#include "trace/counts.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "rbloupe.skel.h"
#include "util/clock.h"

#define KEYS_PER_BATCH 512
#define WALK_WAIT_US 50
#define MAX_WALK_WAIT_NS (200 * NS_PER_MS)

struct counts {
	const struct trace *trace;
	struct count_handler handlers[COUNT_KINDS];
	count_labeller *label;
	void *labeller;
	struct held_count {
		struct count_key key;
		uint64_t amount;
	} * held;
	size_t held_count, held_capacity;
	uint64_t lost[LOSS_COUNT];	   /* in user space */
	uint64_t lost_emitted[LOSS_COUNT]; /* on both sides */
};

struct counts *counts__new(const struct trace *trace)
{
	return COPY_OF((struct counts){ .trace = trace });
}

void counts__free(struct counts *counts)
{
	free(counts->held);
	free(counts);
}

void counts__handle(struct counts *counts, enum count_kind kind, struct count_handler handler)
{
	counts->handlers[kind] = handler;
}

void counts__label_by(struct counts *counts, count_labeller *label, void *state)
{
	counts->label = label;
	counts->labeller = state;
}

void counts__lose(struct counts *counts, enum loss what, uint64_t amount)
{
	counts->lost[what] += amount;
}

uint64_t counts__lost(const struct counts *counts, enum loss what)
{
	return counts->lost[what] + counts->trace->shared->lost[what];
}

void counts__hold(struct counts *counts, const struct count_key *key, uint64_t amount)
{
	ARRAY_PUSH(counts->held, counts->held_count, counts->held_capacity,
		   (struct held_count){ *key, amount });
}

bool counts__can_wait(struct counts *counts, struct ruby_process *process)
{
	struct known_binary *binary = process->binary;

	if (!process->ended && !counts->trace->finishing && counts->held_count < MAX_COUNTS)
		return true;
	if (!binary->said_unverified)
		sentences__add(
			counts->trace->notices,
			"the layout of %s could not be checked while pid %d ran, so what was "
			"counted in it is lost",
			binary->path, process->pid);
	binary->said_unverified = true;
	return false;
}

/* Returns whether its thread and its stack are known. */
static bool name(const struct counts *counts, const struct count_handler *handler,
		 struct named_count *count)
{
	const struct trace *trace = counts->trace;
	const struct count_key *key = count->key;
	struct ruby_process *owner =
		handler->rules_out_spawn ? count->process
					 : process_table__owner(trace->processes, count->process);

	process_table__announce(trace->processes, owner);
	owner->activity += handler->is_time ? 0 : count->amount;
	count->detail = key->detail;
	count->endpoint = counts->label(counts->labeller, key);
	count->thread = announcer__thread(trace->announcer, count->process, owner, key->thread,
					  count->endpoint);
	if (handler->name_stack)
		handler->name_stack(handler->state, count);
	else if (key->stack)
		count->stack = dictionary__use_stack(trace->dictionary, key->stack);
	return count->thread && (count->stack || (!key->stack && handler->may_lack_stack));
}

bool counts__name(const struct counts *counts, const struct count_key *key,
		  struct named_count *named)
{
	struct ruby_process *process = process_table__find(counts->trace->processes, key->process);

	*named = (struct named_count){ .key = key, .process = process };
	return process && process->binary->verified && !process->binary->refused &&
	       name(counts, &counts->handlers[key->kind], named);
}

void counts__keep_names(const struct counts *counts, const struct count_key *key)
{
	struct ruby_process *process = process_table__find(counts->trace->processes, key->process);
	struct known_thread *thread =
		process ? thread_table__find(&process->threads, key->thread) : NULL;

	if (thread)
		thread->sent_again = true;
	dictionary__keep_stack(counts->trace->dictionary, key->stack);
	counts->label(counts->labeller, key);
}

void counts__emit(struct counts *counts, const struct count_key *key, uint64_t amount)
{
	const struct count_handler *handler = &counts->handlers[key->kind];
	struct ruby_process *process = process_table__find(counts->trace->processes, key->process);
	struct named_count count = { .key = key, .process = process, .amount = amount };

	if (!process || process->binary->refused)
		return;
	if (handler->is_of_process || (process->binary->verified && name(counts, handler, &count)))
		handler->emit(handler->state, &count);
	else if (!process->binary->verified && counts__can_wait(counts, process))
		counts__hold(counts, key, amount);
	else
		counts__lose(counts, handler->loss, handler->is_time ? 1 : amount);
}

void counts__switch(struct counts *counts)
{
	__atomic_fetch_add(&counts->trace->shared->generation, 1, __ATOMIC_SEQ_CST);
}

/*
 * A walk that began before the switch may still add to the old map. If it is kept off the CPU for
 * longer than this waits, its count is drained the next time round.
 */
void counts__await_walks(const struct counts *counts)
{
	const struct trace *trace = counts->trace;
	uint64_t deadline = clock__now() + MAX_WALK_WAIT_NS;

	for (uint32_t slot = 0; slot < trace->bpf->rodata->settings.walk_slots; slot++) {
		const __u64 *claim = &trace->shared->claims[slot].ticket;
		uint64_t ticket = __atomic_load_n(claim, __ATOMIC_SEQ_CST);

		while ((ticket & 1) && __atomic_load_n(claim, __ATOMIC_SEQ_CST) == ticket &&
		       clock__now() < deadline)
			usleep(WALK_WAIT_US);
	}
}

void counts__emit_held(struct counts *counts)
{
	__cleanup(cleanup_free) struct held_count *held = counts->held;
	size_t count = counts->held_count;

	counts->held = NULL;
	counts->held_count = counts->held_capacity = 0;
	for (size_t i = 0; i < count; i++)
		counts__emit(counts, &held[i].key, held[i].amount);
}

static void emit_map(struct counts *counts, const struct bpf_map *map)
{
	const struct trace *trace = counts->trace;
	struct count_key keys[KEYS_PER_BATCH];
	uint64_t amounts[KEYS_PER_BATCH];
	uint32_t position, taken;
	void *from = NULL;
	int status;

	do {
		taken = KEYS_PER_BATCH;
		status = bpf_map_lookup_and_delete_batch(bpf_map__fd(map), from, &position, keys,
							 amounts, &taken, NULL);
		for (uint32_t i = 0; trace->started && (!status || status == -ENOENT) && i < taken;
		     i++)
			counts__emit(counts, &keys[i], amounts[i]);
		from = &position;
	} while (status == 0);
}

void counts__emit_span(struct counts *counts)
{
	const struct trace *trace = counts->trace;
	const struct rbloupe_bpf *bpf = trace->bpf;
	bool is_odd = !(trace->shared->generation & 1);

	emit_map(counts, is_odd ? bpf->maps.counts_odd : bpf->maps.counts_even);
	if (__atomic_exchange_n(&trace->shared->has_more_counts[is_odd], false, __ATOMIC_SEQ_CST))
		emit_map(counts, is_odd ? bpf->maps.more_counts_odd : bpf->maps.more_counts_even);
}

void counts__emit_losses(struct counts *counts)
{
	for (int what = 0; what < LOSS_COUNT; what++) {
		uint64_t total = counts__lost(counts, what);

		if (total > counts->lost_emitted[what])
			listeners__emit(counts->trace->listeners,
					EVENT(lost, .what = what,
					      .count = total - counts->lost_emitted[what]));
		counts->lost_emitted[what] = total;
	}
}
