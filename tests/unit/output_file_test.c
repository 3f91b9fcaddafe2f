#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/xattr.h>

#include "scratch_folder.h"
#include "util/files/invoker.h"
#include "util/files/output_file.h"

#include <cmocka.h>

#define INVOKER 4321
#define STRANGER 4322

static struct error error;

static int write_text(const char *path, const char *text)
{
	struct output_file *file;
	int result = output_file__open(&file, path, 0, &error);

	if (result)
		return result;
	fputs(text, output_file__stream(file));
	return output_file__commit(file, &error);
}

static void assert_holds(const char *path, const char *text)
{
	__cleanup(buffer__free) struct buffer contents = { 0 };

	assert_string_equal(load_file(path, &contents), text);
}

static struct stat status_of(const char *path)
{
	struct stat status;

	assert_int_equal(lstat(path, &status), 0);
	return status;
}

static void act_as_sudo(void)
{
	if (geteuid() != 0)
		skip();
	setenv("SUDO_UID", "4321", 1);
	setenv("SUDO_GID", "4321", 1);
}

static void the_old_file_stays_until_the_commit(void **state)
{
	struct output_file *file;
	glob_t leftovers;

	(void)state;
	assert_int_equal(write_text("a", "old"), 0);
	assert_int_equal(chmod("a", 0640), 0);
	assert_int_equal(output_file__open(&file, "a", 0, &error), 0);
	fputs("new", output_file__stream(file));
	assert_int_equal(output_file__flush(file, &error), 0);
	output_file__discard(file);
	assert_int_equal(output_file__check("a", &error), 0);
	assert_holds("a", "old");
	assert_int_equal(glob(".rbloupe*", 0, NULL, &leftovers), GLOB_NOMATCH);
	assert_int_equal(write_text("a", "new"), 0);
	assert_holds("a", "new");
	assert_int_equal(status_of("a").st_mode & ACCESSPERMS, 0640);
}

/* Its mode reads 0640, though its group may not read it. */
static void a_replaced_file_keeps_its_acl(void **state)
{
	static const char name[] = "system.posix_acl_access";
	const struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[5];
	} acl = { { POSIX_ACL_XATTR_VERSION },
		  { { ACL_USER_OBJ, ACL_READ | ACL_WRITE, ACL_UNDEFINED_ID },
		    { ACL_USER, ACL_READ, STRANGER },
		    { ACL_GROUP_OBJ, 0, ACL_UNDEFINED_ID },
		    { ACL_MASK, ACL_READ, ACL_UNDEFINED_ID },
		    { ACL_OTHER, 0, ACL_UNDEFINED_ID } } };
	char kept[sizeof(acl)];

	(void)state;
	assert_int_equal(write_text("a", "old"), 0);
	if (setxattr("a", name, &acl, sizeof(acl), 0))
		skip();
	assert_int_equal(write_text("a", "new"), 0);
	assert_int_equal(getxattr("a", name, kept, sizeof(kept)), sizeof(acl));
	assert_memory_equal(kept, &acl, sizeof(acl));
}

static void a_fifo_is_written_in_place(void **state)
{
	__cleanup(cleanup_fd) int reader = -1;
	char got[8] = "";

	(void)state;
	assert_int_equal(mkfifo("fifo", 0600), 0);
	assert_int_equal(output_file__check("fifo", &error), 0);
	reader = open("fifo", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	assert_int_equal(write_text("fifo", "text"), 0);
	assert_int_equal(read(reader, got, sizeof(got) - 1), 4);
	assert_string_equal(got, "text");
}

static void own_links_are_followed_and_kept(void **state)
{
	(void)state;
	assert_int_equal(mkdir("real", 0700) | symlink(*state, "here") | symlink("../b", "real/a"),
			 0);
	assert_int_equal(write_text("here/real//a", "text"), 0);
	assert_holds("b", "text");
	assert_true(S_ISLNK(status_of("real/a").st_mode));
}

static void impossible_paths_fail_with_their_cause(void **state)
{
	(void)state;
	assert_int_equal(symlink("loop", "loop") | write_text("file", ""), 0);
	assert_int_equal(output_file__check("loop", &error), -ELOOP);
	assert_int_equal(output_file__check("none/a", &error), -ENOENT);
	assert_int_equal(output_file__check("file/a", &error), -ENOTDIR);
	assert_int_equal(output_file__check("./", &error), -EISDIR);
	assert_int_equal(output_file__check(".", &error), -EISDIR);
	assert_string_equal(error.what, "cannot write .: is a directory");
}

static void one_file_is_known_under_any_name(void **state)
{
	(void)state;
	assert_int_equal(symlink("a", "link"), 0);
	assert_true(output_file__is_same("./a", "link"));
	assert_false(output_file__is_same("a", "b"));
	assert_int_equal(write_text("a", "") | write_text("b", ""), 0);
	assert_true(output_file__is_same("link", "./a"));
	assert_false(output_file__is_same("a", "b"));
	assert_false(output_file__is_same("/dev/null", "/dev/null"));
}

static void under_sudo_the_invoker_owns_the_file(void **state)
{
	(void)state;
	act_as_sudo();
	assert_int_equal(write_text("a", ""), 0);
	assert_int_equal(status_of("a").st_uid, INVOKER);
	assert_int_equal(status_of("a").st_gid, INVOKER);
	setenv("SUDO_UID", "4294967295", 1);
	assert_false(invoker__get().through_sudo);
}

static void root_follows_no_link_of_a_stranger(void **state)
{
	(void)state;
	act_as_sudo();
	assert_int_equal(write_text("precious", "kept") | chmod(".", 01777), 0);
	assert_int_equal(
		symlink("precious", "file") | symlink(".", "folder") | mkfifo("fifo", 0666), 0);
	assert_int_equal(lchown("file", STRANGER, 0) | lchown("folder", STRANGER, 0) |
				 lchown("fifo", STRANGER, 0),
			 0);
	assert_int_equal(write_text("file", "lost"), -EACCES);
	assert_non_null(strstr(error.what, "another user's link"));
	assert_int_equal(write_text("folder/precious", "lost"), -EACCES);
	assert_int_equal(output_file__check("fifo", &error), -EACCES);
	assert_holds("precious", "kept");
	assert_int_equal(lchown("file", INVOKER, 0) | write_text("file", "meant"), 0);
	assert_holds("precious", "meant");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(the_old_file_stays_until_the_commit),
		SCRATCH_TEST(a_replaced_file_keeps_its_acl),
		SCRATCH_TEST(a_fifo_is_written_in_place),
		SCRATCH_TEST(own_links_are_followed_and_kept),
		SCRATCH_TEST(impossible_paths_fail_with_their_cause),
		SCRATCH_TEST(one_file_is_known_under_any_name),
		SCRATCH_TEST(under_sudo_the_invoker_owns_the_file),
		SCRATCH_TEST(root_follows_no_link_of_a_stranger),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
