#include "compiles/replay/values.h"

#define MAX_TABLE_PROBES 64
#define MAX_ALIASES 4

static __always_inline __u64 special_class(struct walk *walk, struct step_reader *reader,
					   enum special_class which)
{
	return read_word(walk, walk->bias + reader->layout.special_classes[which]);
}

__noinline __u64 class_of(struct walk *walk, struct step_reader *reader, __u64 value)
{
	if (!walk || !reader)
		return 0;
	if (value & RUBY_FIXNUM_FLAG)
		return special_class(walk, reader, SPECIAL_INTEGER);
	if (value & RUBY_FLONUM_FLAG)
		return special_class(walk, reader, SPECIAL_FLOAT);
	if ((value & RUBY_SYMBOL_MASK) == RUBY_SYMBOL_FLAG)
		return special_class(walk, reader, SPECIAL_SYMBOL);
	if (value == (__u64)walk->vm.layout.qnil)
		return special_class(walk, reader, SPECIAL_NIL);
	if (value == RUBY_QTRUE)
		return special_class(walk, reader, SPECIAL_TRUE);
	if (!value)
		return special_class(walk, reader, SPECIAL_FALSE);
	return value & RUBY_IMMEDIATE_MASK ? 0 : read_word(walk, value + RUBY_BASIC_CLASS);
}

static __always_inline __u64 detail_of(struct walk *walk, __u64 value, __u64 flags)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 type = flags & RUBY_T_MASK;

	if ((value & RUBY_SYMBOL_MASK) == RUBY_SYMBOL_FLAG)
		return walk_send_id_name(walk, value >> RUBY_SYMBOL_SHIFT);
	if (type == RUBY_T_SYMBOL)
		return walk_send_string(walk, read_word(walk, value + RUBY_SYMBOL_STRING));
	if (type == RUBY_T_ARRAY)
		return flags & RUBY_ARRAY_EMBED
			       ? (flags & layout->array_length_mask) >> RUBY_ARRAY_LENGTH_SHIFT
			       : read_word(walk, value + layout->array_length);
	if (type != RUBY_T_STRUCT)
		return 0;
	return (flags & RUBY_STRUCT_LENGTH_MASK) >> RUBY_STRUCT_LENGTH_SHIFT
		       ?: read_word(walk, value + RUBY_STRUCT_LENGTH);
}

__noinline int do_value(struct walk *walk, struct step_reader *reader)
{
	struct item_value *value;

	if (!walk || !reader)
		return 0;
	value = &reader->item.value;
	value->word = reader->job.a;
	value->has_cref = reader->job.b;
	value->flags = object_flags(walk, value->word);
	value->detail = detail_of(walk, value->word, value->flags);
	if (value->flags && (value->flags & RUBY_T_MASK) != RUBY_T_IMEMO) {
		value->class = read_word(walk, value->word + RUBY_BASIC_CLASS);
		ADD_JOB(JOB_CLASS, 0,
			is_class_or_module(value->flags) ? value->word : value->class);
		ADD_JOB(JOB_SHAPE, 0,
			value->flags >> RUBY_SHAPE_SHIFT & reader->layout.shape_index_mask);
	}
	return send_item(walk, reader, ITEM_VALUE);
}

/* The `self` of the main thread's outermost frame. */
static __always_inline __u64 main_object(struct walk *walk)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 ec = peek(peek(peek(walk->bias + walk->vm.vm_pointer) + layout->vm_main_thread) +
			layout->thread_ec);
	__u64 end = peek(ec + layout->ec_vm_stack) +
		    peek(ec + layout->ec_vm_stack_size) * RUBY_VALUE_SIZE;

	return peek(end - layout->frame_size + layout->frame_self);
}

