#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "host/proc.h"
#include "host/title.h"
#include "util/buffer.h"

#define PICK(list) ((list)[nrand48(seed) % ARRAY_SIZE(list)])

/* In `line`, ^ stands for NUL. */
static char *reduce(const char *line, char **arguments)
{
	__cleanup(cleanup_free) char *bytes = xstrdup(line);

	for (char *mark = bytes; (mark = strchr(mark, '^'));)
		*mark++ = '\0';
	return title__reduce(bytes, strlen(line), arguments);
}

static void assert_reduces(const char *line, const char *expected, char **arguments)
{
	__cleanup(cleanup_free) char *none = NULL;
	__cleanup(cleanup_free) char *title = reduce(line, arguments ?: &none);

	assert_string_equal(title, expected);
}

static void a_command_line_keeps_its_program_script_and_subcommand(void **state)
{
	static const char *const cases[][2] = {
		{ "ruby^script.rb^hunter2^", "ruby script.rb" },
		{ "ruby^-I^lib^-r^foo^script.rb^secret.rb^", "ruby script.rb" },
		{ "ruby^-wIlib^-wr^a.rb^-Ke^-W:no-experimental^-i.bak^-0777^run^x^", "ruby run" },
		{ "ruby^--yjit^--disable^gems^--enable=jit^--^my app.rb^x^", "ruby my app.rb" },
		{ "/opt/my ruby/ruby3.1^-C^/srv^-S^rake^db:seed^",
		  "/opt/my ruby/ruby3.1 rake db:seed" },
		{ "/opt/ruby@3.3/bin/ruby^", "/opt/ruby@3.3/bin/ruby" },
		{ "ruby^-e^login 'x'^other.rb^", "ruby -e" },
		{ "ruby^-neputs 1^", "ruby -e" },
		{ "ruby^-^secret^", "ruby" },
		{ "ruby^-I^^app.rb^", "ruby app.rb" },
		{ "ruby^https://me:secret@host/app.rb^", "ruby https" },
		{ "ruby^bin/rails^server^-p^3000^", "ruby bin/rails server" },
		{ "ruby^bin/rails^runner^secret^", "ruby bin/rails runner" },
		{ "ruby^/bin/rake^db:migrate^PASSWORD=x^", "ruby /bin/rake db:migrate" },
		{ "ruby^/bin/rake^password=x^db:migrate^", "ruby /bin/rake" },
		{ "ruby^/bin/rake^-f^secret^", "ruby /bin/rake" },
		{ "ruby^bundle^exec^rake^task[secret]^", "ruby bundle exec rake task" },
		{ "ruby^bundle3.1^exec^ruby^-e^secret^", "ruby bundle3.1 exec ruby -e" },
		{ "ruby^bundle^exec^mysql -psecret^", "ruby bundle exec" },
		{ "ruby^bundle^exec^--keep-file-descriptors^puma^x^", "ruby bundle exec puma" },
		{ "ruby^bundle^exec^TOKEN=x^", "ruby bundle exec" },
		{ "ruby^bundle^config^gems.example^me:secret^", "ruby bundle config" },
		{ "renamed^--yjit^app.rb^secret^", "renamed app.rb" },
		{ "embedder^--password^secret^", "embedder" },
		{ "^^", "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_reduces(cases[i][0], cases[i][1], NULL);
}

static void a_title_that_names_the_process_stays_whole(void **state)
{
	static const char *const titles[] = {
		"puma 6.4.2 (tcp://0.0.0.0:3000,tcp://[::]:80,unix:///run/puma.sock) [shop]",
		"puma: cluster worker 12: 4021 [20261225093000]",
		"sidekiq 7.2.0 shop2 [3 of 10 busy] stopping",
		"sidekiq 6.5.12  [0 of 5 busy]",
		"unicorn_rails master (old)",
		"pitchfork (gen:2) worker[3]",
		"resque-2.6.0: Waiting for high,s3_uploads",
		"resque-2.6.0: Processing mail since 1798700000 [Shop::MailJob]",
		"resque-2.6.0: Forked 4021 at 1798700000",
		"resque-2.6.0: Paused",
		"solid-queue-worker(1.1.0): waiting for jobs in *",
		"solid-queue-supervisor(1.1.0): supervising 4021, 4022",
		"Passenger RubyApp: /var/www/shop (production)",
		"spring app    | shop",
		"delayed_job.3",
		"shop: worker 3",
		"importer: reading orders",
		"shop worker-2 [idle]",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		assert_reduces(titles[i], titles[i], NULL);
}

static void a_title_loses_the_arguments_that_were_copied_into_it(void **state)
{
	static const char *const cases[][2] = {
		{ "/gems/bin/rake task[a secret] other^^^", "/gems/bin/rake task" },
		{ "/gems/bin/rails runner User.first    ", "/gems/bin/rails runner" },
		{ "/gems/bin/sidekiq -q secret", "/gems/bin/sidekiq" },
		{ "bin/import worker", "bin/import" },
		{ "ruby -I my secret app.rb", "ruby" },
		{ "unicorn worker[0] -c unicorn.rb -E production", "unicorn worker[0]" },
		{ "puma 6.4.2 (ssl://0.0.0.0:443?key_pem=a b) [shop]", "puma 6.4.2 [shop]" },
		{ "puma 6.4.2 (tcp://me:secret@host:80)", "puma 6.4.2" },
		{ "sidekiq 7.2.0 shop [0 of 5 busy] --password=x",
		  "sidekiq 7.2.0 shop [0 of 5 busy]" },
		{ "importer swordfish", "importer" },
		{ "importer[\"hunter2\", \"x\"]", "importer" },
		{ "importer 482913", "importer" },
		{ "importer: hunter2", "importer:" },
		{ "importer: from postgres://me:secret@db/shop", "importer: from" },
		{ "importer: --password swordfish", "importer:" },
		{ "short title^ver of the arguments.rb^", "short" },
		{ "TOKEN=secret importer", "TOKEN" },
		{ "--password secret", "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_reduces(cases[i][0], cases[i][1], NULL);
}

static void a_later_title_cannot_repeat_an_argument_that_was_seen(void **state)
{
	__cleanup(cleanup_free) char *arguments = NULL;

	(void)state;
	assert_reduces("ruby^app.rb^--key=swordfish^worker^hunter2^", "ruby app.rb", &arguments);
	assert_reduces("app: worker with swordfish", "app: worker with", &arguments);
	assert_reduces("app: sword", "app: sword", &arguments);
	assert_reduces("app(swordfish) idle", "app", &arguments);
	assert_reduces("hunter2 idle", "", &arguments);
}

static void the_environment_is_no_part_of_a_title(void **state)
{
	static const char before[] = "ruby\0a\0KEY=secret", after[] = "a long title\0cret";

	(void)state;
	assert_int_equal(proc__title_length(before, sizeof(before), 7), 7);
	assert_int_equal(proc__title_length(after, sizeof(after), 7), strlen("a long title"));
}

static void a_command_that_cannot_run_is_named_without_its_arguments(void **state)
{
	static const char *const cases[][2] = { { "ruby", "ruby" },
						{ "ruby app.rb secret", "ruby ..." },
						{ "TOKEN=secret", "TOKEN=..." } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		__cleanup(cleanup_free) char *name = title__of_program(cases[i][0]);

		assert_string_equal(name, cases[i][1]);
	}
}

/* Each is tried as arguments, and joined by spaces as Bundler does. */
static void random_command_lines_lose_every_secret_and_keep_their_script(void **state)
{
	static const char *const options[] = {
		"-w^",	     "--yjit^",		 "-I^secret^",
		"-rsecret^", "-wC^secret^",	 "-Fsecret^",
		"-xsecret^", "--enable^secret^", "--crash-report=secret^",
		"",
	};
	static const char *const scripts[][2] = {
		{ "app.rb^", "ruby app.rb" },
		{ "-e^", "ruby -e" },
		{ "bin/rake^db:seed^", "ruby bin/rake db:seed" },
		{ "bundle^exec^rails^runner^", "ruby bundle exec rails runner" },
		{ "bundle^exec^puma^", "ruby bundle exec puma" },
	};
	static const char *const words[] = {
		"secret^",    "secret.rb^", "--key=secret^", "-p^secret^", "KEY=secret^",
		"a[secret]^", "exec^",	    "a secret^",     "--^",	   "db://me:secret@db^",
	};
	unsigned short seed[3] = { 15 };

	(void)state;
	for (int turn = 0; turn < 5000; turn++) {
		__cleanup(buffer__free) struct buffer line = { 0 };
		__cleanup(cleanup_free) char *joined = NULL, *arguments = NULL;
		const char *const *script = PICK(scripts);

		buffer__add(&line, "ruby^");
		for (long left = nrand48(seed) % 4; left; left--)
			buffer__add(&line, PICK(options));
		buffer__add(&line, script[0]);
		for (long left = nrand48(seed) % 5; left; left--)
			buffer__add(&line, PICK(words));
		assert_reduces(line.bytes, script[1], NULL);
		for (char *mark = line.bytes; (mark = strchr(mark, '^'));)
			*mark = ' ';
		joined = reduce(line.bytes, &arguments);
		assert_memory_equal(joined, script[1], strlen(joined));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_command_line_keeps_its_program_script_and_subcommand),
		cmocka_unit_test(a_title_that_names_the_process_stays_whole),
		cmocka_unit_test(a_title_loses_the_arguments_that_were_copied_into_it),
		cmocka_unit_test(a_later_title_cannot_repeat_an_argument_that_was_seen),
		cmocka_unit_test(the_environment_is_no_part_of_a_title),
		cmocka_unit_test(a_command_that_cannot_run_is_named_without_its_arguments),
		cmocka_unit_test(random_command_lines_lose_every_secret_and_keep_their_script),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
