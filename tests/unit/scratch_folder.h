/* Runs a cmocka test in an empty folder of its own. */
#pragma once

#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/buffer.h"

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, enter_scratch, remove_scratch)

static inline int enter_scratch(void **state)
{
	*state = xstrdup(P_tmpdir "/rbloupe-test-XXXXXX");
	return mkdtemp(*state) ? chdir(*state) : -1;
}

static inline int remove_entry(const char *path, const struct stat *status, int type,
			       struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static inline int remove_scratch(void **state)
{
	int result = nftw(*state, remove_entry, 4, FTW_DEPTH | FTW_PHYS);

	free(*state);
	return result;
}

/* Replaces the buffer's contents with the file's; a missing file reads as empty. */
static inline const char *load_file(const char *path, struct buffer *contents)
{
	__cleanup(cleanup_file) FILE *file = fopen(path, "re");
	char chunk[4096];

	buffer__truncate(contents, 0);
	for (size_t length; file && (length = fread(chunk, 1, sizeof(chunk), file));)
		buffer__append(contents, chunk, length);
	return buffer__string(contents);
}
