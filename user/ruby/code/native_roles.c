#include "ruby/code/native_roles.h"

#include "ruby/code/code.h"
#include "ruby_constants.h"

#define MAX_FUNCTIONS_DECODED 64
#define MAGIC_TOP_DIGIT 0xf0000000U /* which RUBY_FRAME_MAGIC_MASK leaves out */
#define KEYWORD_FLAGS 0x0000ff00U   /* a C method's frame may have some of these too */
#define C_METHOD_FLAGS (RUBY_FRAME_MAGIC_CFUNC | RUBY_FRAME_FLAG_CFRAME | RUBY_ENV_FLAG_LOCAL)
#define TOP_FLAGS (RUBY_FRAME_MAGIC_TOP | RUBY_FRAME_FLAG_FINISH | RUBY_ENV_FLAG_LOCAL)

struct role_search {
	const struct image *image;
	const struct ruby_vm *vm;
	struct vm_roles *roles;
	size_t count, decoded;
};

static void add_range(struct role_search *search, struct address_range range, enum native_role role)
{
	if (search->count < MAX_ROLE_RANGES && range.end <= UINT32_MAX)
		search->roles->ranges[search->count++] =
			(struct role_range){ range.start, range.end, role };
}

static bool decode(struct role_search *search, struct code *code, uint64_t address)
{
	return search->decoded++ < MAX_FUNCTIONS_DECODED &&
	       code__add_function(code, search->image, address);
}

static bool calls_interpreter(struct role_search *search, uint64_t function)
{
	__cleanup(code__free) struct code code = { 0 };

	decode(search, &code, function);
	for (size_t i = 0; i < code.count; i++)
		if (code.instructions[i].flow == FLOW_CALL &&
		    code.instructions[i].target == search->vm->interpreter.start)
			return true;
	return false;
}

/* Nothing but vm_exec, and the loop that may be split from it, runs vm_exec_core. */
static void add_entries(struct role_search *search)
{
	struct address_range rest = search->image->code;
	uint64_t at;

	while ((at = decoder__find_reference(search->image, rest, search->vm->interpreter.start))) {
		const struct function *function = image__function_at(search->image, at);

		if (function && calls_interpreter(search, at))
			add_range(search, function->range, ROLE_ENTRY);
		rest.start = function ? function->range.end : at + 1;
	}
}

static void add_pointer_calls(struct role_search *search, uint64_t function, enum native_role role)
{
	__cleanup(code__free) struct code code = { 0 };

	decode(search, &code, function);
	for (size_t i = 0; i < code.count; i++) {
		const struct instruction *call = &code.instructions[i];
		uint64_t end = call->address + call->size;

		/* The unwinder asks about a call's last byte, at which no thread ever is. */
		if (call->flow == FLOW_CALL && !call->target && !instruction__address(call))
			add_range(search, (struct address_range){ end - 1, end }, role);
	}
}

/*
 * A function that pushes a frame has that frame's flags in its code. If it calls through a pointer,
 * that is a C method's function, or for rb_vm_call_cfunc the one that starts an extension.
 */
static enum native_role role_by_flags(const struct image *image, struct address_range function)
{
	if (decoder__has_constant(image, function, C_METHOD_FLAGS, MAGIC_TOP_DIGIT | KEYWORD_FLAGS))
		return ROLE_C_CALL;
	return decoder__has_constant(image, function, TOP_FLAGS, MAGIC_TOP_DIGIT) ? ROLE_ENTRY
										  : ROLE_NONE;
}

static void add_calls(struct role_search *search)
{
	const struct ruby_vm *vm = search->vm;
	uint64_t seen = 0;

	for (size_t i = 0; i < search->image->function_count; i++) {
		struct address_range range = search->image->functions[i].range;
		enum native_role role;

		if (range.start < seen || range__has(vm->compiler, range.start) ||
		    range.start == vm->interpreter.start)
			continue;
		seen = range.end;
		role = role_by_flags(search->image, range);
		if (role)
			add_pointer_calls(search, range.start, role);
	}
}

void native_roles__find(struct vm_roles *roles, const struct image *image, const struct ruby_vm *vm)
{
	struct role_search search = { .image = image, .vm = vm, .roles = roles };

	*roles = (struct vm_roles){ 0 };
	if (!vm->interpreter.end)
		return;
	add_range(&search, vm->interpreter, ROLE_BYTECODE);
	add_entries(&search);
	add_calls(&search);
}
