#include "trace/features/compiles/replay/values.h"

#include <sys/param.h>

#include "ruby/jit/replay_sites.h"
#include "ruby_internals.h"

#define MAX_CLASS_DEPTH 256
#define MAX_FIELDS 1024
#define SMALL_NUMBER 1024
/* A smaller id is compared with an instruction that has one byte for it. */
#define NARROW_SHAPES 128

static const struct replay_layout *layout_of(const struct replay_log *log)
{
	return &log->sites->replay;
}

void values__define(struct replay_log *log, const struct replay_item *item)
{
	bool is_class = item->tag == ITEM_CLASS;
	struct replay_item copy = *item;

	copy.use = 0;
	if (is_class)
		copy.class.flags &= RUBY_T_MASK | log->ruby->vm.layout.singleton_flag;
	replay_log__learn(log, is_class ? FACT_CLASS_ITEM : FACT_SHAPE_ITEM,
			  is_class ? item->class.address : item->shape.index, 0,
			  interner__add(&log->all->definitions, &copy, sizeof(copy)) + 1);
}

static bool find_definition(const struct replay_log *log, enum fact fact, uint64_t key,
			    struct replay_item *item)
{
	uint32_t place = replay_log__fact(log, fact, key, 0);

	if (place)
		memcpy(item, interner__at(&log->all->definitions, place - 1), sizeof(*item));
	return place && !item->unreadable;
}

static json_t *describe_class(const struct replay_log *log, const struct item_class *class,
			      uint32_t base, uint64_t inherited_allocator)
{
	bool is_module = (class->flags & RUBY_T_MASK) == RUBY_T_MODULE;
	bool is_singleton = !is_module && (class->flags & ~RUBY_T_MASK);
	json_t *object;

	if (class->attached_class)
		return json_pack("{ssso}", "is", "metaclass", "of", reference(base));
	object = json_pack("{ss}", "is",
			   is_module	  ? "module"
			   : is_singleton ? "singleton"
					  : "class");
	set_unless_plain(object, "name", replay_log__name(log, class->name));
	if (class->super && !is_module)
		json_object_set_new(object, "super", reference(base));
	set_unless_plain(object, "main", json_boolean(class->is_main));
	set_unless_plain(object, "allocates",
			 json_boolean(class->allocator && class->allocator != inherited_allocator &&
				      !is_module));
	return object;
}

/* A class is the same for as long as its address and its superclass are. */
uint32_t values__class(struct replay_log *log, uint64_t address)
{
	struct replay_item chain[MAX_CLASS_DEPTH];
	uint64_t allocator = 0;
	uint32_t number = 0;
	size_t depth = 0;

	for (; address; depth++) {
		if (depth == MAX_CLASS_DEPTH ||
		    !find_definition(log, FACT_CLASS_ITEM, address, &chain[depth]))
			return 0;
		address = chain[depth].class.attached_class ?: chain[depth].class.super;
	}
	while (depth--) {
		const struct item_class *class = &chain[depth].class;
		uint64_t making =
			(uint64_t)number << 32 | class->flags << 1 | !class->attached_class;

		number = replay_log__fact(log, FACT_CLASS, class->address, making)
				 ?: replay_log__keep(log,
						     describe_class(log, class, number, allocator));
		replay_log__learn(log, FACT_CLASS, class->address, making, number);
		replay_log__learn(log, FACT_CLASS_MET, class->address, 0, number);
		allocator = class->allocator ?: allocator;
	}
	return number;
}

