#include "compiles/replay/steps.h"

#include "compiles/replay/bytecode.h"
#include "compiles/replay/peeks.h"
#include "compiles/replay/values.h"

#define MAX_JOBS_DONE (2 * MAX_STEP_ITEMS)
#define PAGE_BYTES 4096

struct job_loop {
	struct walk *walk;
	struct step_reader *reader;
};

/* An item keeps to one page. On arm64, one that the JIT has skipped cannot be read. */
__noinline int do_machine_code(struct walk *walk, struct step_reader *reader)
{
	__u64 count, most;

	if (!walk || !reader)
		return 0;
	count = reader->job.b - reader->job.a;
	most = PAGE_BYTES - reader->job.a % PAGE_BYTES;
	most = most < ITEM_CODE_BYTES ? most : ITEM_CODE_BYTES;
	if (count > most) {
		count = most;
		ADD_JOB(JOB_MACHINE_CODE, reader->job.use, reader->job.a + count, reader->job.b,
			reader->job.c);
	}
	reader->item.machine_code.position = reader->job.a;
	reader->item.machine_code.count = count;
	WALK_BOUND(count);
	if (count <= ITEM_CODE_BYTES)
		walk->failed |= bpf_probe_read_user(reader->item.machine_code.bytes, count,
						    (void *)(reader->job.c + reader->job.a));
	return send_item(walk, reader, ITEM_MACHINE_CODE);
}

static __always_inline long do_job(__u32 turn __attribute__((unused)), struct job_loop *loop)
{
	struct step_reader *reader = loop->reader;
	struct walk *walk = loop->walk;

	if (!reader->job_count || walk->unsent)
		return 1;
	reader->job = reader->jobs[--reader->job_count % MAX_JOBS];
	walk->failed = 0;
	switch (reader->job.kind) {
	case JOB_VALUE:
		do_value(walk, reader);
		break;
	case JOB_CLASS:
		do_class(walk, reader);
		break;
	case JOB_SHAPE:
		do_shape(walk, reader);
		break;
	case JOB_METHOD:
		do_method(walk, reader);
		break;
	case JOB_BLOCK:
		do_block(walk, reader);
		break;
	case JOB_CODE:
		do_code(walk, reader);
		break;
	case JOB_INSTRUCTION:
		do_instruction(walk, reader);
		break;
	case JOB_OPERAND:
		do_operand(walk, reader);
		break;
	case JOB_KNOWN_CALLS:
		do_known_calls(walk, reader);
		break;
	case JOB_MACHINE_CODE:
		do_machine_code(walk, reader);
		break;
	default:
		do_list(walk, reader);
	}
	return 0;
}
DEFINE_LOOP(do_job)

static __always_inline struct step_reader *begin(struct walk *walk, __u32 binary)
{
	const struct replay_layout *layout = bpf_map_lookup_elem(&replay_layouts, &binary);
	struct step_reader *reader =
		bpf_map_lookup_elem(&step_readers, &(__u32){ walk->unique % MAX_WALK_SLOTS });

	if (!settings.for_replay || !layout || !layout->shape_tree || !reader)
		return NULL;
	reader->layout = *layout;
	reader->binary = binary;
	reader->job_count = reader->record.count = 0;
	reader->item = (struct replay_item){ 0 };
	reader->record.type = RECORD_REPLAY;
	reader->record.process = walk->process;
	walk->failed = 0;
	return reader;
}

static __always_inline void do_jobs(struct walk *walk, struct step_reader *reader)
{
	struct job_loop loop = { walk, reader };

	RUN_LOOP(MAX_JOBS_DONE, do_job, &loop);
	walk->failed = reader->job_count;
}

/* A loss is counted here, and spoils nothing else that the walk sends. */
static __always_inline int finish(struct walk *walk, struct step_reader *reader, enum item_tag tag)
{
	send_item(walk, reader, tag);
	if (walk->unsent) {
		__sync_fetch_and_add(&replay_era, 1);
		count_loss(LOSS_COMPILES);
	}
	walk->unsent = 0;
	return 0;
}

/* As rb_vm_base_ptr finds the bottom of a frame's stack. */
static __always_inline __u64 stack_depth(struct walk *walk, struct step_reader *reader, __u64 frame,
					 __u64 body)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 below = read_word(walk, frame + layout->frame_size + layout->frame_sp);
	__u64 flags = read_word(walk, read_word(walk, frame + layout->frame_ep));
	bool has_receiver = read_int(walk, body + layout->body_type) == RUBY_ISEQ_METHOD ||
			    (flags & RUBY_FRAME_FLAG_BMETHOD);

	return (read_word(walk, frame + layout->frame_sp) - below) / RUBY_VALUE_SIZE -
	       read_int(walk, body + reader->layout.body_local_count) - RUBY_ENV_DATA_WORDS -
	       has_receiver;
}

__noinline int send_compile_step(struct walk *walk, struct open_compilation *compilation,
				 __u32 binary)
{
	struct step_reader *reader = walk ? begin(walk, binary) : NULL;
	const struct compile_inputs_record *inputs;
	__u64 body;

	if (!reader || !compilation)
		return 0;
	inputs = &compilation->inputs;
	body = read_word(walk, inputs->iseq + walk->vm.layout.iseq_body);
	reader->item.step = (struct item_step){ .kind = STEP_COMPILE,
						.code = code_key(walk, inputs->iseq),
						.position = inputs->position,
						.target = compilation->arguments[1] };
	if (compilation->results.jit == WATCHED_YJIT && inputs->position >= 0)
		add_peeks(walk, reader, walk->cfp);
	if (compilation->results.jit == WATCHED_ZJIT) {
		ADD_JOB(JOB_KNOWN_CALLS, USE_CALLEE, body, 0, -1);
		/* Another escape will discard this code too. */
		set_sent(walk, ITEM_STEP, reader->item.step.code, false);
	}
	if (inputs->trigger == COMPILE_TRIGGER_BRANCH ||
	    inputs->trigger == COMPILE_TRIGGER_ENTRY_STUB)
		ADD_JOB(JOB_MACHINE_CODE, USE_STUB, 0, STUB_BYTES, compilation->arguments[0]);
	ADD_JOB(JOB_CODE, 0, inputs->iseq);
	if (inputs->trigger == COMPILE_TRIGGER_EXCEPTION)
		reader->item.step.depth = stack_depth(walk, reader, walk->cfp, body);
	send_item(walk, reader, ITEM_STEP);
	do_jobs(walk, reader);
	return finish(walk, reader, ITEM_END);
}

