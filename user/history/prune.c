#include "history/prune.h"

#include "history/archive.h"
#include "history/dashboard.h"
#include "util/log.h"
#include "util/text.h"

struct pruning {
	const struct store *store;
	history_date before;
	bool drop;
	size_t pruned;
};

/* The entries are those of one month. A report is removed only once its archive is written. */
static int prune_month(struct pruning *pruning, const struct series_id *id,
		       const struct series_entry *entries, size_t count, struct error *error)
{
	__cleanup(cleanup_free) char *archive = series_id__archive_path(id, entries->date);
	__cleanup(archive__free) struct archive month = { 0 };
	const struct store *store = pruning->store;
	history_date first = entries->date / 100 * 100;
	bool has_changed = false;
	int status = archive__read(store, archive, first, &month, error);

	for (size_t i = 0; i < count && status == 0; i++) {
		__cleanup(cleanup_free) char *inner = series_id__report_path(id, entries[i].date);
		struct buffer *report = &month.days[entries[i].date - first];

		if (!store__has(store, inner) && !(pruning->drop && report->length))
			continue;
		pruning->pruned++;
		has_changed = true;
		buffer__truncate(report, 0);
		if (!pruning->drop)
			status = store__read(store, inner, MAX_ARCHIVE_BYTES / ARCHIVE_DAYS, report,
					     error);
	}
	if (status == 0 && has_changed)
		status = archive__write(store, archive, first, &month, error);
	for (size_t i = 0; i < count && status == 0; i++) {
		__cleanup(cleanup_free) char *inner = series_id__report_path(id, entries[i].date);

		if (store__has(store, inner))
			status = store__remove(store, inner, error);
	}
	return status;
}

/* The newest entry keeps its report, however old it is. */
static int prune_series(struct pruning *pruning, const struct series_id *id, struct error *error)
{
	__cleanup(series__free) struct series series = { 0 };
	int status = store__load(pruning->store, id, &series, error);
	const struct series_entry *entries = series.entries;
	size_t old = 0;

	while (old + 1 < series.count && entries[old].date < pruning->before)
		old++;
	for (size_t start = 0, end = 0; start < old && status == 0; start = end) {
		while (end < old && entries[end].date / 100 == entries[start].date / 100)
			end++;
		status = prune_month(pruning, id, entries + start, end - start, error);
	}
	return status;
}

int history__prune(const struct store *store, history_date before, bool drop, struct error *error)
{
	__cleanup(series_ids__free) struct series_ids ids = { 0 };
	struct pruning pruning = { store, before, drop, 0 };
	int status = store__list(store, NULL, &ids, error);
	struct error later;

	for (size_t i = 0; i < ids.count && status == 0; i++)
		status = prune_series(&pruning, &ids.items[i], error);
	if (status == 0 || pruning.pruned)
		log__info("%s %s from before %u", drop ? "Dropped" : "Packed",
			  words__count(pruning.pruned, "exit report", "exit reports").text, before);
	if (pruning.pruned && store__has(store, DASHBOARD_FILE)) {
		int linked = history__write_dashboard(store, status ? &later : error);

		status = status ?: linked;
	}
	return status;
}
