#include "live/inspection.h"

#include "host/restrictions.h"
#include "trace/processes/process_scan.h"
#include "util/files/output_file.h"

struct listing_run {
	const struct listing *listing;
	struct announcer announcer;
};

static const struct option_spec options[] = {
	{
		.name = "json",
		.help = "Print a JSON array",
		.parse = option__flag,
		.offset = offsetof(struct listing_settings, json),
	},
	{ 0 },
};

const struct option_group listing_output_group = { "Output", options };

static void announce(struct process *process, void *context)
{
	struct listing_run *run = context;

	announcer__update(&run->announcer, process);
	if (run->listing->visit)
		run->listing->visit(&run->announcer, process, run->listing->context);
}

static int print(const struct listing *listing, const struct profile *profile, bool json,
		 struct error *error)
{
	struct output_file *file;
	int status = output_file__open(&file, "-", 0, error);

	if (status)
		return status;
	listing->write(profile, json, output_file__stream(file), listing->context);
	return output_file__commit(file, error);
}

int listing__run(const struct listing *listing, const struct listing_settings *settings,
		 struct error *error)
{
	__cleanup(cleanup_profile) struct profile *profile = profile__new();
	__cleanup(cleanup_target) struct target *target = NULL;
	struct listeners listeners = { 0 };
	struct listing_run run = { listing, { .listeners = &listeners } };
	int status = output_file__check("-", error) ?: restrictions__check_proc(error)
			     ?: target_options__open(&settings->target, 0, &target, error);
	struct census census;

	if (status)
		return status;
	listeners__add(&listeners, profile__listener(profile));
	run.announcer.dictionary = dictionary__new(&listeners, NULL, NULL);
	census = process_scan__run(target, announce, &run);
	dictionary__free(run.announcer.dictionary);
	return target_options__judge(target, &census, error)
		       ?: print(listing, profile, settings->json, error);
}
