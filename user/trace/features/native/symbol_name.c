#include "trace/features/native/symbol_name.h"

#define LIBIBERTY_H /* it would declare basename, xcalloc and others again */
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "util/names/rust_name.h"

/* The first bounds libiberty's use of the stack. A back reference can double the text. */
#define MAX_SYMBOL_BYTES 512
#define MAX_NAME_BYTES 1024
#define MAX_REFERENCES_WITH_PACKS 16

struct cxx_demangling {
	struct buffer *to;
	jmp_buf too_long;
};

static void take_text(const char *text, size_t length, void *context)
{
	struct cxx_demangling *demangling = context;

	if (demangling->to->length + length > MAX_NAME_BYTES)
		longjmp(demangling->too_long, 1);
	buffer__append(demangling->to, text, length);
}

/* To expand a pack, libiberty follows every back reference, "S_" or "S0_", and writes nothing. */
static bool may_search_for_long(const char *symbol)
{
	size_t references = 0;

	if (!strstr(symbol, "Dp") && !strstr(symbol, "sp") && !strstr(symbol, "sZ") &&
	    !strstr(symbol, "sP"))
		return false;
	for (const char *at = symbol; (at = strchr(at, 'S')); at++)
		references += at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
	return references > MAX_REFERENCES_WITH_PACKS;
}

static bool demangle_cxx(struct buffer *to, const char *symbol)
{
	struct cxx_demangling demangling = { .to = to };

	if (strncmp(symbol, "_Z", 2) != 0 || strlen(symbol) > MAX_SYMBOL_BYTES ||
	    may_search_for_long(symbol))
		return false;
	if (setjmp(demangling.too_long))
		return false;
	return cplus_demangle_v3_callback(symbol, 0, take_text, &demangling) && to->length;
}

/* Rust's older symbols are valid in C++ too, so Rust comes first. */
void symbol_name__append(struct buffer *to, const char *symbol)
{
	__cleanup(buffer__free) struct buffer rust = { 0 }, cxx = { 0 };

	rust_name__append(&rust, symbol);
	if (strcmp(buffer__string(&rust), symbol) == 0 && demangle_cxx(&cxx, symbol))
		buffer__add(to, cxx.bytes);
	else
		buffer__add(to, buffer__string(&rust));
}
