/* rbloupe doctor: what works on this host, and on each of its Rubies. */
#include "cli/command.h"
#include "cli/groups/sampling_options.h"
#include "cli/groups/target_options.h"
#include "doctor/doctor_json.h"
#include "doctor/doctor_text.h"
#include "util/files/output_file.h"

struct doctor_settings {
	struct target_options target;
	bool json;
};

#define AT(field) offsetof(struct doctor_settings, field)

static const struct option_spec options[] = {
	FLAG("json", AT(json), "Print a JSON object"),
	{ 0 },
};

static const struct group_use groups[] = {
	{ &target_group, AT(target) },
	OWN_GROUP("Output", options),
	{ 0 },
};

static int run_doctor(void *given, const struct arguments *arguments, struct error *error)
{
	const struct sampling_options sampling = SAMPLING_DEFAULTS;
	const struct doctor_settings *settings = given;
	__cleanup(cleanup_target) struct target *target = NULL;
	__cleanup(doctor_report__free) struct doctor_report report = { 0 };
	struct target_request request;
	int status = output_file__check("-", error)
			     ?: target_options__request(&settings->target, false, &request, error) ?: target__open(&target, &request, error);

	(void)arguments;
	if (status)
		return status;
	doctor_report__make(&report, target, sampling.rate_hz);
	(settings->json ? doctor_json__write : doctor_text__write)(&report, stdout);
	return report.can_record ? STATUS_DONE : STATUS_FAILED;
}

static const struct example examples[] = {
	{ "sudo rbloupe doctor", "Check the host and every Ruby on it." },
	{ "sudo rbloupe doctor -p 4021 --json", "Check one server and its workers, for a script." },
	{ 0 },
};

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Check what works on this host and its Rubies",
	.usage = "[TARGET] [--json]",
	.description = "Tries the steps that start a recording, and says what works on each Ruby. "
		       "For what does not, it says why and what to do. It puts no probe in any "
		       "Ruby. Without root it says what is missing.\n"
		       "The exit status is 0 if recording works, and 1 if it cannot.",
	.groups = groups,
	.examples = examples,
	.settings_size = sizeof(struct doctor_settings),
	.run = run_doctor,
};
