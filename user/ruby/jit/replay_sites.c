#include "ruby/jit/replay_sites.h"

#include <errno.h>
#include <string.h>

#include "ruby/code/call_sites.h"
#include "ruby/code/globals.h"

/* In 3.4 these are whole ids: OBJ_TOO_COMPLEX_SHAPE_ID, FIRST_T_OBJECT_SHAPE_ID and HEAP_COUNT. */
#define COMPLEX_SHAPE 2
#define FIRST_SLOT_SHAPE 3
#define SLOT_SIZES 5
/* In 4.0 they are bits of any id: SHAPE_ID_HEAP_INDEX_MASK and SHAPE_ID_FL_TOO_COMPLEX. */
#define SLOT_SHIFT 22
#define SLOT_MASK 7
#define COMPLEX_BIT (1U << 27)
/* In both, these lie near fields of the layout record: in rb_classext_t, and in an iseq's body. */
#define ORIGIN_BEFORE_ATTACHED 16
#define LOCAL_COUNT_BEFORE_ATTRS 28 /* local_table_size */
#define STACK_MAX_BEFORE_ATTRS 4

/* What cannot be had from the layout record. */
static const struct {
	const char *series;
	struct replay_layout layout;
} known[] = {
	{ "3.4.",
	  { .shape_tree_is_pointer = true,
	    .shape_index_mask = UINT32_MAX,
	    .shape_parent = 28,
	    .shape_type = 24,
	    .class_methods = 24,
	    .constant_cref = 32,
	    .id_respond_to_missing = 157,
	    .id_method_missing = 2897,
	    .id_to_ary = 3249,
	    .id_initialize = 3169 } },
	{ "4.0.",
	  { .shape_index_mask = (1 << 19) - 1,
	    .shape_parent = 24,
	    .shape_type = 32,
	    .class_methods = 48,
	    .constant_cref = 16,
	    .id_respond_to_missing = 158,
	    .id_method_missing = 2913,
	    .id_to_ary = 3265,
	    .id_initialize = 3185 } },
};

static const char *const class_variables[SPECIAL_CLASSES] = {
	[SPECIAL_INTEGER] = "rb_cInteger", [SPECIAL_FLOAT] = "rb_cFloat",
	[SPECIAL_SYMBOL] = "rb_cSymbol",   [SPECIAL_NIL] = "rb_cNilClass",
	[SPECIAL_TRUE] = "rb_cTrueClass",  [SPECIAL_FALSE] = "rb_cFalseClass",
};

static const char *const hooks[STEP_KINDS] = {
	[STEP_PROFILE] = "rb_zjit_profile_insn",
	[STEP_CONSTANT_CACHED] = "rb_yjit_constant_ic_update",
	[STEP_CONSTANT_CHANGED] = "rb_yjit_constant_state_changed",
	[STEP_METHOD_CHANGED] = "rb_yjit_cme_invalidate",
	[STEP_ESCAPE] = "rb_yjit_invalidate_ep_is_bp",
	[STEP_SINGLETON] = "rb_yjit_invalidate_no_singleton_class",
};

static const struct {
	const char *name;
	enum peek peek;
} peeks[] = {
	{ "getinstancevariable", PEEK_SELF },
	{ "setinstancevariable", PEEK_SELF },
	{ "definedivar", PEEK_SELF },
	{ "opt_case_dispatch", PEEK_TOP },
	{ "splatkw", PEEK_TWO },
	{ "expandarray", PEEK_EXPANDED },
	{ "invokesuper", PEEK_SUPER },
	{ "invokesuperforward", PEEK_SUPER },
	{ "invokeblock", PEEK_YIELD },
	{ "getblockparamproxy", PEEK_BLOCK },
	/* YJIT compiles a literal together with a shift by it, and looks at what is shifted. */
	{ "putobject", PEEK_SHIFTED },
	{ "putobject_INT2FIX_0_", PEEK_SHIFTED },
	{ "putobject_INT2FIX_1_", PEEK_SHIFTED },
};

enum peek replay_sites__peek(const char *instruction, const struct instruction_shape *shape)
{
	const char *name = vm_instructions__plain_name(instruction);

	for (size_t i = 0; i < ARRAY_SIZE(peeks); i++)
		if (strcmp(name, peeks[i].name) == 0)
			return peeks[i].peek;
	return shape->types[0] == 'C' ? PEEK_CALL : PEEK_NOTHING;
}

int replay_sites__find_layout(struct replay_layout *layout, const struct ruby_binary *binary,
			      const struct image *image, struct error *error)
{
	size_t row = 0;

	while (row < ARRAY_SIZE(known) &&
	       strncmp(binary->version, known[row].series, strlen(known[row].series)) != 0)
		row++;
	if (row == ARRAY_SIZE(known))
		return error__set(error, -ENOTSUP, "it needs Ruby 3.4 or 4.0");
	*layout = known[row].layout;
	layout->class_origin = binary->vm.layout.class_attached - ORIGIN_BEFORE_ATTACHED;
	layout->body_local_count = binary->vm.layout.body_builtin_attrs - LOCAL_COUNT_BEFORE_ATTRS;
	layout->body_stack_max = binary->vm.layout.body_builtin_attrs - STACK_MAX_BEFORE_ATTRS;
	for (size_t i = 0; i < SPECIAL_CLASSES; i++)
		if (!(layout->special_classes[i] =
			      elf_file__symbol(image->file, class_variables[i])))
			return error__set(error, -ENOEXEC, "it has no %s", class_variables[i]);
	layout->plain_new = elf_file__symbol(image->file, "rb_class_new_instance_pass_kw");
	if (layout->shape_tree_is_pointer)
		layout->shape_tree = globals__first(
			image, elf_file__symbol(image->file, "rb_shape_get_shape_by_id"));
	else
		layout->shape_tree = elf_file__symbol(image->file, "rb_shape_tree");
	return layout->shape_tree ? 0 : error__set(error, -ENOEXEC, "its shapes cannot be found");
}

int replay_sites__add_hooks(struct probe_sites *sites, const struct image *image,
			    struct error *error)
{
	for (int kind = STEP_PROFILE; kind < STEP_KINDS; kind++) {
		uint64_t hook = elf_file__symbol(image->file, hooks[kind]);

		if (!hook && kind == STEP_PROFILE)
			continue;
		if (!hook || probe_sites__has(sites, hook))
			return error__set(error, -ENOEXEC, "%s cannot be probed", hooks[kind]);
		if (call_sites__add_entry(image, hook, PROBE_REPLAY_STEP, kind, sites, error))
			return -ENOEXEC;
	}
	return 0;
}

struct shape_traits replay_sites__shape_traits(const struct replay_layout *layout, uint32_t id)
{
	if (layout->shape_index_mask != UINT32_MAX)
		return (struct shape_traits){ id & COMPLEX_BIT,
					      (int)(id >> SLOT_SHIFT & SLOT_MASK) - 1 };
	return (struct shape_traits){ id == COMPLEX_SHAPE, id - FIRST_SLOT_SHAPE < SLOT_SIZES
								   ? (int)id - FIRST_SLOT_SHAPE
								   : -1 };
}
