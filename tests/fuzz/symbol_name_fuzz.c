/* Any symbol name can be shown, soon and in a bounded length. */
#include <stdlib.h>

#include "trace/features/native/symbol_name.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(cleanup_free) char *symbol = xstrndup((const char *)data, size);
	__cleanup(buffer__free) struct buffer name = { 0 };

	symbol_name__append(&name, symbol);
	if (name.length > size + 16384)
		abort();
	return 0;
}