/* Returns whether all of it is known. A field without a name is null. */
static bool add_shape(const struct replay_log *log, json_t *object, uint32_t id)
{
	const struct replay_layout *layout = layout_of(log);
	struct shape_traits traits = replay_sites__shape_traits(layout, id);
	uint64_t index = id & layout->shape_index_mask;
	json_t *fields = json_array();
	struct replay_item item;

	for (size_t depth = 0; index != RUBY_NO_SHAPE && depth < MAX_FIELDS; depth++) {
		if (!find_definition(log, FACT_SHAPE_ITEM, index, &item))
			break;
		if (item.shape.type == RUBY_SHAPE_IVAR)
			json_array_insert_new(fields, 0, replay_log__name(log, item.shape.name));
		else if (item.shape.type && !layout->shape_tree_is_pointer)
			json_array_insert_new(fields, 0, json_string("object_id"));
		if (traits.slot < 0)
			traits.slot = replay_sites__shape_traits(layout, index).slot;
		index = item.shape.parent;
	}
	set_unless_plain(object, "fields", fields);
	set_unless_plain(object, "slot", json_integer(traits.slot > 0 ? traits.slot : 0));
	set_unless_plain(object, "complex", json_boolean(traits.is_complex));
	set_unless_plain(object, "narrow", json_boolean(id < NARROW_SHAPES));
	return index == RUBY_NO_SHAPE;
}

static const char *type_name(uint64_t flags)
{
	static const char *const names[RUBY_T_MASK + 1] = {
		[RUBY_T_OBJECT] = "object", [RUBY_T_CLASS] = "module",	[RUBY_T_MODULE] = "module",
		[RUBY_T_FLOAT] = "float",   [RUBY_T_STRING] = "string", [RUBY_T_REGEXP] = "regexp",
		[RUBY_T_ARRAY] = "array",   [RUBY_T_HASH] = "hash",	[RUBY_T_STRUCT] = "struct",
		[RUBY_T_BIGNUM] = "bignum",
	};

	return names[flags & RUBY_T_MASK] ?: "data";
}

static uint32_t share_object(struct replay_log *log, const struct item_value *value,
			     unsigned int details)
{
	uint64_t type = value->flags & RUBY_T_MASK;
	bool is_module = type == RUBY_T_CLASS || type == RUBY_T_MODULE;
	json_t *object = json_pack("{ssss}", "is", "object", "type", type_name(value->flags));

	if (is_module || value->class)
		json_object_set_new(
			object, is_module ? "module" : "class",
			reference(values__class(log, is_module ? value->word : value->class)));
	if (type != RUBY_T_IMEMO && !add_shape(log, object, value->flags >> RUBY_SHAPE_SHIFT)) {
		json_decref(object);
		return 0;
	}
	set_unless_plain(object, "frozen", json_boolean(value->flags & RUBY_FL_FREEZE));
	if (type == RUBY_T_STRUCT || (type == RUBY_T_ARRAY && (details & KEEP_LENGTH)))
		set_unless_plain(object, "length",
				 json_integer((json_int_t)MIN(value->detail, SMALL_NUMBER)));
	if (details & KEEP_HEAP_FLAG)
		json_object_set_new(object, "heap_flag",
				    json_boolean(value->flags & RUBY_FL_USER4));
	return replay_log__share(log, object);
}

/* A number that is not kept becomes one that machine code needs as many bytes for. */
static json_t *describe_number(uint64_t word, unsigned int details)
{
	int64_t number = (int64_t)word >> 1;

	if ((details & KEEP_NUMBER) ||
	    ((details & KEEP_SMALL_NUMBER) && number >= -SMALL_NUMBER && number <= SMALL_NUMBER))
		return json_integer(number);
	if (!(details & KEEP_SMALL_NUMBER))
		return json_integer(0);
	if ((int64_t)word == (int32_t)word)
		return json_integer(number < 0 ? -1000003 : 1000003);
	if (word == (uint32_t)word)
		return json_integer(2000000003);
	return json_integer(number < 0 ? -1000000000003 : 1000000000003);
}

static json_t *shared_kind(struct replay_log *log, const char *kind)
{
	return reference(replay_log__share(log, json_pack("{ss}", "is", kind)));
}

