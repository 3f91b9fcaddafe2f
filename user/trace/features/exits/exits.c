/*
 * Counts the JIT's side exits, in windows or with lasting probes, and says for each process whether
 * they are counted.
 */
#include <bpf/libbpf.h>

#include "map_entries.h"
#include "rbloupe.skel.h"
#include "trace/counts.h"
#include "trace/features/exits/windows.h"
#include "trace/kernel/lasting_probes.h"
#include "trace/kernel/programs.h"
#include "trace/names/operands.h"
#include "util/clock.h"

struct exits {
	const struct trace *trace;
	struct windows *windows;
	size_t slot; /* of when a process's exact count last went on after a stop, or 0 */
	char reasons[MAX_BINARIES][384]; /* why a binary's exits are not counted, or empty */
};

static void configure(struct program_setup *setup, const struct tracer_options *options)
{
	struct settings *settings = setup->settings;

	setup->uprobes[PROGRAM_JIT_RETURN] = setup->bpf->progs.on_jit_return;
	settings->hints = options->exits == EXITS_AUTO;
	settings->has_wide_probes |= options->exits == EXITS_EXACT;
	settings->by_trace_events &= options->exits == EXITS_AUTO;
	bpf_map__set_max_entries(setup->bpf->maps.armed,
				 settings->by_trace_events ? options->limits.processes : 1);
}

static void describe_options(struct event_start *start, const struct tracer_options *options)
{
	static const char *const modes[] = { "auto", "exact", "off" };

	start->exits = text__of(modes[options->exits]);
}

static void emit_exits(void *state, const struct named_count *count)
{
	const struct exits *exits = state;
	const struct trace *trace = exits->trace;
	const struct count_key *key = count->key;
	const char *name =
		vm_instructions__name(&count->process->binary->ruby->instructions, key->handler);
	struct operand_strings operands = operands__use(trace->operands, key->operands);
	struct event_exits event = { .thread = count->thread,
				     .stack = count->stack,
				     .count = count->amount,
				     .kind = key->detail & EXIT_KIND_MASK,
				     .receiver = operands.classes[0],
				     .argument = operands.classes[1],
				     .call = operands.call,
				     .call_traits = operands.call_traits };

	if (event.kind == EXIT_KIND_SIDE)
		event.evidence = operands.evidence |
				 (key->detail & EXIT_HAD_INTERRUPT ? EVIDENCE_INTERRUPT
								   : EVIDENCE_NO_INTERRUPT);
	if (trace->options.exits == EXITS_AUTO)
		event.weight_ppm = (uint64_t)(WHOLE_WEIGHT_PPM *
					      windows__weight(exits->windows, count->process,
							      key->detail >> EXIT_KIND_BITS));
	event.insn = name ? dictionary__use_string(trace->dictionary, name) : 0;
	listeners__emit(trace->listeners, &(struct event){ .kind = EVENT_exits, .exits = event });
}

static void binary_added(void *state, struct known_binary *binary)
{
	struct exits *exits = state;
	const struct trace *trace = exits->trace;
	const struct ruby_binary *ruby = binary->ruby;
	const struct probe_sites *sites = &ruby->exit_sites.choices[SITES_RARELY_HIT];
	char *reason = exits->reasons[binary->id];
	size_t size = sizeof(exits->reasons[0]);
	int status;

	reason[0] = '\0';
	if (trace->options.exits == EXITS_OFF)
		snprintf(reason, size, "the recording was made with --exits off");
	else if (ruby_binary__site_failure(ruby) == ruby->no_exits_reason)
		snprintf(reason, size, "%s (%s)", ruby->no_exits_reason, binary->advice);
	else if (!sites->count)
		snprintf(reason, size, "%s", ruby->no_exits_reason);
	else if (trace->options.exits == EXITS_EXACT)
		*lasting_probes__sites(trace->lasting, binary, PROGRAM_JIT_RETURN) = *sites;
	else if (trace->no_probes_reason)
		snprintf(reason, size, "%s", trace->no_probes_reason);
	status = windows__set_binary(exits->windows, binary,
				     trace->options.exits == EXITS_AUTO && !reason[0]);
	if (status)
		snprintf(reason, size, "the kernel refused the probes (%s)", strerror(-status));
}

static void emit_counting(const struct trace *trace, const struct ruby_process *process,
			  uint64_t at_ns, struct event_exit_counting event)
{
	event.process = process->event;
	event.at_ns = announcer__elapsed(trace->announcer, at_ns);
	listeners__emit(trace->listeners,
			&(struct event){ .kind = EVENT_exit_counting, .exit_counting = event });
}

static void describe(void *state, struct ruby_process *process)
{
	const struct exits *exits = state;
	struct probe_coverage probes =
		lasting_probes__coverage(exits->trace->lasting, process, PROGRAM_JIT_RETURN);
	const char *own_reason =
		process->binary->modified ? BINARY_MODIFIED : exits->reasons[process->binary->id];
	const char *reason = own_reason[0] ? own_reason : probes.refusal;
	const uint64_t *resumed_ns = process__state(process, exits->slot);
	uint64_t at_ns = *resumed_ns ?: process->since_ns;
	bool counting = !reason[0];

	if (counting && process->lacks_first_thread && !probes.is_wide) {
		counting = false;
		reason = FIRST_THREAD_ENDED;
		at_ns = clock__now();
	}
	if (counting && process->ran_uncounted)
		reason = "its JIT was running before its binary had been analysed";
	else if (counting && probes.missed)
		reason = *resumed_ns ? WAS_STOPPED : RAN_BEFORE_PROBES;
	emit_counting(
		exits->trace, process, at_ns,
		(struct event_exit_counting){ .counting = counting,
					      .missed = process->ran_uncounted || probes.missed,
					      .reason = text__of(reason) });
}

static void gap_begins(void *state, struct ruby_process *process, enum probe_gap cause)
{
	const struct exits *exits = state;
	struct probe_coverage probes =
		lasting_probes__coverage(exits->trace->lasting, process, PROGRAM_JIT_RETURN);
	uint64_t *resumed_ns = process__state(process, exits->slot);

	if (cause != GAP_DROPPED || !probes.is_wanted || !process__has_jit_code(process))
		return;
	*resumed_ns = clock__now();
	if (process->event)
		emit_counting(exits->trace, process, probes.dropped_ns,
			      (struct event_exit_counting){ .reason = text__of(WAS_STOPPED) });
}

static void binary_modified(void *state, struct ruby_process *process)
{
	struct exits *exits = state;

	if (process->event && !process->ended)
		emit_counting(exits->trace, process, clock__now(),
			      (struct event_exit_counting){ .reason = text__of(BINARY_MODIFIED) });
}

static void *open_exits(const struct trace *trace)
{
	struct exits *exits = xcalloc(1, sizeof(*exits));

	exits->trace = trace;
	exits->windows = windows__of(trace);
	exits->slot = process_table__reserve(trace->processes, sizeof(uint64_t));
	/* Only side exits are walked. A fork that has left JIT code has done more than spawn. */
	counts__handle(trace->counts, COUNT_EXITS,
		       (struct count_handler){ emit_exits, exits, LOSS_EXITS,
					       .may_lack_stack = true, .rules_out_spawn = true });
	lasting_probes__use(
		trace->lasting, PROGRAM_JIT_RETURN,
		(struct probe_user){ exits, .describe = describe, .gap_begins = gap_begins });
	return exits;
}

const struct feature exits_feature = {
	.configure = configure,
	.describe_options = describe_options,
	.open = open_exits,
	.binary_added = binary_added,
	.describe = describe,
	.binary_modified = binary_modified,
};
