#include "ruby/layout/layout_check.h"

#include "ruby/layout/thread_fields.h"
#include "ruby_constants.h"

/* Wide, because `eval` takes any line. A misread field is a pointer's half, or flags. */
#define MAX_PLAUSIBLE_LINE (1 << 24)

struct stack_tally {
	uint64_t frames, unreadable, implausible;
};

static bool is_plausible(int32_t line)
{
	return line > -MAX_PLAUSIBLE_LINE && line < MAX_PLAUSIBLE_LINE;
}

static void tally_record(const void *record, void *context)
{
	const struct frame_record *frame = record;
	const struct stack_record *stack = record;
	struct stack_tally *tally = context;

	if (frame->type == RECORD_FRAME)
		tally->implausible +=
			!is_plausible(frame->line) || !is_plausible(frame->first_line);
	if (frame->type != RECORD_STACK)
		return;
	for (uint64_t i = 0; i < stack->depth; i++) {
		tally->frames += stack->entries[i] >= MARKER_COUNT;
		tally->unreadable += stack->entries[i] == MARKER_UNREADABLE;
	}
}

static uint64_t global(const struct live_vm *vm, uint64_t address)
{
	return address ? memory__word(&vm->memory, vm->bias + address) : 0;
}

/* This must not lean on the layout. A program that embeds Ruby may hold a global in its place. */
static bool has_booted(const struct ruby_binary *binary, const struct live_vm *vm)
{
	return global(vm, binary->late_classes[0]) || global(vm, binary->late_classes[1]);
}

/* An ending VM marks its main thread, or forgets it, before it frees anything. */
static bool is_ending(const struct live_vm *vm, struct walker *walker)
{
	uint64_t thread = live_vm__main_thread(vm);

	return !thread ||
	       (live_vm__has_thread(vm, thread) && walker__thread_has_ended(walker, thread));
}

static bool ids_have_their_names(const struct ruby_layout *layout, struct walker *walker)
{
	uint64_t first_word = (uint64_t)layout->last_operator_id + 1;

	return walker__id_is(walker, '+', "+") &&
	       walker__id_is(walker, first_word << RUBY_ID_SCOPE_SHIFT, "max");
}

static const char *first_failure(const struct ruby_binary *binary, const struct live_vm *vm,
				 struct walker *walker, const struct stack_tally *tally)
{
	const struct ruby_layout *layout = &vm->vm->layout;
	struct vm_thread thread = { .address = live_vm__main_thread(vm) };
	uint64_t object = global(vm, binary->object_class);

	if (!live_vm__has_thread(vm, thread.address))
		return "its main thread and that thread's context do not point at each other";
	if (!ids_have_their_names(layout, walker))
		return "its built-in methods do not have their names";
	if (object && layout->class_path != LAYOUT_ABSENT &&
	    !walker__class_is(walker, object, "Object"))
		return "its class Object does not have that name";
	walker__walk(walker, &thread);
	walker__send_stack(walker);
	/* One odd frame among sound ones is the program's doing. */
	if (tally->unreadable > tally->frames)
		return "its main thread's stack cannot be read";
	if (2 * tally->implausible > tally->frames)
		return "its main thread's stack has impossible lines";
	return NULL;
}

/* The total rises a moment before its parts. */
static bool gc_counts_add_up(const struct live_vm *vm)
{
	const struct ruby_layout *layout = &vm->vm->layout;
	uint64_t counts = live_vm__objspace(vm) + vm->vm->gc.count, all;

	return memory__read(&vm->memory, counts, &all, sizeof(all)) &&
	       all - memory__word(&vm->memory, counts + layout->gc_minor_count) -
			       memory__word(&vm->memory, counts + layout->gc_major_count) <=
		       1;
}

struct layout_check layout_check__run(const struct ruby_binary *binary, const struct live_vm *vm)
{
	struct layout_check check = { .layout = vm->vm->layout };
	struct stack_tally tally = { 0 };
	__cleanup(cleanup_walker) struct walker *walker =
		walker__new(vm, &(struct walker_output){ .send = tally_record, .context = &tally });

	if (!has_booted(binary, vm) || is_ending(vm, walker))
		return check;
	check.failure = first_failure(binary, vm, walker, &tally);
	if (!check.failure)
		check.left_out = thread_fields__fit(&check.layout, vm, walker);
	check.doubts_gc = vm->vm->unverified && vm->vm->gc.known && !gc_counts_add_up(vm);
	if (vm->vm->context.access == CONTEXT_GLOBAL &&
	    check.layout.thread_pthread == LAYOUT_ABSENT)
		check.failure = "its threads cannot be told apart";
	if (is_ending(vm, walker))
		return check;
	if (check.failure)
		check.verdict = LAYOUT_WRONG;
	else if (tally.frames || binary->layout_is_exact)
		check.verdict = LAYOUT_RIGHT;
	return check;
}