json_t *values__value(struct replay_log *log, const struct replay_item *item, unsigned int details)
{
	const struct ruby_layout *layout = &log->ruby->vm.layout;
	const struct item_value *value = &item->value;
	bool is_dynamic = (value->flags & RUBY_T_MASK) == RUBY_T_SYMBOL;
	json_t *symbol;

	if (item->unreadable || item->tag != ITEM_VALUE)
		return reference(0);
	if (value->word & RUBY_FIXNUM_FLAG)
		return describe_number(value->word, details);
	if (value->word & RUBY_FLONUM_FLAG)
		return shared_kind(log, "flonum");
	if (value->word == (uint64_t)layout->qnil)
		return json_null();
	if (!value->word || value->word == RUBY_QTRUE)
		return json_boolean(value->word);
	if (value->word == (uint64_t)layout->qundef)
		return shared_kind(log, "undef");
	if (!is_dynamic && (value->word & RUBY_SYMBOL_MASK) != RUBY_SYMBOL_FLAG)
		return reference(value->flags ? share_object(log, value, details) : 0);
	symbol = json_pack("{ss}", "is", "symbol");
	set_unless_plain(symbol, "name",
			 replay_log__name(log, details & KEEP_NAME ? value->detail : 0));
	set_unless_plain(symbol, "dynamic", json_boolean(is_dynamic));
	return reference(replay_log__share(log, symbol));
}

uint64_t values__code_of(const struct item_method *method)
{
	uint32_t type = method->type & RUBY_DEF_TYPE_MASK;

	return type == RUBY_METHOD_ISEQ || type == RUBY_METHOD_BMETHOD ? method->detail : 0;
}

static void add_definition(struct replay_log *log, json_t *object, const struct item_method *method)
{
	static const char *const kinds[RUBY_DEF_TYPE_MASK + 1] = {
		"ruby",	 "c",	      "writer",	       "reader",    "block",   "zsuper",
		"alias", "undefined", "unimplemented", "optimized", "missing", "refined",
	};
	uint32_t type = method->type & RUBY_DEF_TYPE_MASK;
	uint64_t code = values__code_of(method);

	json_object_set_new(object, "kind", json_string(kinds[type] ?: "undefined"));
	set_unless_plain(object, "overloaded", json_boolean(method->type & RUBY_DEF_IS_OVERLOADED));
	if (code) {
		json_object_set_new(object, "code",
				    reference(replay_log__fact(log, FACT_CODE, code, 0)));
	} else if (type == RUBY_METHOD_CFUNC) {
		set_unless_plain(object, "plain_new", json_boolean(method->is_plain_new));
		json_object_set_new(object, "arity", json_integer((int32_t)method->detail));
		json_object_set_new(object, "owner", reference(values__class(log, method->owner)));
		json_object_set_new(object, "name", replay_log__name(log, method->original_name));
	} else if (type == RUBY_METHOD_IVAR || type == RUBY_METHOD_ATTRSET) {
		json_object_set_new(object, "field", replay_log__name(log, method->detail));
	} else if (type == RUBY_METHOD_OPTIMIZED) {
		json_object_set_new(object, "optimization", json_integer((uint32_t)method->detail));
		json_object_set_new(object, "index",
				    json_integer((json_int_t)(method->detail >> 32)));
	}
}

json_t *values__method(struct replay_log *log, const struct replay_item *item)
{
	static const char *const visibilities[] = { "none", "public", "private", "protected" };
	const struct item_method *method = &item->method;
	uint32_t flags = method->flags >> RUBY_METHOD_VISIBILITY_SHIFT, entry;
	json_t *object;

	if (item->unreadable)
		return reference(0);
	if (!method->holder)
		return json_null();
	entry = replay_log__fact(log, FACT_METHOD_ENTRY, method->holder, method->name)
			?: ++log->all->method_entries;
	replay_log__learn(log, FACT_METHOD_ENTRY, method->holder, method->name, entry);
	object = json_pack("{sssIss}", "is", "method", "entry", (json_int_t)entry, "visibility",
			   visibilities[flags % ARRAY_SIZE(visibilities)]);
	set_unless_plain(object, "basic", json_boolean(flags & ARRAY_SIZE(visibilities)));
	set_unless_plain(object, "alias", json_boolean(method->is_alias));
	if (item->use != USE_CALLER)
		add_definition(log, object, method);
	return reference(replay_log__share(log, object));
}
