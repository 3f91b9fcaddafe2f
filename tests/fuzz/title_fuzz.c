/* The input is a process's argument area, and then also the arguments of a script. */
#include <stdlib.h>
#include <string.h>

#include "host/title.h"
#include "util/buffer.h"

#define SCRIPT "ruby\0app.rb"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(cleanup_free) char *arguments = NULL, *of_script = NULL, *title = NULL;
	__cleanup(buffer__free) struct buffer line = { 0 };

	buffer__append(&line, SCRIPT, sizeof(SCRIPT));
	buffer__append(&line, data, size);
	of_script = title__reduce(line.bytes, line.length, &arguments);
	title = title__reduce((const char *)data, size, &arguments);
	if (strcmp(of_script, "ruby app.rb") != 0 || strlen(title) > size || strpbrk(title, "=?"))
		abort();
	return 0;
}