/* The number of the watched word at `address`, or WATCHED_WORDS. */
__noinline __u64 watched_word(const struct compile_watch *watch, __u64 address)
{
	for (int i = 0; watch && address && i < WATCHED_RANGES; i++) {
		__u64 word = (address - watch->ranges[i].address) / sizeof(__u64);

		if (word < watch->ranges[i].count)
			return watch->ranges[i].first + word;
	}
	return WATCHED_WORDS;
}

__noinline int send_written_code(struct walk *walk, struct open_compilation *compilation,
				 __u32 binary)
{
	struct step_reader *reader = walk ? begin(walk, binary) : NULL;
	const struct compile_watch *watch;
	struct item_written written = { 0 };
	__u64 start;

	if (!reader || !compilation)
		return 0;
	watch = bpf_map_lookup_elem(&compile_watches, &(__u32){ compilation->watch });
	for (int i = 0; watch && i < 2; i++) {
		__u64 word =
			watched_word(watch, i ? watch->outlined_address : watch->position_address);

		WALK_BOUND(word);
		if (word >= WATCHED_WORDS)
			continue;
		written.before[i] = compilation->before.words[word];
		written.after[i] = compilation->after.words[word];
	}
	/*
	 * Code memory starts on a page. YJIT's branches call from a trampoline at the start of the
	 * outlined code, and any other compilation returns code from near its own start.
	 */
	start = compilation->inputs.trigger == COMPILE_TRIGGER_BRANCH
			? compilation->return_address - YJIT_PAGE_BYTES(settings.page_kib << 10) / 2
			: compilation->results.result - written.before[0];
	start &= -(__u64)PAGE_BYTES;
	written.is_copied = compilation->results.result && written.after[0] &&
			    !(compilation->results.flags & RESULT_IS_STUB_EXIT) &&
			    (__s64)(written.after[0] - written.before[0]) <= MAX_WRITTEN_BYTES &&
			    written.after[1] - written.before[1] <= MAX_WRITTEN_BYTES;
	for (int i = 0; written.is_copied && i < 2; i++)
		if (written.after[i] > written.before[i])
			ADD_JOB(JOB_MACHINE_CODE, USE_INLINE + i, written.before[i],
				written.after[i], start);
	do_jobs(walk, reader);
	reader->item.written = written;
	return finish(walk, reader, ITEM_WRITTEN);
}

/* Fills in the step of a call of one of the JIT's hooks. False if there is nothing to tell. */
__noinline int describe_hook(struct walk *walk, struct step_reader *reader, __u64 first,
			     __u64 second)
{
	const struct ruby_layout *layout;
	struct item_step *step;
	__u64 frame;

	if (!walk || !reader)
		return false;
	layout = &walk->vm.layout;
	step = &reader->item.step;
	if (step->kind == STEP_PROFILE) {
		frame = read_word(walk, second + layout->ec_cfp);
		first = read_word(walk, frame + layout->frame_iseq);
		second = read_word(walk, first + layout->iseq_body) + layout->body_encoded;
		step->position =
			(read_word(walk, frame + layout->frame_pc) - read_word(walk, second)) /
			RUBY_VALUE_SIZE;
		add_peeks(walk, reader, frame);
		ADD_JOB(JOB_CODE, 0, first);
	} else if (step->kind == STEP_CONSTANT_CACHED) {
		step->position = (__u32)second;
		frame = read_word(walk, read_word(walk, first + layout->iseq_body) +
						layout->body_encoded);
		ADD_JOB(JOB_OPERAND, USE_OPERAND, frame + (step->position + 1) * RUBY_VALUE_SIZE,
			'K');
	} else if (step->kind == STEP_CONSTANT_CHANGED) {
		return (step->name = walk_send_id_name(walk, first)) != 0;
	} else if (step->kind == STEP_METHOD_CHANGED) {
		step->class = read_word(walk, first + RUBY_METHOD_DEFINED_CLASS);
		step->name =
			walk_send_id_name(walk, read_word(walk, first + layout->method_def +
									RUBY_CALLED_ID_AFTER_DEF));
		return step->name != 0;
	} else if (step->kind == STEP_SINGLETON) {
		step->class = first;
		ADD_JOB(JOB_CLASS, 0, first);
		return true;
	}
	step->code = code_key(walk, first);
	return step->kind != STEP_ESCAPE || is_news(walk, ITEM_STEP, step->code);
}

__noinline int send_other_step(struct walk *walk, __u32 binary, __u32 kind, __u64 first,
			       __u64 second)
{
	struct step_reader *reader = walk ? begin(walk, binary) : NULL;

	if (!reader)
		return 0;
	reader->item.step.kind = kind;
	if (!describe_hook(walk, reader, first, second))
		return 0;
	send_item(walk, reader, ITEM_STEP);
	do_jobs(walk, reader);
	return finish(walk, reader, ITEM_END);
}
