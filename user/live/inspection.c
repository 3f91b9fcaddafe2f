#include "live/inspection.h"

#include <errno.h>
#include <unistd.h>

#include "host/restrictions.h"
#include "trace/processes/process_scan.h"
#include "util/files/output_file.h"
#include "util/log.h"

struct inspection_run {
	const struct inspection *inspection;
	struct announcer *announcer;
};

static void announce(struct ruby_process *process, void *context)
{
	struct inspection_run *run = context;

	announcer__update(run->announcer, process);
	if (run->inspection->visit)
		run->inspection->visit(run->announcer, process, run->inspection->context);
}

int inspection__print(const struct inspection *inspection, const struct profile *profile,
		      struct error *error)
{
	struct output_file *file;
	int status = output_file__open(&file, "-", 0, error);

	if (status)
		return status;
	inspection->write(profile, inspection->json, output_file__stream(file),
			  inspection->context);
	return output_file__commit(file, error);
}

/* Warns of what could not be read. Fails if that left nothing of a target that was named. */
static int check_scan(const struct target *target, const struct scan_result *scan,
		      struct error *error)
{
	if (!scan->found && target__is_family(target)) {
		if (scan->refused) {
			*error = scan->refusal;
			return -ENOTSUP;
		}
		if (scan->unreadable) {
			error__set(error, -EACCES, "not allowed to read %s",
				   target__describe(target));
			return error__cure(error, "Run it with sudo.");
		}
		error__set(error, -ESRCH, "%s is not a Ruby process, and has none below it",
			   target__describe(target));
		return error__cure(error, "`rbloupe ps` lists the Ruby processes.");
	}
	if (scan->refused)
		log__warning("%s%s. %s", scan->refusal.what,
			     scan->refused > 1 ? ", and likewise others" : "", scan->refusal.cure);
	if (scan->unreadable && geteuid() != 0)
		log__warning("%zu processes could not be read. Run it with sudo to see every Ruby.",
			     scan->unreadable);
	return 0;
}

int inspection__run(const struct inspection *inspection, struct error *error)
{
	__cleanup(cleanup_profile) struct profile *profile = profile__new();
	__cleanup(cleanup_target) struct target *target = NULL;
	struct listeners listeners = { 0 };
	struct inspection_run run = { .inspection = inspection };
	int status = output_file__check("-", error) ?: restrictions__check_proc(error)
			     ?: target__open(&target, &inspection->target, error);
	struct dictionary *dictionary;
	struct scan_result scan;

	if (status)
		return status;
	listeners__add(&listeners, profile__listener(profile));
	dictionary = dictionary__new(&listeners);
	run.announcer = announcer__new(&listeners, dictionary, NULL);
	scan = process_scan__run(target, NULL, &(struct scan_visitor){ announce, NULL, &run });
	free(run.announcer);
	dictionary__free(dictionary);
	return check_scan(target, &scan, error) ?: inspection__print(inspection, profile, error);
}