__noinline int do_class(struct walk *walk, struct step_reader *reader)
{
	__u64 address, super, attached;
	struct item_class *class;

	if (!walk || !reader || !(address = reader->job.a))
		return 0;
	/* After a GC, another class may be at the address. */
	if (!reader->job.b && !is_news(walk, ITEM_CLASS, address ^ walk->young_epoch))
		return 0;
	super = read_word(walk, (reader->job.b ?: address) + walk->vm.layout.class_super);
	if ((object_flags(walk, super) & RUBY_T_MASK) == RUBY_T_ICLASS) {
		ADD_JOB(JOB_CLASS, 0, address, super);
		return 0;
	}
	class = &reader->item.class;
	class->address = address;
	class->flags = read_word(walk, address);
	class->super = super;
	attached = read_word(walk, address + walk->vm.layout.class_attached);
	if (!is_singleton_class(walk, class->flags)) {
		class->name = walk_send_class_name(walk, address);
		class->allocator = attached;
	} else if (is_class_or_module(object_flags(walk, attached))) {
		class->attached_class = attached;
	} else {
		class->is_main = attached == main_object(walk);
	}
	ADD_JOB(JOB_CLASS, 0, class->attached_class ?: super);
	return send_item(walk, reader, ITEM_CLASS);
}

__noinline int do_shape(struct walk *walk, struct step_reader *reader)
{
	struct item_shape *shape;
	__u64 address, id;

	if (!walk || !reader || !is_news(walk, ITEM_SHAPE, reader->job.a))
		return 0;
	shape = &reader->item.shape;
	address = read_word(walk, walk->bias + reader->layout.shape_tree);
	if (reader->layout.shape_tree_is_pointer)
		address = read_word(walk, address);
	shape->index = reader->job.a;
	address += shape->index * RUBY_SHAPE_SIZE;
	shape->parent = read_int(walk, address + reader->layout.shape_parent);
	shape->type = read_byte(walk, address + reader->layout.shape_type);
	id = read_word(walk, address + RUBY_SHAPE_NAME);
	if (walk->failed)
		return send_item(walk, reader, ITEM_SHAPE);
	if (shape->parent != RUBY_NO_SHAPE)
		ADD_JOB(JOB_SHAPE, 0, shape->parent);
	/* The VM's own fields have IDs without names. */
	if (shape->type == RUBY_SHAPE_IVAR)
		shape->name = walk_send_id_name(walk, id);
	walk->failed = 0;
	return send_item(walk, reader, ITEM_SHAPE);
}

/* rb_id_table_lookup */
__noinline __u64 find_in_table(struct walk *walk, __u64 table, __u64 id)
{
	struct {
		__u32 serial, has_collided;
		__u64 value;
	} item;
	__u64 items, mask, serial;

	if (!walk || !table)
		return 0;
	serial = id > (__u64)walk->vm.layout.last_operator_id ? id >> RUBY_ID_SCOPE_SHIFT : id;
	mask = read_int(walk, table) - 1ULL;
	items = read_word(walk, table + RUBY_ID_TABLE_ITEMS);
	for (__u64 probe = 0; items && probe < MAX_TABLE_PROBES; probe++) {
		__u64 index = (serial + probe * (probe + 1) / 2) & mask;

		if (bpf_probe_read_user(&item, sizeof(item),
					(void *)(items + index * RUBY_ID_ITEM_SIZE)))
			break;
		if (item.serial == serial)
			return item.value;
		if (!item.has_collided)
			return 0;
	}
	walk->failed |= items;
	return 0;
}

static __always_inline __u64 want_code(struct walk *walk, struct step_reader *reader, __u64 iseq)
{
	ADD_JOB(JOB_CODE, 0, iseq);
	return code_key(walk, iseq);
}

