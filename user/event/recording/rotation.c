#include "event/recording/rotation.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "event/binary_codec.h"
#include "event/recording/writer.h"
#include "util/files/invoker.h"
#include "util/files/output_file.h"
#include "util/log.h"

/* No other file is ever removed. The names sort by age. */
#define PREFIX "rbloupe-serve-"
#define D2 "[0-9][0-9]"
#define OWN_NAMES PREFIX D2 D2 D2 D2 "T" D2 D2 D2 "Z-*.rbl"
#define MAX_HOST_BYTES 64
/* More than a file's header, a block's, and what compressing it can add. */
#define FRAMING_BYTES 1024
/* A file takes whole blocks, and the parts of a quiet host are small. */
#define BLOCK_BYTES 4096
/*
 * The tracer waits while the folder is listed, so a folder with many files is listed only every few
 * parts. For the same reason, a full one is pruned further than needed, by 1/SPARE_SHARE.
 */
#define FILES_READ_A_PART 1000
#define SPARE_SHARE 64

struct rotation {
	char *folder, *path;
	uint64_t most_bytes;
	uint64_t older_bytes;	/* in the other files */
	uint64_t written_bytes; /* in this one; unsaved events count uncompressed */
	size_t parts_until_reading;
	struct recording_writer *writer;
	uint64_t unsaved;
	bool failing, made_folder;
};

int rotation__open(struct rotation **opened, const char *folder, uint64_t most_bytes,
		   struct error *error)
{
	bool is_new = access(folder, F_OK) != 0;
	int status = output_file__check_folder(folder, error);

	*opened = NULL;
	/* Room may come back, so each part is tried, and a failure is warned of. */
	if (status && status != -ENOSPC && status != -EDQUOT)
		return status;
	status = invoker__make_folder(AT_FDCWD, folder);
	if (status)
		return error__system(error, status, "cannot make the folder %s", folder);
	*opened = xcalloc(1, sizeof(**opened));
	(*opened)->folder = xstrdup(folder);
	(*opened)->made_folder = is_new;
	(*opened)->most_bytes = most_bytes - most_bytes % BLOCK_BYTES;
	return 0;
}

static int is_own(const struct dirent *entry)
{
	return fnmatch(OWN_NAMES, entry->d_name, 0) == 0;
}

static uint64_t on_disk(uint64_t size)
{
	return roundup(size, BLOCK_BYTES);
}

/* Keeps the newest of the older files that fit in `room`. */
static void prune(struct rotation *rotation, uint64_t room)
{
	__cleanup(cleanup_fd) int folder = open(rotation->folder, O_DIRECTORY | O_CLOEXEC);
	__cleanup(cleanup_free) struct dirent **entries = NULL;
	int count = scandirat(folder, ".", &entries, is_own, versionsort);
	bool is_full = false;

	rotation->older_bytes = 0;
	rotation->parts_until_reading = MAX(count, 0) / FILES_READ_A_PART;
	for (int i = count; i-- > 0;) {
		__cleanup(cleanup_free) struct dirent *entry = entries[i];
		struct stat status;

		if (strcmp(entry->d_name, basename(rotation->path)) == 0 ||
		    fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		is_full |= rotation->older_bytes + on_disk(status.st_size) > room;
		if (!is_full || (unlinkat(folder, entry->d_name, 0) && errno != ENOENT))
			rotation->older_bytes += on_disk(status.st_size);
	}
}

static void give_up(struct rotation *rotation, const struct error *cause)
{
	recording_writer__discard(rotation->writer);
	rotation->writer = NULL;
	rotation->unsaved++;
	if (!rotation->failing)
		log__warning("%s. Tracing goes on, and each later recording is tried anew.",
			     cause->what);
	rotation->failing = true;
}

static char *path_of(const struct rotation *rotation, const struct event_start *start)
{
	time_t seconds = (time_t)(start->unix_ns / NS_PER_S);
	char stamp[32], host[MAX_HOST_BYTES + 1], *path;
	struct tm utc;

	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &utc));
	snprintf(host, sizeof(host), "%.*s", (int)start->host.length, start->host.bytes);
	for (char *at = host; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '.' && *at != '-')
			*at = '_';
	path = xasprintf("%s/" PREFIX "%s-%s.rbl", rotation->folder, stamp, host);
	for (int number = 2; access(path, F_OK) == 0; number++) {
		free(path);
		path = xasprintf("%s/" PREFIX "%s-%s_%d.rbl", rotation->folder, stamp, host,
				 number);
	}
	return path;
}

