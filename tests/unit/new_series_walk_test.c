/* Walks an invented process whose frames, IDs and methods are as on Ruby's development branch. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "records.h"
#include "ruby/layout/layout_table.h"
#include "ruby/vm/walker.h"
#include "ruby_constants.h"

#define BASE 0x10000
#define OBJECT_BYTES 1024ULL
#define STACK_WORDS 64
#define METHOD_SERIAL 600 /* in the second chunk of IDs */

static struct process {
	uint8_t bytes[128 * OBJECT_BYTES];
	uint64_t used, context, frame, environment, definition, entry, native_slot;
	struct ruby_vm vm;
	struct vm_thread thread;
	struct frame_record named;
	struct {
		uint64_t id;
		char text[32];
	} strings[16];
	size_t string_count;
} process;

static const struct ruby_layout *const layout = &process.vm.layout;

static bool read_process(void *context, uint64_t address, void *to, size_t size)
{
	(void)context;
	if (address < BASE || address - BASE + size > sizeof(process.bytes))
		return false;
	memcpy(to, process.bytes + (address - BASE), size);
	return true;
}

static void put(uint64_t address, uint64_t value)
{
	memcpy(process.bytes + (address - BASE), &value, sizeof(value));
}

static uint64_t object(uint64_t first_word)
{
	uint64_t address = BASE + process.used++ * OBJECT_BYTES;

	put(address, first_word);
	return address;
}

static uint64_t holding(uint64_t first_word, int32_t field, uint64_t value)
{
	uint64_t address = object(first_word);

	put(address + field, value);
	return address;
}

static uint64_t string(const char *text)
{
	uint64_t address = holding(RUBY_T_STRING, layout->string_length, strlen(text));

	memcpy(process.bytes + (address - BASE) + layout->string_embedded, text, strlen(text) + 1);
	return address;
}

static uint64_t module(const char *name)
{
	uint64_t address = holding(RUBY_T_MODULE, layout->class_path, string(name));

	put(address + layout->class_permanent_bit / 64 * 8UL,
	    1ULL << layout->class_permanent_bit % 64);
	return address;
}

static uint64_t iseq(const char *label)
{
	uint64_t body = holding(RUBY_ISEQ_METHOD, layout->body_label, string(label));

	put(body + layout->body_path, string("/app.rb"));
	return holding(RUBY_T_IMEMO | RUBY_IMEMO_ISEQ << RUBY_FL_USHIFT, layout->iseq_body, body);
}

static uint64_t id_table(const char *name)
{
	uint64_t word = (uint64_t)METHOD_SERIAL % RUBY_ID_ENTRY_UNIT * RUBY_ID_ENTRY_SIZE;
	uint64_t text = string(name), names = object(0), chunk, directory;

	process.used++;
	put(names + RUBY_DARRAY_DATA + word * RUBY_VALUE_SIZE + layout->id_entry_string, text);
	chunk = holding(RUBY_T_DATA, layout->data_pointer, names);
	directory = holding(0, layout->id_directory_entries, holding(0, RUBY_VALUE_SIZE, chunk));
	put(directory + layout->id_directory_size, 2);
	return holding(RUBY_T_DATA, layout->data_pointer, directory);
}

static void set_layout(struct ruby_layout *to)
{
	*to = *layout_table__find((struct ruby_version){ 4, 0, 5 }, &(bool){ false });
	to->zjit_frame_pc = 0;
	to->zjit_frame_iseq = 8;
	to->def_module = 40;
	to->id_directory_size = 0;
	to->id_directory_entries = 8;
	to->id_entry_string = 8;
	to->data_pointer = 32;
}

/* One frame of Cart#stale, whose jit_return leads to a record that says `current`. */
static int set_up(void **state)
{
	uint64_t stack;

	(void)state;
	memset(&process, 0, sizeof(process));
	set_layout(&process.vm.layout);
	process.vm.id_table = object(id_table("size"));
	process.vm.zjit_entry = object(0);
	stack = object(0);
	process.frame = stack + (uint64_t)STACK_WORDS * RUBY_VALUE_SIZE - 2ULL * layout->frame_size;
	process.environment = stack + 2ULL * RUBY_VALUE_SIZE;
	process.context = holding(stack, layout->ec_cfp, process.frame);
	put(process.context + layout->ec_vm_stack_size, STACK_WORDS);
	process.thread.address = holding(0, layout->thread_ec, process.context);
	process.definition =
		holding(0, layout->def_original_id, METHOD_SERIAL << RUBY_ID_SCOPE_SHIFT);
	process.entry = holding(RUBY_T_IMEMO | RUBY_IMEMO_MENT << RUBY_FL_USHIFT,
				layout->method_def, process.definition);
	put(process.entry + layout->method_owner, module("Cart"));
	put(stack, process.entry);
	put(process.environment, RUBY_FRAME_MAGIC_METHOD | RUBY_ENV_FLAG_LOCAL);
	put(process.frame + layout->frame_ep, process.environment);
	put(process.frame + layout->frame_iseq, iseq("stale"));
	process.native_slot = object(holding(0, layout->zjit_frame_iseq, iseq("current")));
	put(process.frame + layout->frame_jit_return, process.native_slot + RUBY_VALUE_SIZE);
	process.vm.context.access = CONTEXT_TLS_FIXED;
	return 0;
}

static void receive(const void *record, void *context)
{
	const struct string_record *text = record;

	(void)context;
	if (text->type == RECORD_FRAME)
		process.named = *(const struct frame_record *)record;
	if (text->type != RECORD_STRING)
		return;
	assert_in_range(process.string_count, 0, ARRAY_SIZE(process.strings) - 1);
	process.strings[process.string_count].id = text->id;
	snprintf(process.strings[process.string_count++].text, sizeof(process.strings->text),
		 "%.*s", (int)text->length, (const char *)text->bytes);
}