__noinline int describe_definition(struct walk *walk, struct step_reader *reader, __u64 definition)
{
	struct item_method *method;
	__u64 body, type;

	if (!walk || !reader)
		return 0;
	method = &reader->item.method;
	method->type = read_byte(walk, definition);
	type = method->type & RUBY_DEF_TYPE_MASK;
	body = read_word(walk, definition + RUBY_DEF_BODY);
	if (type == RUBY_METHOD_ISEQ) {
		method->detail = want_code(walk, reader, body);
	} else if (type == RUBY_METHOD_BMETHOD) {
		body = read_word(walk, body + RUBY_DATA_POINTER);
		if (!read_int(walk, body + RUBY_BLOCK_TYPE))
			method->detail =
				want_code(walk, reader, read_word(walk, body + RUBY_BLOCK_CODE));
	} else if (type == RUBY_METHOD_CFUNC) {
		method->detail = read_int(walk, definition + RUBY_DEF_ARITY);
		method->is_plain_new = body - walk->bias == reader->layout.plain_new;
		method->original_name = walk_send_id_name(
			walk, read_word(walk, definition + walk->vm.layout.def_original_id));
		ADD_JOB(JOB_CLASS, 0, method->owner);
	} else if (type == RUBY_METHOD_IVAR || type == RUBY_METHOD_ATTRSET) {
		method->detail = walk_send_id_name(walk, body);
	} else if (type == RUBY_METHOD_OPTIMIZED) {
		method->detail = body;
	}
	return 0;
}

static __always_inline void describe_entry(struct walk *walk, struct step_reader *reader,
					   __u64 entry)
{
	struct item_method *method = &reader->item.method;
	__u64 definition = read_word(walk, entry + walk->vm.layout.method_def);

	method->flags = read_int(walk, entry);
	method->holder = read_word(walk, entry + RUBY_METHOD_DEFINED_CLASS) ?: reader->job.c;
	for (int i = 0; i < MAX_ALIASES; i++) {
		if ((read_byte(walk, definition) & RUBY_DEF_TYPE_MASK) != RUBY_METHOD_ALIAS)
			break;
		entry = read_word(walk, definition + RUBY_DEF_BODY);
		definition = read_word(walk, entry + walk->vm.layout.method_def);
		method->is_alias = true;
	}
	method->owner = read_word(walk, entry + walk->vm.layout.method_owner);
	/* Only which method it is matters of a caller. */
	if (reader->job.use != USE_CALLER)
		describe_definition(walk, reader, definition);
}

/* One class of search_method's way up. */
__noinline int do_method(struct walk *walk, struct step_reader *reader)
{
	__u64 entry = 0, class;

	if (!walk || !reader || !reader->job.a)
		return 0;
	class = reader->job.c;
	if (class)
		entry = find_in_table(walk, read_word(walk, class + reader->layout.class_methods),
				      reader->job.b);
	if (class && !entry && !walk->failed) {
		ADD_JOB(JOB_METHOD, reader->job.use, reader->job.a, reader->job.b,
			read_word(walk, class + walk->vm.layout.class_super));
		return 0;
	}
	reader->item.method.class = reader->job.a;
	reader->item.method.name = walk_send_id_name(walk, reader->job.b);
	ADD_JOB(JOB_CLASS, 0, reader->job.a);
	if (entry)
		describe_entry(walk, reader, entry);
	return send_item(walk, reader, ITEM_METHOD);
}

/* One environment of the way to the method's, which has the block. */
__noinline int do_block(struct walk *walk, struct step_reader *reader)
{
	__u64 flags, handler;

	if (!walk || !reader)
		return 0;
	flags = read_word(walk, reader->job.a);
	handler = read_word(walk, reader->job.a - RUBY_VALUE_SIZE);
	if (!walk->failed && !(flags & RUBY_ENV_FLAG_LOCAL)) {
		ADD_JOB(JOB_BLOCK, USE_BLOCK, handler & ~(__u64)RUBY_ENV_TAG_MASK);
		return 0;
	}
	reader->item.value.word = handler;
	if ((handler & RUBY_HANDLER_MASK) == RUBY_HANDLER_ISEQ)
		reader->item.value.detail =
			want_code(walk, reader,
				  read_word(walk, handler - RUBY_HANDLER_ISEQ + RUBY_BLOCK_CODE));
	else
		reader->item.value.flags = object_flags(walk, handler);
	return send_item(walk, reader, ITEM_VALUE);
}
