/* Empties the counts map that the kernel side has just stopped using, into events. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "trace/session.h"
#include "util/clock.h"

#define KEYS_PER_BATCH 512
#define WALK_WAIT_US 50
#define MAX_WALK_WAIT_NS (200 * NS_PER_MS)

/*
 * A walk that began before the switch may still add to the old map. One that is kept off the CPU
 * for longer than this waits adds to it late, and is drained the next time round.
 */
static void wait_for_walks(const struct programs *programs)
{
	uint64_t deadline = clock__now() + MAX_WALK_WAIT_NS;

	for (uint32_t slot = 0; slot < programs->walk_slots; slot++) {
		const __u64 *claim = &programs->shared->claims[slot].ticket;
		uint64_t ticket = __atomic_load_n(claim, __ATOMIC_SEQ_CST);

		while ((ticket & 1) && __atomic_load_n(claim, __ATOMIC_SEQ_CST) == ticket &&
		       clock__now() < deadline)
			usleep(WALK_WAIT_US);
	}
}

static void emit_exits(struct tracer *tracer, const struct process *process,
		       const struct count_key *key, struct event_exits exits)
{
	const char *name =
		vm_instructions__name(&process->binary->ruby->instructions, key->handler);
	struct operand_strings operands =
		operands__use(&tracer->operands, tracer->dictionary, key->operands);

	exits.receiver = operands.classes[0];
	exits.argument = operands.classes[1];
	exits.call = operands.call;
	exits.call_traits = operands.call_traits;
	exits.kind = key->detail & EXIT_KIND_MASK;
	if (exits.kind == EXIT_KIND_SIDE)
		exits.evidence = operands.evidence |
				 (key->detail & EXIT_HAD_INTERRUPT ? EVIDENCE_INTERRUPT
								   : EVIDENCE_NO_INTERRUPT);
	if (tracer->options.exits == EXITS_AUTO)
		exits.weight_ppm = (uint64_t)(WHOLE_WEIGHT_PPM *
					      window_plan__weight(&process->windowed.plan,
								  key->detail >> EXIT_KIND_BITS));
	exits.insn = name ? dictionary__use_string(tracer->dictionary, name) : 0;
	listeners__emit(tracer->listeners, &(struct event){ .kind = EVENT_exits, .exits = exits });
}

void drain__hold(struct tracer *tracer, const struct count_key *key, uint64_t amount)
{
	ARRAY_PUSH(tracer->held, tracer->held_count, tracer->held_capacity,
		   (struct held_count){ *key, amount });
}

static void emit_samples(struct tracer *tracer, const struct count_key *key, uint32_t thread,
			 uint32_t stack, uint64_t count)
{
	struct operand_strings call =
		operands__use(&tracer->operands, tracer->dictionary, key->operands);

	listeners__emit(tracer->listeners, EVENT(samples, .thread = thread, .stack = stack,
						 .place = key->detail, .count = count));
	if (key->operands)
		listeners__emit(tracer->listeners,
				EVENT(dispatches, .thread = thread, .stack = stack,
				      .depth = key->handler, .receiver = call.classes[0],
				      .call = call.call, .count = count));
}

static void lose(struct tracer *tracer, const struct count_key *key, uint64_t count)
{
	static const enum loss losses[] = {
		[COUNT_SAMPLES] = LOSS_SAMPLES,
		[COUNT_WAIT_NS] = LOSS_WAITS,
		[COUNT_EXITS] = LOSS_EXITS,
		[COUNT_INVALIDATIONS] = LOSS_INVALIDATIONS,
	};

	tracer->lost[losses[key->kind]] += key->kind == COUNT_WAIT_NS ? 1 : count;
}

