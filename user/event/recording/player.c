#include "event/recording/player.h"

#include <errno.h>
#include <unistd.h>

#include "event/recording/merge/merge.h"
#include "event/recording/reader.h"

/* A pipe is copied, so that it can be read again. */
static int open_seekable(const char *path, FILE **stream, struct error *error)
{
	__cleanup(cleanup_file) FILE *source =
		strcmp(path, "-") == 0 ? fdopen(dup(STDIN_FILENO), "r") : fopen(path, "re");
	char bytes[1 << 16];
	size_t length;

	if (!source)
		return error__system(error, -errno, "cannot read %s", recording__name(path));
	if (ftell(source) == 0) {
		*stream = source;
		source = NULL;
		return 0;
	}
	*stream = tmpfile();
	while (*stream && (length = fread(bytes, 1, sizeof(bytes), source)) &&
	       fwrite(bytes, 1, length, *stream) == length)
		continue;
	if (!*stream || ferror(source) || ferror(*stream) || fseek(*stream, 0, SEEK_SET))
		return error__system(error, -errno, "cannot copy %s to a temporary file",
				     recording__name(path));
	return 0;
}

void player__free(struct player *player)
{
	cleanup_file(&player->stream);
	merge_inputs__free(&player->merged);
}

int player__open(struct player *player, const struct recording_list *list, const char *host,
		 struct error *error)
{
	player->path = list->items[0].path;
	return list->count > 1 ? merge_inputs__read(&player->merged, list, host, error)
			       : open_seekable(player->path, &player->stream, error);
}

int player__play(struct player *player, const struct listeners *listeners, struct error *error)
{
	if (!player->stream)
		return merge__play(player->merged.items, player->merged.count, listeners, error);
	rewind(player->stream);
	return recording__read_stream(player->stream, recording__name(player->path), listeners,
				      &player->status, error);
}