static void begin_file(struct rotation *rotation, const struct event_start *start)
{
	struct error error;
	struct stat status;

	if (rotation->path && lstat(rotation->path, &status) == 0)
		rotation->older_bytes += on_disk(status.st_size);
	free(rotation->path);
	rotation->path = path_of(rotation, start);
	rotation->written_bytes = FRAMING_BYTES;
	if (rotation->parts_until_reading)
		rotation->parts_until_reading--;
	else
		prune(rotation, rotation->most_bytes - BLOCK_BYTES);
	if (recording_writer__open(&rotation->writer, rotation->path, ENCODING_BINARY,
				   RECORDING_LIVE, &error))
		give_up(rotation, &error);
}

static void save(struct rotation *rotation)
{
	struct error error;
	struct stat status;

	if (recording_writer__flush(rotation->writer, &error))
		give_up(rotation, &error);
	else if (stat(rotation->path, &status) == 0)
		rotation->written_bytes = status.st_size + FRAMING_BYTES;
}

static bool fits(const struct rotation *rotation)
{
	return rotation->older_bytes + rotation->written_bytes <= rotation->most_bytes;
}

static void make_room(struct rotation *rotation, size_t size)
{
	uint64_t spare = rotation->most_bytes / SPARE_SHARE / BLOCK_BYTES * BLOCK_BYTES;
	struct error error;

	if (rotation->written_bytes + size > rotation->most_bytes)
		save(rotation);
	rotation->written_bytes += size;
	if (!rotation->writer || fits(rotation))
		return;
	if (rotation->written_bytes <= rotation->most_bytes)
		prune(rotation, rotation->most_bytes -
					MIN(rotation->written_bytes + spare, rotation->most_bytes));
	if (fits(rotation))
		return;
	error__set(&error, -EFBIG, "%s does not fit in --dir-size, and is cut short",
		   rotation->path);
	give_up(rotation, &error);
}

static void end_file(struct rotation *rotation)
{
	struct error error;
	int status = recording_writer__close(rotation->writer, &error);

	rotation->writer = NULL;
	if (status)
		give_up(rotation, &error);
	else if (rotation->failing)
		log__info("Recordings are saved in %s again.", rotation->folder);
	rotation->failing = status;
}

static void on_event(void *context, const struct event *event)
{
	struct rotation *rotation = context;

	if (event->kind == EVENT_start)
		begin_file(rotation, &event->start);
	/* Its size prefix takes up to three bytes. */
	if (rotation->writer)
		make_room(rotation, binary_event__size(event) + 3);
	if (!rotation->writer)
		return;
	listener__emit(recording_writer__listener(rotation->writer), event);
	if (event->kind == EVENT_cost)
		save(rotation);
	else if (event->kind == EVENT_end)
		end_file(rotation);
}

struct listener rotation__listener(struct rotation *rotation)
{
	static const struct listener_handlers handlers = { .on_event = on_event };

	return (struct listener){ &handlers, rotation };
}

uint64_t rotation__unsaved(const struct rotation *rotation)
{
	return rotation ? rotation->unsaved : 0;
}

void rotation__close(struct rotation *rotation)
{
	if (!rotation)
		return;
	recording_writer__discard(rotation->writer);
	if (rotation->made_folder && !rotation->path)
		rmdir(rotation->folder);
	free(rotation->folder);
	free(rotation->path);
	free(rotation);
}
