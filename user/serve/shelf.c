#include "serve/shelf.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "event/codec.h"
#include "event/recording_writer.h"
#include "util/invoker.h"
#include "util/log.h"
#include "util/output_file.h"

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
 * The tracer waits while the folder is read. So one with many files is read only every few parts,
 * and when it is full, this share of its size is freed beyond what is needed.
 */
#define FILES_READ_A_PART 1000
#define SPARE_SHARE 64

struct shelf {
	char *folder, *path;
	uint64_t most_bytes;
	uint64_t older_bytes;	/* in the other files */
	uint64_t written_bytes; /* in this one, or more: events count at their raw size until saved
				 */
	size_t parts_until_reading;
	struct recording_writer *writer;
	uint64_t unsaved;
	bool failing, made_folder;
};

int shelf__open(struct shelf **opened, const char *folder, uint64_t most_bytes, struct error *error)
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
static void prune(struct shelf *shelf, uint64_t room)
{
	__cleanup(cleanup_fd) int folder = open(shelf->folder, O_DIRECTORY | O_CLOEXEC);
	__cleanup(cleanup_free) struct dirent **entries = NULL;
	int count = scandirat(folder, ".", &entries, is_own, versionsort);
	bool is_full = false;

	shelf->older_bytes = 0;
	shelf->parts_until_reading = MAX(count, 0) / FILES_READ_A_PART;
	for (int i = count; i-- > 0;) {
		__cleanup(cleanup_free) struct dirent *entry = entries[i];
		struct stat status;

		if (strcmp(entry->d_name, basename(shelf->path)) == 0 ||
		    fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		is_full |= shelf->older_bytes + on_disk(status.st_size) > room;
		if (!is_full || (unlinkat(folder, entry->d_name, 0) && errno != ENOENT))
			shelf->older_bytes += on_disk(status.st_size);
	}
}

static void give_up(struct shelf *shelf, const struct error *cause)
{
	recording_writer__discard(shelf->writer);
	shelf->writer = NULL;
	shelf->unsaved++;
	if (!shelf->failing)
		log__warning("%s. Tracing goes on, and each later recording is tried anew.",
			     cause->what);
	shelf->failing = true;
}

static char *path_of(const struct shelf *shelf, const struct event_start *start)
{
	time_t seconds = (time_t)(start->unix_ns / NS_PER_S);
	char stamp[32], host[MAX_HOST_BYTES + 1], *path;
	struct tm utc;

	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &utc));
	snprintf(host, sizeof(host), "%.*s", (int)start->host.length, start->host.bytes);
	for (char *at = host; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '.' && *at != '-')
			*at = '_';
	path = xasprintf("%s/" PREFIX "%s-%s.rbl", shelf->folder, stamp, host);
	for (int number = 2; access(path, F_OK) == 0; number++) {
		free(path);
		path = xasprintf("%s/" PREFIX "%s-%s_%d.rbl", shelf->folder, stamp, host, number);
	}
	return path;
}

static void begin_file(struct shelf *shelf, const struct event_start *start)
{
	struct error error;
	struct stat status;

	if (shelf->path && lstat(shelf->path, &status) == 0)
		shelf->older_bytes += on_disk(status.st_size);
	free(shelf->path);
	shelf->path = path_of(shelf, start);
	shelf->written_bytes = FRAMING_BYTES;
	if (shelf->parts_until_reading)
		shelf->parts_until_reading--;
	else
		prune(shelf, shelf->most_bytes - BLOCK_BYTES);
	if (recording_writer__open(&shelf->writer, shelf->path, ENCODING_BINARY, RECORDING_LIVE,
				   &error))
		give_up(shelf, &error);
}

static void save(struct shelf *shelf)
{
	struct error error;
	struct stat status;

	if (recording_writer__flush(shelf->writer, &error))
		give_up(shelf, &error);
	else if (stat(shelf->path, &status) == 0)
		shelf->written_bytes = status.st_size + FRAMING_BYTES;
}

static bool fits(const struct shelf *shelf)
{
	return shelf->older_bytes + shelf->written_bytes <= shelf->most_bytes;
}

static void make_room(struct shelf *shelf, size_t size)
{
	uint64_t spare = shelf->most_bytes / SPARE_SHARE / BLOCK_BYTES * BLOCK_BYTES;
	struct error error;

	if (shelf->written_bytes + size > shelf->most_bytes)
		save(shelf);
	shelf->written_bytes += size;
	if (!shelf->writer || fits(shelf))
		return;
	if (shelf->written_bytes <= shelf->most_bytes)
		prune(shelf,
		      shelf->most_bytes - MIN(shelf->written_bytes + spare, shelf->most_bytes));
	if (fits(shelf))
		return;
	error__set(&error, -EFBIG, "%s does not fit in --dir-size, and is cut short", shelf->path);
	give_up(shelf, &error);
}

static void end_file(struct shelf *shelf)
{
	struct error error;
	int status = recording_writer__close(shelf->writer, &error);

	shelf->writer = NULL;
	if (status)
		give_up(shelf, &error);
	else if (shelf->failing)
		log__info("Recordings are saved in %s again.", shelf->folder);
	shelf->failing = status;
}

static void on_event(void *context, const struct event *event)
{
	struct shelf *shelf = context;
	struct listeners writer = { 0 };

	if (event->kind == EVENT_start)
		begin_file(shelf, &event->start);
	/* Its size prefix takes up to three bytes. */
	if (shelf->writer)
		make_room(shelf, binary_event__size(event) + 3);
	if (!shelf->writer)
		return;
	listeners__add(&writer, recording_writer__listener(shelf->writer));
	listeners__emit(&writer, event);
	if (event->kind == EVENT_cost)
		save(shelf);
	else if (event->kind == EVENT_end)
		end_file(shelf);
}

struct listener shelf__listener(struct shelf *shelf)
{
	static const struct listener_handlers handlers = { .on_event = on_event };

	return (struct listener){ &handlers, shelf };
}

uint64_t shelf__unsaved(const struct shelf *shelf)
{
	return shelf ? shelf->unsaved : 0;
}

void shelf__close(struct shelf *shelf)
{
	if (!shelf)
		return;
	recording_writer__discard(shelf->writer);
	if (shelf->made_folder && !shelf->path)
		rmdir(shelf->folder);
	free(shelf->folder);
	free(shelf->path);
	free(shelf);
}
