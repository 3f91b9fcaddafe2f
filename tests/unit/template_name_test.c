/* Compiled templates are named by their file. */
#include "profile/canonical.h"
#include "profile/intake/template_name.h"

#include "report_support.h"

#define VIEW "/app/releases/7/app/views/carts/show.html.erb"
#define METHOD "_app_views_carts_show_html_erb__"

static void only_generated_names_give_way_to_the_file(void **state)
{
	static const char *const cases[][3] = {
		{ METHOD "2710446329418711_8240", VIEW, "carts/show.html.erb" },
		{ METHOD "_2710446329418711_8240", VIEW, "carts/show.html.erb" },
		{ "block (2 levels) in " METHOD "2710446329418711_16", VIEW,
		  "block (2 levels) in carts/show.html.erb" },
		{ "ActionView::CompiledTemplates#" METHOD "2710446329418711_70", VIEW,
		  "carts/show.html.erb" },
		{ "_a_json_jbuilder__2710446329_8", "/views/e/app/views/a.json.jbuilder",
		  "a.json.jbuilder" },
		{ "_inline_template__2710446329_8", "inline template", "inline template" },
		{ "block in Tilt::CompiledTemplates#__tilt_1240", "/site/pages/home.haml",
		  "block in home.haml" },
		{ "__tilt_8", "(eval at /app/a.rb:3)", "(eval at /app/a.rb:3)" },
		{ "__tilt_8", "", NULL },
		{ "__tilt_", VIEW, NULL },
		{ "Cart#_step__1_2", VIEW, NULL },
		{ "Migration#copy__20261225_1", VIEW, NULL },
		{ METHOD "2710446329418711_", VIEW, NULL },
		{ "Cart#total", VIEW, NULL },
		{ "_", VIEW, NULL },
		{ "", VIEW, NULL },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		__cleanup(cleanup_free) char *name = template_name__of(cases[i][0], cases[i][1]);

		assert_string_equal(name ?: "unchanged", cases[i][2] ?: "unchanged");
	}
}

static void add_two_workers(void)
{
	static const char *const methods[] = { METHOD "2710446329418711_8240",
					       METHOD "_994018274412093_16" };

	begin(false);
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		uint64_t worker = add_process("puma", NULL);

		add_samples(worker, STACK(add_frame(FRAME_RUBY, methods[i], VIEW, 3)), PLACE_JIT,
			    10);
	}
	finish();
}

static void workers_share_one_frame_for_a_view(void **state)
{
	(void)state;
	add_two_workers();
	assert_string_equal(REPORT("collapsed", .group_by = LABEL_NONE),
			    "carts/show.html.erb - " VIEW ":3 20\n");
	assert_contains(REPORT("summary", 0), "100.0%  100.0%  carts/show.html.erb");
	assert_lacks(REPORT("html", 0), METHOD);
}

static void the_stored_result_keeps_the_recorded_names(void **state)
{
	__cleanup(canonical__free) struct canonical result = { 0 };

	(void)state;
	add_two_workers();
	result = canonical__of(rig.profile);
	assert_string_equal(result.sections[1].name, "samples");
	assert_int_equal(result.sections[1].count, 2);
	assert_contains(result.sections[1].lines[0].key, METHOD);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_generated_names_give_way_to_the_file),
		REPORT_TEST(workers_share_one_frame_for_a_view),
		REPORT_TEST(the_stored_result_keeps_the_recorded_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
