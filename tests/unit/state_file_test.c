#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/inotify.h>
#include <sys/sysmacros.h>

#include "host/containers/state_file.h"
#include "scratch_folder.h"

#include <cmocka.h>

#define USER 4321

static void put(const char *path)
{
	__cleanup(cleanup_file) FILE *file = fopen(path, "we");

	assert_non_null(file);
	fputs("text", file);
}

/* Whether reading the state file "link" reads `target`. */
static bool reaches(const char *target)
{
	__cleanup(cleanup_fd) int root = open(".", O_PATH | O_CLOEXEC);
	__cleanup(cleanup_fd) int events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	char event[256];

	assert_true(inotify_add_watch(events, target, IN_ACCESS) >= 0);
	free(state_file__read(root, "/link"));
	return read(events, event, sizeof(event)) > 0;
}

static void a_users_link_leads_only_to_that_users_files(void **state)
{
	(void)state;
	if (geteuid() != 0)
		skip();
	put("secret");
	assert_int_equal(symlink("secret", "link"), 0);
	assert_true(reaches("secret"));
	assert_int_equal(lchown("link", USER, USER), 0);
	assert_false(reaches("secret"));
	assert_int_equal(chown("secret", USER, USER), 0);
	assert_true(reaches("secret"));
}

static void a_device_is_not_read(void **state)
{
	__cleanup(cleanup_fd) int root = open(".", O_PATH | O_CLOEXEC);

	(void)state;
	if (mknod("zero", S_IFCHR | 0600, makedev(1, 5)))
		skip();
	assert_null(state_file__read(root, "/zero"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(a_users_link_leads_only_to_that_users_files),
		SCRATCH_TEST(a_device_is_not_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
