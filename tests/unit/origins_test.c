#include "analysis/origins.h"

#include "event_support.h"

static void check(const char *path, enum origin_kind kind, const char *gem)
{
	struct origin origin = origin__of(path);
	__cleanup(cleanup_free) char *name = xstrndup(origin.name ?: "", origin.name_length);

	assert_int_equal(origin.kind, kind);
	assert_string_equal(name, gem);
}

static void test_a_gem_is_known_by_its_folder_however_it_was_installed(void **state)
{
	(void)state;
	check("/usr/local/bundle/gems/rack-3.1.8/lib/rack.rb", ORIGIN_GEM, "rack");
	check("/app/vendor/bundle/ruby/3.4.0/gems/nokogiri-1.16.0-x86_64-linux/lib/a.rb",
	      ORIGIN_GEM, "nokogiri");
	check("/opt/lib/ruby/gems/3.4.0/gems/aws-sdk-s3-1.2.3/lib/s3.rb", ORIGIN_GEM, "aws-sdk-s3");
	check("/opt/gems/http-2-1.0.1/lib/http/2.rb", ORIGIN_GEM, "http-2");
	check("/b/bundler/gems/rails-0a1b2c3d4e5f/activerecord/lib/a.rb", ORIGIN_GEM, "rails");
	check("/home/a/.rvm/gems/ruby-3.4.1/gems/puma-6.6.0/lib/puma.rb", ORIGIN_GEM, "puma");
	check("/usr/lib/ruby/vendor_ruby/erubi.rb", ORIGIN_GEM, "erubi");
	check("(eval at /x/gems/ast-2.4.2/lib/ast.rb:3)", ORIGIN_GEM, "ast");
}

static void test_other_code_is_rubys_or_the_applications(void **state)
{
	(void)state;
	check("/usr/local/lib/ruby/3.4.0/set.rb", ORIGIN_STANDARD_LIBRARY, "");
	check("/usr/lib/x86_64-linux-gnu/ruby/3.1.0/rbconfig.rb", ORIGIN_STANDARD_LIBRARY, "");
	check("/usr/local/bundle/specifications/rack-3.1.8.gemspec", ORIGIN_STANDARD_LIBRARY, "");
	check("<internal:kernel>", ORIGIN_CORE, "");
	check("/srv/shop/gems/billing/lib/billing.rb", ORIGIN_APPLICATION, "");
	check("/srv/shop/app/gems/ruby-2.rb", ORIGIN_APPLICATION, "");
	check("-e", ORIGIN_APPLICATION, "");
}

static void test_a_gems_name_is_a_part_of_any_path(void **state)
{
	static const char *const parts[] = { "/", "/gems/", "/ruby/", "/site_ruby/", "3.4.0", "-",
					     "a", "1",	    "." };
	unsigned short seed[3] = { 9 };

	(void)state;
	for (int i = 0; i < 20000; i++) {
		__cleanup(buffer__free) struct buffer path = { 0 };
		struct origin origin;

		for (long left = nrand48(seed) % 10; left >= 0; left--)
			buffer__add(&path, parts[nrand48(seed) % ARRAY_SIZE(parts)]);
		origin = origin__of(path.bytes);
		if (origin.kind == ORIGIN_GEM)
			assert_in_range(origin.name + origin.name_length - path.bytes, 1,
					path.length);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_gem_is_known_by_its_folder_however_it_was_installed),
		cmocka_unit_test(test_other_code_is_rubys_or_the_applications),
		cmocka_unit_test(test_a_gems_name_is_a_part_of_any_path),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
