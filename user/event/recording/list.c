#include "event/recording/list.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "util/text.h"

static void add(struct recording_list *list, const char *path, const char *problem)
{
	struct listed_recording item = { xstrdup(path), problem ? xstrdup(problem) : NULL };

	ARRAY_PUSH(list->items, list->count, list->capacity, item);
}

static void add_unreadable(struct recording_list *list, const char *path, int code)
{
	struct error error;

	error__system(&error, code, "cannot read %s", path);
	add(list, path, error.what);
}

/* A FIFO would wait for ever. A link to nothing is kept, so that reading it fails aloud. */
static bool is_recording(const char *path)
{
	struct stat status;

	return text__is_among_in_any_case(strrchr(path, '.') ?: "", WORDS(".rbl", ".jsonl")) &&
	       (stat(path, &status) != 0 || S_ISREG(status.st_mode));
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void add_folder(struct recording_list *list, const char *path)
{
	__cleanup(cleanup_free) char *root = xstrdup(path);
	FTS *walk = fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
			     by_name);
	const FTSENT *entry;

	if (!walk) {
		add_unreadable(list, path, -errno);
		return;
	}
	while ((errno = 0, entry = fts_read(walk))) {
		if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
		    entry->fts_info == FTS_NS)
			add_unreadable(list, entry->fts_path, -entry->fts_errno);
		else if (is_recording(entry->fts_path))
			add(list, entry->fts_path, NULL);
	}
	if (errno)
		add_unreadable(list, path, -errno);
	fts_close(walk);
}

void recording_list__add(struct recording_list *list, const char *path)
{
	__cleanup(cleanup_free) char *problem = NULL;
	size_t before = list->count;
	struct stat status;

	if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
		add(list, path, NULL);
		return;
	}
	add_folder(list, path);
	if (list->count > before)
		return;
	problem = xasprintf("there is no .rbl or .jsonl file below %s", path);
	add(list, path, problem);
}

int recording_list__add_or_fail(struct recording_list *list, const char *path, struct error *error)
{
	size_t first = list->count;

	recording_list__add(list, path);
	for (size_t i = first; i < list->count; i++)
		if (list->items[i].problem)
			return error__set(error, -ENOENT, "%s", list->items[i].problem);
	return 0;
}

void recording_list__free(struct recording_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].path);
		free(list->items[i].problem);
	}
	free(list->items);
}
