/*
 * The VM tells a JIT of each change through one entry point for each kind, and mostly nothing
 * depends on what has changed. So the probes go on the calls, further in, that patch code.
 */
#include "ruby/jit/invalidation_sites.h"

#include <errno.h>
#include <string.h>

#include "ruby/code/call_sites.h"

struct invalidator {
	enum probe_role role;
	const char *message; /* only the functions that patch one block or patch point name it */
	const char *entry_points[INVALIDATION_KIND_COUNT];
	const char *newer_names[INVALIDATION_KIND_COUNT];
};

static const struct invalidator yjit = {
	PROBE_YJIT_INVALIDATION,
	"invalidation needs the entry_exit field",
	{
		[INVALIDATION_METHOD] = "rb_yjit_cme_invalidate",
		[INVALIDATION_CONSTANT] = "rb_yjit_constant_state_changed",
		[INVALIDATION_CONSTANT_CACHE] = "rb_yjit_constant_ic_update",
		[INVALIDATION_BASIC_OPERATOR] = "rb_yjit_bop_redefined",
		[INVALIDATION_SINGLETON_CLASS] = "rb_yjit_invalidate_no_singleton_class",
		[INVALIDATION_RACTOR] = "rb_yjit_before_ractor_spawn",
		[INVALIDATION_ENVIRONMENT] = "rb_yjit_invalidate_ep_is_bp",
		[INVALIDATION_TRACEPOINT] = "rb_yjit_tracing_invalidate_all",
	},
	{ [INVALIDATION_RACTOR] = "rb_yjit_invalidate_single_ractor" },
};

static const struct invalidator zjit = {
	PROBE_ZJIT_INVALIDATION,
	"can write existing code",
	{
		[INVALIDATION_METHOD] = "rb_zjit_cme_invalidate",
		[INVALIDATION_CONSTANT] = "rb_zjit_constant_state_changed",
		[INVALIDATION_BASIC_OPERATOR] = "rb_zjit_bop_redefined",
		[INVALIDATION_SINGLETON_CLASS] = "rb_zjit_invalidate_no_singleton_class",
		[INVALIDATION_RACTOR] = "rb_zjit_before_ractor_spawn",
		[INVALIDATION_ENVIRONMENT] = "rb_zjit_invalidate_no_ep_escape",
		[INVALIDATION_TRACEPOINT] = "rb_zjit_tracing_invalidate_all",
	},
	{ [INVALIDATION_RACTOR] = "rb_zjit_invalidate_single_ractor" },
};

static uint64_t entry_point(const struct invalidator *jit, const struct image *image, int kind)
{
	const char *newer = jit->newer_names[kind];

	return elf_file__symbol(image->file, jit->entry_points[kind])
		       ?: newer ? elf_file__symbol(image->file, newer)
				: 0;
}

/* Ruby 3.3 lacks some kinds. If a kind were missed, its calls would be left unexplained. */
static int add_sites(const struct invalidator *jit, const struct image *image,
		     struct address_range range, struct probe_sites *sites, struct error *error)
{
	struct call_search search = { .range = range, .role = jit->role };
	uint64_t tracing =
		elf_file__symbol(image->file, jit->entry_points[INVALIDATION_TRACEPOINT]);

	search.named = image__find_text(image, jit->message);
	for (int kind = 0; kind < INVALIDATION_KIND_COUNT; kind++)
		if (jit->entry_points[kind] && kind != INVALIDATION_TRACEPOINT)
			search.entry_points[kind] = entry_point(jit, image, kind);
	if (!search.named || !tracing || !search.entry_points[INVALIDATION_METHOD])
		return error__set(error, -ENOEXEC, "the JIT's entry points cannot be found");
	/* This one always discards all code. */
	return call_sites__add_entry(image, tracing, jit->role, INVALIDATION_TRACEPOINT, sites,
				     error)
		       ?: call_sites__add_calls(image, &search, sites, error);
}

static void find_for(const struct invalidator *jit, const struct image *image,
		     const struct ruby_vm *vm, struct probe_sites *sites, char reason[static 256])
{
	size_t count = sites->count;
	struct error error;

	if (add_sites(jit, image, vm->compiler, sites, &error) == 0)
		return;
	sites->count = count;
	snprintf(reason, 256, NO_SAFE_PLACE "%.200s", error.what);
}

void invalidation_sites__find(struct invalidation_sites *found, const struct image *image,
			      const struct ruby_vm *vm)
{
	/* The flag is a variable from 3.3, the release from which these entry points are known. */
	if (vm->yjit_enabled &&
	    elf_file__symbol(image->file, "rb_yjit_enabled_p") == vm->yjit_enabled)
		find_for(&yjit, image, vm, &found->sites, found->yjit_reason);
	else
		strcpy(found->yjit_reason, "invalidations need the YJIT of Ruby 3.3 or later");
	if (vm->zjit_entry)
		find_for(&zjit, image, vm, &found->sites, found->zjit_reason);
	else
		strcpy(found->zjit_reason, "this Ruby was built without ZJIT");
}
