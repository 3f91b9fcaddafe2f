#include "host/symbols.h"

#include <stdlib.h>
#include <string.h>

#define MAX_SYMBOLS (1 << 20)
#define MAX_SYMBOL_NAME 512
#define MAX_NAMES_BYTES (64 << 20)

/* The kernel lists no sizes. A function ends at the next symbol, or after this many bytes. */
#define MAX_KERNEL_FUNCTION_BYTES (64 << 10)

void symbols__add(struct symbols *symbols, uint64_t start, uint64_t size, const char *name)
{
	if (size > UINT32_MAX || symbols->count == MAX_SYMBOLS ||
	    symbols->names.length > MAX_NAMES_BYTES)
		return;
	ARRAY_PUSH(symbols->items, symbols->count, symbols->capacity,
		   (struct symbol){ start, size, symbols->names.length });
	buffer__append(&symbols->names, name, strnlen(name, MAX_SYMBOL_NAME));
	buffer__append(&symbols->names, "", 1);
}

/* Among aliases, "malloc" comes before "__libc_malloc". */
static int by_start(const void *left, const void *right, void *names)
{
	const struct symbol *a = left, *b = right;
	const char *a_name = (const char *)names + a->name, *b_name = (const char *)names + b->name;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (!a->size != !b->size)
		return a->size ? -1 : 1;
	return (int)strspn(a_name, "_") - (int)strspn(b_name, "_")
		       ?: (int)strlen(a_name) - (int)strlen(b_name)
		       ?: strcmp(a_name, b_name);
}

void symbols__sort(struct symbols *symbols)
{
	size_t kept = 0;

	if (symbols->count)
		qsort_r(symbols->items, symbols->count, sizeof(*symbols->items), by_start,
			symbols->names.bytes);
	for (size_t i = 0; i < symbols->count; i++)
		if (!kept || symbols->items[kept - 1].start != symbols->items[i].start)
			symbols->items[kept++] = symbols->items[i];
	symbols->count = kept;
}

void symbols__free(struct symbols *symbols)
{
	free(symbols->items);
	buffer__free(&symbols->names);
	*symbols = (struct symbols){ 0 };
}

const char *symbols__find(const struct symbols *symbols, uint64_t address)
{
	size_t low =
		count_up_to_key(symbols->items, symbols->count, sizeof(*symbols->items), address);

	if (!low || address - symbols->items[low - 1].start >= symbols->items[low - 1].size)
		return NULL;
	return symbols->names.bytes + symbols->items[low - 1].name;
}

/* "ffffffff81000000 T _text", perhaps with a module after a tab. Data gets a size of 0. */
static void add_kernel_line(struct symbols *symbols, char *line)
{
	uint64_t start = strtoull(line, &line, 16);
	char *name;
	bool is_code;

	if (!start || strlen(line) <= strlen(" T "))
		return;
	is_code = strchr("tTwW", line[1]);
	name = line + strlen(" T ");
	name[strcspn(name, "\t\n")] = '\0';
	/* A call that never returns has its return address in the next function's padding. */
	if (strncmp(name, "__pfx_", strlen("__pfx_")) != 0)
		symbols__add(symbols, start, is_code ? MAX_KERNEL_FUNCTION_BYTES : 0,
			     is_code ? name : "");
}

void symbols__read_kernel(struct symbols *symbols, FILE *kallsyms)
{
	__cleanup(cleanup_free) char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, kallsyms) > 0)
		add_kernel_line(symbols, line);
	symbols__sort(symbols);
}
