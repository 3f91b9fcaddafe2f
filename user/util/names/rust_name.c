#include "util/names/rust_name.h"

#include <ctype.h>
#define LIBIBERTY_H /* it would declare basename, xcalloc and others again */
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

/* The first bounds libiberty's recursion. A back reference can double the text, hence the other. */
#define MAX_SYMBOL_BYTES 512
#define MAX_NAME_BYTES 8192

struct demangling {
	struct buffer *to;
	jmp_buf too_long;
};

/* While it writes an identifier, libiberty may hold memory that a jump would leak. */
static void take_text(const char *text, size_t length, void *context)
{
	struct demangling *demangling = context;

	if (demangling->to->length > MAX_NAME_BYTES && length && strchr("<(,:", text[0]))
		longjmp(demangling->too_long, 1);
	buffer__append(demangling->to, text, length);
}

/*
 * In the v0 mangling, a G after an F or a D counts lifetimes, in base 62. libiberty loops over them
 * even where it writes nothing, so a large count would never end. No real count has two digits.
 */
static bool may_count_many_lifetimes(const char *symbol)
{
	for (const char *at = symbol + 1; (at = strchr(at, 'G')); at++)
		if (strchr("FD", at[-1]) && isalnum((unsigned char)at[1]) &&
		    isalnum((unsigned char)at[2]))
			return true;
	return false;
}

static bool demangle(struct buffer *to, const char *symbol)
{
	struct demangling demangling = { .to = to };

	if (setjmp(demangling.too_long))
		return false;
	return rust_demangle_callback(symbol, 0, take_text, &demangling) && to->length;
}

/* "<Vec<u8>>::push::<T>::{closure#0}" becomes "Vec::push::{closure}", as in the legacy mangling. */
static void append_briefly(struct buffer *to, const char *name)
{
	size_t start = to->length, depth = 0; /* in type arguments */
	char *type_end;

	for (const char *at = name; *at; at++) {
		if (depth)
			depth += (*at == '<') - (*at == '>' && at[-1] != '-');
		else if (*at == '<' && at > name &&
			 (isalnum((unsigned char)at[-1]) || at[-1] == ':'))
			depth = 1;
		else if (*at == '#')
			at += strspn(at + 1, "0123456789");
		else if (strncmp(at, "::<", 3) == 0)
			at++;
		else
			buffer__append(to, at, 1);
	}
	type_end = name[0] == '<' ? strchr(to->bytes + start, '>') : NULL;
	if (type_end && !strstr(to->bytes + start, " as ")) {
		memmove(type_end, type_end + 1, strlen(type_end));
		memmove(to->bytes + start, to->bytes + start + 1, to->length - start - 1);
		buffer__truncate(to, to->length - 2);
	}
}

void rust_name__append(struct buffer *to, const char *symbol)
{
	__cleanup(buffer__free) struct buffer name = { 0 };
	bool is_v0 = strncmp(symbol, "_R", 2) == 0;

	if (strlen(symbol) > MAX_SYMBOL_BYTES || (is_v0 && may_count_many_lifetimes(symbol)) ||
	    !demangle(&name, symbol))
		buffer__add(to, symbol);
	else
		(is_v0 ? append_briefly : buffer__add)(to, name.bytes);
}
