#include "util/files/secret_file.h"

#include <ctype.h>
#include <errno.h>

#include "util/text.h"

#define UTF8_MARK "\xef\xbb\xbf"

int secret_file__read(const char *path, size_t most, struct buffer *contents)
{
	__cleanup(cleanup_free) char *bytes = xcalloc(most + 2, 1);
	__cleanup(cleanup_file) FILE *file = fopen(path, "re");
	size_t length = file ? fread(bytes, 1, most + 1, file) : 0;
	const char *start = text__after(bytes, UTF8_MARK) ?: bytes, *end = bytes + length;

	if (!file || ferror(file))
		return -errno;
	if (length > most)
		return -EFBIG;
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (end > start && isspace((unsigned char)end[-1]))
		end--;
	buffer__append(contents, start, end - start);
	return 0;
}
