#include "history/add.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "history/archive.h"
#include "history/metrics.h"
#include "history/revisions.h"
#include "history/series_writer.h"
#include "report/report.h"
#include "util/files/output_file.h"
#include "util/log.h"

static const char *const jits[] = { "yjit", "zjit" };

static struct series_id id_of(const char *name, const char *jit)
{
	struct series_id id = { .jit = jit };

	snprintf(id.name, sizeof(id.name), "%s", name);
	return id;
}

static int check_readable(const struct store *store, const char *name, struct error *error)
{
	int status = store__check_name(name, error);

	for (size_t i = 0; i < ARRAY_SIZE(jits) && status == 0; i++) {
		__cleanup(series__free) struct series series = { 0 };
		struct series_id id = id_of(name, jits[i]);

		status = store__load(store, &id, &series, error);
	}
	return status;
}

static int check_entry(const struct store *store, const struct series_id *id, history_date date,
		       struct error *error)
{
	__cleanup(cleanup_free) char *inner = series_id__path(id);
	__cleanup(cleanup_free) char *report = series_id__report_path(id, date);
	__cleanup(cleanup_free) char *path = xasprintf("%s/%s", store->path, inner);
	__cleanup(series__free) struct series series = { 0 };
	__cleanup(buffer__free) struct buffer text = { 0 };
	json_auto_t *metrics = json_object();
	int status = store__load(store, id, &series, error);

	status = status ?: series__with(&series, date, metrics, path, &text, error);
	status = status ?: store__check_write(store, inner, error);
	return status ?: store__check_write(store, report, error);
}

int history_target__check_store(const struct history_target *target, struct error *error)
{
	__cleanup(store__close) struct store store = { .folder = -1 };
	int status;

	if (access(target->dir, F_OK))
		return output_file__check_folder(target->dir, error);
	status = store__open(&store, target->dir, false, error);
	for (size_t i = 0; i < ARRAY_SIZE(jits) && status == 0; i++) {
		struct series_id id = id_of(target->name, jits[i]);

		status = check_entry(&store, &id, target->date ?: history_date__of(time(NULL)),
				     error);
	}
	return status;
}

/* The reports of a day that has been pruned are in its month's archive. */
static int read_reports(const struct store *store, const struct series_id *id, history_date date,
			struct buffer *reports, struct error *error)
{
	__cleanup(cleanup_free) char *plain = series_id__report_path(id, date);
	__cleanup(cleanup_free) char *packed = series_id__archive_path(id, date);
	__cleanup(archive__free) struct archive month = { 0 };
	int status;

	if (store__has(store, plain))
		return store__read(store, plain, MAX_ARCHIVE_BYTES / ARCHIVE_DAYS, reports, error);
	status = archive__read(store, packed, date / 100 * 100, &month, error);
	buffer__add(reports, buffer__string(&month.days[date % 100]));
	return status;
}

static int write_report(const struct store *store, const struct profile *profile,
			const struct series_id *id, history_date date, const char *revision,
			const char *earlier, struct error *error)
{
	__cleanup(cleanup_free) char *inner = series_id__report_path(id, date);
	__cleanup(buffer__free) struct buffer day = { 0 }, text = { 0 };
	FILE *out = buffer__open(&text);
	int status = report__write(profile, report_format__by_name("exits"),
				   &(struct report_options){ .group_by = LABEL_NONE }, out, error);

	fclose(out);
	if (status)
		return status;
	revisions__join_reports(&day, revision, buffer__string(&text), earlier);
	return store__write(store, inner, day.bytes, day.length, error);
}

static size_t entries_on(const struct revisions *revisions, history_date date)
{
	size_t count = 0;

	for (size_t i = 0; i < revisions->count; i++)
		count += revisions->items[i].date == date;
	return count;
}

/* The report goes first, so that no entry is ever without one. */
static int add_entry(const struct store *store, const struct profile *profile,
		     const struct process_list *processes, const struct series_id *id,
		     history_date date, const char *revision, struct error *error)
{
	__cleanup(cleanup_free) char *inner = series_id__path(id);
	__cleanup(cleanup_free) char *path = xasprintf("%s/%s", store->path, inner);
	__cleanup(series__free) struct series series = { 0 };
	__cleanup(buffer__free) struct buffer text = { 0 }, reports = { 0 };
	json_auto_t *metrics = metrics__of(profile, processes, id->jit, revision);
	int status = store__load(store, id, &series, error);
	__cleanup(revisions__free) struct revisions revisions = revisions__of(&series);
	bool replaces = revisions__join_day(&revisions, date, metrics);

	if (status == 0 && entries_on(&revisions, date) > replaces)
		status = read_reports(store, id, date, &reports, error);
	status = status ?: series__with(&series, date, metrics, path, &text, error);
	status = status
			 ?: write_report(store, profile, id, date, revision,
					 buffer__string(&reports), error);
	status = status ?: store__write(store, inner, text.bytes, text.length, error);
	if (status == 0)
		log__info("%s %u%s%s in %s%s", replaces ? "Replaced" : "Added", date,
			  revision ? " " : "", revision ?: "", path,
			  replaces && !revision ? "; --revision keeps several entries a day" : "");
	return status;
}

int history_target__check_command(const struct history_target *target,
				  const struct profile *profile, struct error *error)
{
	if (!profile->command_status || target->allows_failure)
		return 0;
	error__set(error, -ECANCELED,
		   "the command failed with status %" PRIu64 ", so it is not added to the history",
		   profile->command_status);
	return error__cure(error,
			   "If it did all of its work, add the recording with `rbloupe history add "
			   "--allow-failure`.");
}

int history_target__add(const struct history_target *target, const struct profile *profile,
			struct error *error)
{
	__cleanup(store__close) struct store store = { .folder = -1 };
	int64_t unix_s = profile->unix_ns ? (int64_t)(profile->unix_ns / NS_PER_S) : time(NULL);
	history_date date = target->date ?: history_date__of(unix_s);
	int status = history_target__check_command(target, profile, error) ?: store__open(&store, target->dir, true, error) ?: check_readable(&store, target->name, error);
	bool has_jit = false;

	for (size_t i = 0; i < ARRAY_SIZE(jits) && status == 0; i++) {
		__cleanup(process_list__free) struct process_list running =
			profile__processes(profile);
		struct series_id id = id_of(target->name, jits[i]);
		size_t all = running.count;

		running.count = 0;
		for (size_t j = 0; j < all; j++)
			if (strcmp(running.items[j]->jit, jits[i]) == 0)
				running.items[running.count++] = running.items[j];
		has_jit |= running.count > 0;
		if (running.count)
			status = add_entry(&store, profile, &running, &id, date, target->revision,
					   error);
	}
	if (status || has_jit)
		return status;
	error__set(error, -ENODATA,
		   "no process in the recording had its JIT on, so there is nothing to add");
	return error__cure(error, "Run Ruby with --yjit or --zjit.");
}
