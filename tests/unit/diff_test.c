/* The parts of `diff`: matching paths, and telling a change from noise. */
#include "analysis/exits/exit_estimate.h"

#include "report/export/diff_json.h"
#include "report/flamegraph/diff_flamegraph.h"
#include "report/text/diff_text.h"
#include "report_support.h"

#define METHODS 200

static void paths_lose_their_releases_and_versions(void **state)
{
	static const char *const cases[][2] = {
		{ "/app/releases/20261201093000/lib/a.rb", "/app/releases/*/lib/a.rb" },
		{ "/app/releases/42/a.rb", "/app/releases/*/a.rb" },
		{ "/srv/shop-2026-12-25/a.rb", "/srv/shop-*/a.rb" },
		{ "/srv/5f3a9c1/a.rb", "/srv/*/a.rb" },
		{ "/ruby/3.4.0/gems/net-http-0.6.0/lib/a.rb", "/ruby/*/gems/net-http-*/lib/a.rb" },
		{ "/gems/nokogiri-1.15.5-x86_64-linux/a.rb", "/gems/nokogiri-*/a.rb" },
		{ "/bundler/gems/rails-0a1b2c3d4e5f/a.rb", "/bundler/gems/rails-*/a.rb" },
		{ "/app/api/v1/oauth2/facade/a-1.2.rb", "/app/api/v1/oauth2/facade/a-1.2.rb" },
		{ "<internal:dir>", "<internal:dir>" },
		{ "-/@//", "-/@//" },
		{ "", "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		__cleanup(cleanup_free) char *stable = matching__stable_path(cases[i][0]);

		assert_string_equal(stable, cases[i][1]);
	}
}

/* Method n has a share of about 1/n. The planted one has `extra` more of the samples. */
static struct profile *sampled(size_t samples, double extra, unsigned short seed[3])
{
	uint64_t counts[METHODS] = { 0 }, web;
	struct profile *profile;

	begin(false);
	web = add_process("web", NULL);
	for (size_t i = 0; i < samples; i++)
		counts[erand48(seed) < extra ? 50
					     : nrand48(seed) % (1 + nrand48(seed) % METHODS)]++;
	for (size_t i = 0; i < METHODS; i++)
		add_samples(web, STACK(ruby(words__number(i).text, 1)), PLACE_JIT, counts[i]);
	finish();
	profile = rig.profile;
	rig.profile = NULL;
	return profile;
}

static size_t changed_methods(size_t before_samples, size_t after_samples, double extra,
			      unsigned short seed[3])
{
	__cleanup(cleanup_profile) struct profile *before = sampled(before_samples, 0, seed);
	__cleanup(cleanup_profile) struct profile *after = sampled(after_samples, extra, seed);
	__cleanup(comparison__free) struct comparison comparison = comparison__of(before, after);

	return comparison.topics[TOPIC_SELF].changed;
}

static void noise_is_no_change_and_a_planted_one_is_found(void **state)
{
	unsigned short seed[3] = { 6 };

	(void)state;
	for (int round = 0; round < 40; round++) {
		assert_int_equal(changed_methods(1000, 1000, 0, seed), 0);
		assert_int_equal(changed_methods(30, 10000, 0, seed), 0);
		assert_int_equal(changed_methods(1000, 1000, 0.08, seed), 1);
	}
}

static struct figure estimate(double seen, double weight)
{
	struct exit_doubt doubt = { .weight = weight - 1, .freedom = 30 };

	return exit_sum__figure(
		(struct exit_sum){ seen, seen * (weight - 1), seen * weight * (weight - 1) },
		&doubt, 4);
}

static void bounds_and_estimates_settle_only_what_they_can(void **state)
{
	struct figure few = figure__count(1000, 4), many = figure__count(1500, 4);

	(void)state;
	assert_int_equal(figure__judge(few, many, 0, 0), CHANGE_UP);
	assert_int_equal(figure__judge(many, few, 0, 0), CHANGE_DOWN);
	assert_int_equal(figure__judge(few, many, 0, 0.5), CHANGE_SAME);
	assert_int_equal(figure__judge(few, figure__at_least(many, "cut"), 0, 0), CHANGE_UP);
	assert_int_equal(figure__judge(figure__at_least(few, "cut"), many, 0, 0), CHANGE_UNDECIDED);
	assert_int_equal(figure__judge(figure__unknown("off"), many, 0, 0), CHANGE_UNDECIDED);
	assert_int_equal(figure__judge(few, estimate(15, 100), 0, 0), CHANGE_SAME);
	assert_int_equal(figure__judge(few, estimate(0, 1000), 0, 0), CHANGE_SAME);
	assert_int_equal(figure__judge(few, estimate(900, 10), 0, 0), CHANGE_UP);
}

static void two_lower_bounds_differ_only_if_their_ranges_are_apart(void **state)
{
	struct figure low = { FIGURE_AT_LEAST, .value = 900, .low = 1000, .high = 5000 };
	struct figure high = { FIGURE_AT_LEAST, .value = 40, .low = 4000, .high = 90000 };

	(void)state;
	assert_int_equal(figure__judge(low, high, 0, 0), CHANGE_UNDECIDED);
	high.low = 6000;
	assert_int_equal(figure__judge(low, high, 0, 0), CHANGE_UP);
	assert_int_equal(figure__judge(high, low, 0, 0), CHANGE_DOWN);
}

static struct profile *random_profile(unsigned short seed[3])
{
	struct profile *profile = sampled(100, 0, seed);
	struct listeners listeners = { 0 };

	listeners__add(&listeners, profile__listener(profile));
	for (size_t i = 0; event_schema__at(i); i++) {
		struct event event = random_event(event_schema__at(i), seed);

		listeners__emit(&listeners, &event);
	}
	return profile;
}

static void any_two_profiles_can_be_compared_in_every_format(void **state)
{
	unsigned short seed[3] = { 7 };

	(void)state;
	for (int round = 0; round < 30; round++) {
		__cleanup(cleanup_profile) struct profile *before = random_profile(seed);
		__cleanup(cleanup_profile) struct profile *after = random_profile(seed);
		__cleanup(comparison__free) struct comparison same = comparison__of(after, after);
		__cleanup(comparison__free) struct comparison pair = comparison__of(before, after);
		FILE *out = open_output();
		json_t *parsed;

		assert_int_equal(comparison__changes(&same), 0);
		diff_json__write(&pair, out);
		fflush(out);
		assert_non_null(parsed = json_loads(rig.output, 0, NULL));
		json_decref(parsed);
		diff_text__write(&pair, out);
		diff_flamegraph__write(&pair, out);
		fclose(out);
		assert_lacks(rig.output, "\x1b");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		REPORT_TEST(paths_lose_their_releases_and_versions),
		REPORT_TEST(noise_is_no_change_and_a_planted_one_is_found),
		REPORT_TEST(bounds_and_estimates_settle_only_what_they_can),
		REPORT_TEST(two_lower_bounds_differ_only_if_their_ranges_are_apart),
		REPORT_TEST(any_two_profiles_can_be_compared_in_every_format),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
