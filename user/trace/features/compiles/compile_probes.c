/* Chooses a binary's probes for --compiles, and says for each process whether they record. */
#include <bpf/bpf.h>

#include "ruby/jit/compile_sites.h"
#include "trace/session.h"
#include "util/log.h"

static void publish(const struct programs *programs, const struct known_binary *binary)
{
	const struct vm_instructions *instructions = &binary->ruby->instructions;
	const struct compile_sites *found = binary->compile_sites;

	for (uint32_t jit = 0; jit < WATCHED_JITS; jit++)
		bpf_map_update_elem(programs->maps.compile_watches,
				    &(uint32_t){ binary->id * WATCHED_JITS + jit },
				    &found->effects[jit].watch, BPF_ANY);
	bpf_map_update_elem(programs->maps.replay_layouts, &(uint32_t){ binary->id },
			    &found->replay, BPF_ANY);
	for (size_t i = 0; found->shapes && i < instructions->count; i++)
		bpf_map_update_elem(
			programs->maps.instruction_shapes,
			&(struct instruction_key){ binary->id, instructions->items[i].handler },
			&found->shapes[i], BPF_NOEXIST);
}

void compile_probes__prepare(struct tracer *tracer, struct known_binary *binary)
{
	struct compile_sites *found;

	if (!tracer->compiles)
		return;
	found = binary->compile_sites =
		compile_sites__find(binary->ruby, binary->contents, tracer->options.for_replay);
	if (found->reason[0])
		return;
	if (found->no_replay_reason[0])
		log__warning("--for-replay keeps nothing of Ruby %s: %s", binary->ruby->version,
			     found->no_replay_reason);
	publish(&tracer->programs, binary);
	binary->standing[PROGRAM_COMPILE].sites = found->sites;
}

void compile_probes__describe(struct tracer *tracer, const struct process *process)
{
	const struct known_binary *binary = process->binary;
	const struct compile_sites *found = binary->compile_sites;
	const char *reason = binary->standing[PROGRAM_COMPILE].refusal;

	if (!found)
		return;
	if (binary->modified)
		reason = "its binary was modified in place";
	else if (found->reason[0])
		reason = found->reason;
	else if (process->lacks_first_thread && !binary->standing[PROGRAM_COMPILE].wide)
		reason = FIRST_THREAD_ENDED;
	listeners__emit(
		tracer->listeners,
		EVENT(compile_recording, .process = process->event,
		      .missed = process->ran_uncounted || process->standing.missed[PROGRAM_COMPILE],
		      .reason = text__of(reason),
		      .yjit_invalidations_reason =
			      text__of(found->invalidations_reason[WATCHED_YJIT]),
		      .zjit_invalidations_reason =
			      text__of(found->invalidations_reason[WATCHED_ZJIT])));
}
