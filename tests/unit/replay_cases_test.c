/* The recordings in tests/replay/ give the results that they gave live, and their reports. */
#include <glob.h>

#include "cli/dispatch.h"
#include "event_support.h"
#include "profile/loader.h"
#include "report/report.h"

#define CASES "tests/replay"
#define RECORDING "recording.rbl"

extern const struct command replay_command;
static const struct command *const commands[] = { &replay_command, NULL };

static char *read_expected(const char *path)
{
	__cleanup(cleanup_file) FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t size = 0;

	assert_non_null(file);
	if (getdelim(&text, &size, '\0', file) >= 0)
		return text;
	free(text);
	return xstrdup("");
}

static void assert_same_text(const char *path, const char *expected, const char *actual)
{
	size_t start = 0, line = 1;

	for (size_t at = 0; expected[at] == actual[at]; at++) {
		if (!expected[at])
			return;
		if (expected[at] == '\n') {
			start = at + 1;
			line++;
		}
	}
	fail_msg("%s:%zu\n  expected: %.*s\n  got:      %.*s\n"
		 "If the change is intended, run `make replay-refresh`.",
		 path, line, (int)strcspn(expected + start, "\n"), expected + start,
		 (int)strcspn(actual + start, "\n"), actual + start);
}

/* The file's name says which format it holds. */
static void assert_report(const struct profile *profile, const char *path)
{
	__cleanup(cleanup_free) char *name = xstrndup(basename(path), strcspn(basename(path), "."));
	__cleanup(cleanup_free) char *expected = read_expected(path);
	__cleanup(cleanup_free) char *actual = NULL;
	const struct report_format *format = report_format__by_name(name);
	struct error error;
	size_t length;
	FILE *out;

	assert_non_null(format);
	out = open_memstream(&actual, &length);
	assert_int_equal(report__write(profile, format, &(struct report_options){ 0 }, out, &error),
			 0);
	fclose(out);
	assert_same_text(path, expected, actual);
}

static void a_case_gives_its_result_and_reports(void **state)
{
	const char *folder = *state;
	__cleanup(cleanup_profile) struct profile *profile = profile__new();
	__cleanup(cleanup_free) char *recording = xasprintf("%s" RECORDING, folder);
	__cleanup(cleanup_free) char *pattern = xasprintf("%s*.txt", folder);
	__cleanup(globfree) glob_t reports = { 0 };
	char *words[] = { "replay", "--compare", "--strict", recording, NULL };
	struct error error;

	assert_int_equal(dispatch__run(commands, words, &error), STATUS_DONE);
	assert_int_equal(profile_loader__load(recording, profile, &error), 0);
	assert_int_equal(glob(pattern, 0, NULL, &reports), 0);
	for (size_t i = 0; i < reports.gl_pathc; i++)
		assert_report(profile, reports.gl_pathv[i]);
}

int main(void)
{
	__cleanup(cleanup_free) struct CMUnitTest *tests = NULL;
	__cleanup(globfree) glob_t folders = { 0 };

	if (glob(CASES "/*/", 0, NULL, &folders)) {
		fputs("There is no " CASES " here. Run this from the top of the checkout.\n",
		      stderr);
		return 1;
	}
	tests = xcalloc(folders.gl_pathc, sizeof(*tests));
	for (size_t i = 0; i < folders.gl_pathc; i++)
		tests[i] = (struct CMUnitTest){ .name = folders.gl_pathv[i],
						.test_func = a_case_gives_its_result_and_reports,
						.initial_state = folders.gl_pathv[i] };
	return _cmocka_run_group_tests("replay cases", tests, folders.gl_pathc, NULL, NULL);
}