void drain__emit(struct tracer *tracer, const struct count_key *key, uint64_t count)
{
	struct process *process = roster__find(tracer, key->process), *owner;
	uint32_t thread, stack;

	if (!process || process->binary->refused)
		return;
	if (key->kind == COUNT_TRACER_SAMPLES) {
		process->tracer_samples += count;
		process->shortfall.counted += (double)count;
		return;
	}
	if (!process->binary->verified) {
		(trust__can_wait(tracer, process) ? drain__hold : lose)(tracer, key, count);
		return;
	}
	if (key->kind == COUNT_SAMPLES)
		process->shortfall.counted += (double)count;
	/* A fork that has run enough Ruby to leave its JIT has done more than spawn. */
	owner = key->kind == COUNT_EXITS ? process : roster__owner(tracer, process);
	roster__announce(tracer, owner);
	owner->activity += key->kind == COUNT_WAIT_NS ? 0 : count;
	thread = announcer__thread(&tracer->announcer, process, owner, key->thread);
	stack = key->stack ? dictionary__use_stack(tracer->dictionary, key->stack) : 0;
	/* Only a side exit is worth a walk. */
	if (!thread || (!stack && (key->stack || key->kind != COUNT_EXITS)))
		lose(tracer, key, count);
	else if (key->kind == COUNT_SAMPLES)
		emit_samples(tracer, key, thread, stack, count);
	else if (key->kind == COUNT_INVALIDATIONS)
		listeners__emit(tracer->listeners,
				EVENT(invalidations, .thread = thread, .stack = stack,
				      .kind = key->detail, .count = count));
	else if (key->kind == COUNT_WAIT_NS)
		listeners__emit(tracer->listeners, EVENT(waits, .thread = thread, .stack = stack,
							 .wait = key->detail, .ns = count));
	else
		emit_exits(
			tracer, process, key,
			(struct event_exits){ .thread = thread, .stack = stack, .count = count });
}

static void emit_held_counts(struct tracer *tracer)
{
	__cleanup(cleanup_free) struct held_count *held = tracer->held;
	size_t count = tracer->held_count;

	tracer->held = NULL;
	tracer->held_count = tracer->held_capacity = 0;
	for (size_t i = 0; i < count; i++)
		drain__emit(tracer, &held[i].key, held[i].amount);
}

static void emit_losses(struct tracer *tracer)
{
	for (int what = 0; what < LOSS_COUNT; what++) {
		uint64_t total = tracer->lost[what] + tracer->programs.shared->lost[what];

		if (total > tracer->lost_emitted[what])
			listeners__emit(tracer->listeners,
					EVENT(lost, .what = what,
					      .count = total - tracer->lost_emitted[what]));
		tracer->lost_emitted[what] = total;
	}
}

void drain__switch(struct tracer *tracer)
{
	programs__settle_waits(&tracer->programs);
	__atomic_fetch_add(&tracer->programs.shared->generation, 1, __ATOMIC_SEQ_CST);
}

void drain__counts(struct tracer *tracer)
{
	struct programs *programs = &tracer->programs;
	struct count_key keys[KEYS_PER_BATCH];
	uint64_t counts[KEYS_PER_BATCH];
	uint32_t generation = programs->shared->generation - 1, position, taken;
	void *from = NULL;
	int status;

	wait_for_walks(programs);
	/* Every name that these counts use has been sent by now. */
	ring_buffer__consume(tracer->records);
	emit_held_counts(tracer);
	if (tracer->started)
		roster__announce_new(tracer);
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		windows__report(tracer, process, tracer->finishing || process->ended);
	do {
		taken = KEYS_PER_BATCH;
		status =
			bpf_map_lookup_and_delete_batch(programs->maps.counts[generation & 1], from,
							&position, keys, counts, &taken, NULL);
		for (uint32_t i = 0; tracer->started && (!status || status == -ENOENT) && i < taken;
		     i++)
			drain__emit(tracer, &keys[i], counts[i]);
		from = &position;
	} while (status == 0);
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		cpu_times__report(tracer, process);
	compiles__drain(tracer->compiles);
	if (tracer->started)
		emit_losses(tracer);
}
