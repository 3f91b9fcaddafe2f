/* What serve reads from people and clients: requests, tokens, addresses and limits. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "cli/groups/sampling_options.h"
#include "scratch_folder.h"
#include "serve/access/access.h"
#include "serve/address.h"
#include "serve/request.h"
#include "trace/limits.h"

static struct error error;
static struct request request;

static int parse(const char *path, const char *query)
{
	return request__parse(&request, path, query, 600, &error);
}

static void a_path_picks_its_format_and_its_span(void **state)
{
	(void)state;
	assert_int_equal(parse("/report.speedscope.json", NULL), 0);
	assert_string_equal(request.format->name, "speedscope");
	assert_int_equal(request.seconds, 600);
	assert_int_equal(parse("/debug/pprof/profile", "gc=1"), 0);
	assert_string_equal(request.format->name, "pprof");
	assert_int_equal(request.options.group_by, LABEL_NONE);
	assert_int_equal(request.seconds, 30);
	assert_int_equal(parse("/report", "format=exits&&container=shop%2Fweb+1&pid=7"), 0);
	assert_string_equal(request.format->name, "exits");
	assert_string_equal(request.container, "shop/web 1");
	assert_int_equal(request.pid, 7);
	assert_int_equal(parse("/report.x/y.json", NULL), -ENOENT);
}

static void a_bad_query_is_refused_by_name(void **state)
{
	static const char *const cases[][2] = {
		{ "seconds=0", "seconds" },
		{ "seconds=-1", "seconds" },
		{ "seconds", "seconds" },
		{ "seconds=18446744073709551617", "seconds" },
		{ "pid=1x", "pid" },
		{ "container=a%00b", "NUL" },
		{ "source=gpu", "cpu, wall" },
		{ "format=png", "flamegraph" },
		{ "second=5", "no parameter" },
		{ "source=wall&format=stats", "cannot go with the stats format" },
	};

	(void)state;
	assert_int_equal(parse("/metrics", "container=web"), -EINVAL);
	assert_int_equal(parse("/metrics", "scraper=1"), 0);
	assert_int_equal(parse("/debug/pprof/profile", "format=json"), -EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse("/report.json", cases[i][0]), -EINVAL);
		assert_non_null(strstr(error.what, cases[i][1]));
	}
}

static void the_empty_fields_of_a_form_filter_nothing(void **state)
{
	(void)state;
	assert_int_equal(parse("/recording.rbl", "seconds=&container=&endpoint=&hide="), 0);
	assert_int_equal(request.seconds, 600);
	assert_string_equal(request.endpoint, "");
	assert_null(request__view(&request).hide);
}

static void filters_of_code_are_taken_where_the_answer_follows_them(void **state)
{
	static const char *const refused[][3] = {
		{ "/metrics", "endpoint=A", "only for profiles" },
		{ "/", "app-only", "only for profiles" },
		{ "/recording.rbl", "focus=a", "focus cannot go with a recording" },
		{ "/recording.rbl", "app-only", "app-only cannot go with a recording" },
		{ "/report.yml", "endpoint=A", "endpoint cannot go with the stats format" },
		{ "/report", "hide=a&format=exits", "hide cannot go with the exits format" },
		{ "/report.txt", "group-by=endpoint", "cannot go with the summary format" },
		{ "/report", "endpoint=A&endpoint=B", "only once" },
		{ "/report", "app-only=maybe", "1 or 0" },
		{ "/debug/pprof/profile", "focus=,", "focus: " },
	};

	(void)state;
	assert_int_equal(parse("/debug/pprof/profile",
			       "endpoint=A%23*&focus=b,c&hide=d&app-only&group-by=endpoint"),
			 0);
	assert_string_equal(request.endpoint, "A#*");
	assert_string_equal(request__view(&request).focus, "b,c");
	assert_string_equal(request__view(&request).hide, "d");
	assert_true(request__view(&request).app_only);
	assert_int_equal(request.options.group_by, LABEL_ENDPOINT);
	assert_int_equal(parse("/report.exits", "endpoint=A&focus=b&app-only=0"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		assert_int_equal(parse(refused[i][0], refused[i][1]), -EINVAL);
		assert_non_null(strstr(error.what, refused[i][2]));
	}
}

static void any_query_that_is_taken_is_within_bounds(void **state)
{
	static const char *const pieces[] = { "seconds=", "pid=", "container=", "&",  "=",
					      "%",	  "%41",  "0",		"60", "601" };
	unsigned short seed[3] = { 8, 8, 8 };
	int taken = 0;

	(void)state;
	for (int turn = 0; turn < 20000; turn++) {
		__cleanup(buffer__free) struct buffer query = { 0 };

		for (long left = 2 + nrand48(seed) % 5; left; left--)
			buffer__add(&query, pieces[nrand48(seed) % ARRAY_SIZE(pieces)]);
		if (parse("/recording.rbl", query.bytes))
			continue;
		taken++;
		assert_in_range(request.seconds, 1, 600);
		assert_in_range(request.pid, 0, 1 << 22);
	}
	assert_in_range(taken, 500, 10000);
}

static int read_token(struct access *access, const char *text)
{
	FILE *file = fopen("token", "we");

	fputs(text, file);
	fclose(file);
	*access = (struct access){ 0 };
	return access__read_token(access, "token", &error);
}

static void a_token_reads_the_same_however_it_was_saved(void **state)
{
	static const char *const same[] = { "s3:cr", "s3:cr\n", "\xef\xbb\xbfs3:cr\r\n",
					    "\n s3:cr \n\n" };
	static const char *const refused[] = { "", "\n", "a b", "a\nb\n", "\xff\xfes" };
	struct access access;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_int_equal(read_token(&access, refused[i]), -EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
		assert_int_equal(read_token(&access, same[i]), 0);
		assert_string_equal(access.token, "s3:cr");
	}
}

static int check(const struct access *access, const char *authorization, const char *host)
{
	struct credentials given = { .authorization = authorization, .host = host };

	return access__check_private(access, &given, &error);
}

static void only_the_whole_token_admits(void **state)
{
	static const char *const wrong[] = {
		"",	     "Bearer",	      "Bearer ",	"s3:cr",
		"Bearer s3", "Bearer s3:crx", "Basic czM6Y3I=", "Basic "
	};
	struct access access = { .token = "s3:cr" };

	(void)state;
	assert_int_equal(check(&access, "bearer  s3:cr", "shop.example"), 0);
	assert_int_equal(check(&access, "Basic bWU6czM6Y3I=", NULL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_equal(check(&access, wrong[i], NULL), -EACCES);
	assert_int_equal(check(&(struct access){ 0 }, "Bearer ", NULL), -EPERM);
}

static void an_address_is_loopback_unless_it_says_otherwise(void **state)
{
	static const char *const cases[][2] = {
		{ "9436", "127.0.0.1:9436" }, { "localhost:1", "127.0.0.1:1" },
		{ "[::1]:80", "[::1]:80" },   { ":9436", "0.0.0.0:9436" },
		{ "[::]:80", "[::]:80" },
	};
	static const char *const refused[] = {
		":", "::1", "127.0.0.1", "1.2.3:80", ":65536", "[]:1"
	};
	union socket_address address;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		__cleanup(cleanup_free) char *text = NULL;

		assert_int_equal(address__parse(&address, cases[i][0], &error), 0);
		text = address__text(&address);
		assert_string_equal(text, cases[i][1]);
		assert_int_equal(address__is_loopback(&address), i < 3);
	}
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_int_equal(address__parse(&address, refused[i], &error), -EINVAL);
}

static int parse_limits(struct limits *limits, char *text)
{
	static const struct group_use groups[] = { { &sampling_group, 0 }, { 0 } };
	struct sampling_options sampling = SAMPLING_DEFAULTS;
	struct arguments arguments;
	int result = options__parse(groups, COMMAND_NEVER, (char *[]){ "--limit", text, NULL },
				    &sampling, &arguments, &error);

	*limits = sampling.limits;
	return result;
}

static void limits_take_sizes_as_people_write_them(void **state)
{
	static char *const refused[] = { "memory",     "memory=",   "memory=1K",    "memory=1X",
					 "stacks=1.5", "stacks=-1", "binaries=256", "stacks=1," };
	struct limits limits;

	(void)state;
	assert_int_equal(parse_limits(&limits, "memory=1.5GiB,ring=64kb,stacks=7"), 0);
	assert_int_equal(limits.memory, 3 * GIB / 2);
	assert_int_equal(limits.ring, 64 * KIB);
	assert_int_equal(limits.stacks, 7);
	assert_int_equal(limits.processes, MAX_PROCESSES);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_int_equal(parse_limits(&limits, refused[i]), ERROR_USAGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_picks_its_format_and_its_span),
		cmocka_unit_test(a_bad_query_is_refused_by_name),
		cmocka_unit_test(the_empty_fields_of_a_form_filter_nothing),
		cmocka_unit_test(filters_of_code_are_taken_where_the_answer_follows_them),
		cmocka_unit_test(any_query_that_is_taken_is_within_bounds),
		SCRATCH_TEST(a_token_reads_the_same_however_it_was_saved),
		cmocka_unit_test(only_the_whole_token_admits),
		cmocka_unit_test(an_address_is_loopback_unless_it_says_otherwise),
		cmocka_unit_test(limits_take_sizes_as_people_write_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