static const char *text_of(uint64_t id)
{
	for (size_t i = 0; i < process.string_count; i++)
		if (process.strings[i].id == id)
			return process.strings[i].text;
	return "";
}

static struct walker *new_walker(void)
{
	process.named = (struct frame_record){ 0 };
	process.string_count = 0;
	return walker__new(
		&(struct live_vm){ .vm = &process.vm, .memory = { .read = read_process } },
		&(struct walker_output){ .send = receive });
}

/* Both in place, as the kernel side walks, and from a copy. */
static void assert_named(const char *owner, const char *name)
{
	for (int from_copy = 0; from_copy <= 1; from_copy++) {
		__cleanup(cleanup_walker) struct walker *walker = new_walker();

		if (from_copy)
			walker__walk(walker, &process.thread);
		else
			walker__try_frame(
				walker,
				&(struct walk_inputs){ .thread_pointer = object(process.context) });
		assert_string_equal(text_of(process.named.owner), owner);
		assert_string_equal(text_of(process.named.name), name);
	}
}

static void a_frame_is_named_from_its_record_only_while_zjit_is_on(void **state)
{
	(void)state;
	assert_named("Cart", "stale");
	put(process.vm.zjit_entry, 1);
	assert_named("Cart", "current");
	put(process.frame + layout->frame_jit_return, 0);
	assert_named("Cart", "stale");
}

static void a_copy_keeps_the_record_when_the_native_stack_moves_on(void **state)
{
	__cleanup(cleanup_walker) struct walker *walker = new_walker();
	struct thread_copy copy;

	(void)state;
	put(process.vm.zjit_entry, 1);
	walker__copy_sleeper(walker, &process.thread, &copy);
	put(process.native_slot, holding(0, layout->zjit_frame_iseq, iseq("later")));
	walker__walk_copy(walker, &copy);
	assert_string_equal(text_of(process.named.name), "current");
}

/* The block's frame is current, and its jit_return still leads to an earlier frame's record. */
static void a_block_that_has_no_record_yet_is_the_one_that_was_yielded_to(void **state)
{
	__cleanup(cleanup_walker) struct walker *walker = new_walker();
	uint64_t frame = process.frame - layout->frame_size;
	uint64_t environment = process.environment + 3ULL * RUBY_VALUE_SIZE;
	uint64_t outer =
		holding(0, 2 * RUBY_VALUE_SIZE, RUBY_FRAME_MAGIC_METHOD | RUBY_ENV_FLAG_LOCAL) +
		2ULL * RUBY_VALUE_SIZE;
	uint64_t block = holding(0, RUBY_BLOCK_CODE, iseq("yielded"));

	(void)state;
	put(process.vm.zjit_entry, 1);
	put(block + RUBY_BLOCK_ENVIRONMENT, outer);
	put(process.environment - RUBY_VALUE_SIZE, block | RUBY_HANDLER_ISEQ);
	put(environment - RUBY_VALUE_SIZE, outer | 1);
	put(environment, RUBY_FRAME_MAGIC_BLOCK);
	put(frame + layout->frame_ep, environment);
	put(frame + layout->frame_jit_return,
	    object(holding(0, layout->zjit_frame_iseq, iseq("earlier"))) + RUBY_VALUE_SIZE);
	put(process.context + layout->ec_cfp, frame);
	walker__walk(walker, &process.thread);
	assert_string_equal(text_of(process.named.name), "yielded");

	/* C code may call any block. */
	put(environment, RUBY_FRAME_MAGIC_BLOCK | RUBY_FRAME_FLAG_FINISH);
	walker__walk(walker, &process.thread);
	assert_string_equal(text_of(process.named.name), "earlier");
}

static void a_c_method_is_named_from_the_directory_of_ids(void **state)
{
	(void)state;
	put(process.vm.zjit_entry, 1);
	put(process.environment, RUBY_FRAME_MAGIC_CFUNC | RUBY_ENV_FLAG_LOCAL);
	put(process.frame + layout->frame_jit_return, RUBY_ZJIT_NO_RECORD);
	assert_named("Cart", "size");
	put(process.definition + layout->def_original_id, (METHOD_SERIAL + RUBY_ID_ENTRY_UNIT)
								  << RUBY_ID_SCOPE_SHIFT);
	assert_named("", "");
}

static void a_method_goes_by_the_module_that_defined_it(void **state)
{
	uint64_t prices = module("Prices");

	(void)state;
	put(process.definition + layout->def_module, prices);
	assert_named("Prices", "stale");
	assert_false(process.named.flags & FRAME_OWNER_IS_SINGLETON);
	put(process.entry + layout->method_owner,
	    holding(RUBY_T_CLASS | layout->singleton_flag, layout->class_attached, prices));
	assert_named("Prices", "stale");
	assert_true(process.named.flags & FRAME_OWNER_IS_SINGLETON);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_frame_is_named_from_its_record_only_while_zjit_is_on,
				       set_up),
		cmocka_unit_test_setup(a_copy_keeps_the_record_when_the_native_stack_moves_on,
				       set_up),
		cmocka_unit_test_setup(
			a_block_that_has_no_record_yet_is_the_one_that_was_yielded_to, set_up),
		cmocka_unit_test_setup(a_c_method_is_named_from_the_directory_of_ids, set_up),
		cmocka_unit_test_setup(a_method_goes_by_the_module_that_defined_it, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
