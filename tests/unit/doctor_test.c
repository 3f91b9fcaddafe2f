/* The verdicts of `rbloupe doctor` on sample files of /proc and /sys. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "doctor/doctor_json.h"
#include "doctor/doctor_text.h"
#include "doctor/host_verdicts.h"
#include "scratch_folder.h"
#include "util/text.h"

/* It needs the headers above. */
#include <cmocka.h>

#define SYSCTL "proc/sys/kernel/"
#define LOCKDOWN "sys/kernel/security/lockdown"
#define STATUS(capabilities, seccomp) \
	"Name:\trbloupe\nCapEff:\t" capabilities "\nSeccomp:\t" seccomp "\nSeccomp_filters:\t0\n"
#define ALL "000001ffffffffff"
#define BPF_AND_PERFMON "000000c000000000"
#define NONE "0000000000000000"

static const struct dry_run passed = { .counters_at_exit = true, .counters_at_exec = true };

static void put(const char *path, const char *text)
{
	__cleanup(cleanup_free) char *folders = xstrdup(path);
	__cleanup(cleanup_file) FILE *file = NULL;

	for (char *slash = folders; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(folders, 0700);
	}
	file = fopen(path, "we");
	assert_non_null(file);
	fputs(text, file);
}

static void put_sound_host(void)
{
	__cleanup(cleanup_free) char *pid = xasprintf("%d", getpid());
	__cleanup(cleanup_free) char *own = xasprintf("proc/%s/ns/made", pid);

	put(own, "");
	assert_int_equal(symlink(pid, "proc/self"), 0);
	put("proc/self/status", STATUS(ALL, "0"));
	put("proc/self/mounts", "proc /proc proc rw,relatime 0 0\n");
	put("proc/kallsyms", "ffffffff81000000 T _text\n");
	put(SYSCTL "perf_event_paranoid", "2\n");
	put(SYSCTL "perf_event_max_sample_rate", "100000\n");
	put(SYSCTL "perf_event_mlock_kb", "516\n");
	put(LOCKDOWN, "[none] integrity confidentiality\n");
	put("sys/kernel/btf/vmlinux", "");
}

static struct dry_run failing(enum dry_run_step step, int status)
{
	return (struct dry_run){ .failed = step,
				 .status = status,
				 .error = { .what = "cannot start", .cure = "Mend that." } };
}

static struct verdicts judge(struct dry_run tried)
{
	struct host_facts facts = { .dry_run = tried, .rate_hz = 99 };
	struct verdicts list = { 0 };

	restrictions__read(&facts.restrictions, ".");
	host_verdicts__add(&list, &facts);
	return list;
}

/* `words` are looked for in the finding and the cure. */
static void expect(struct dry_run tried, const char *key, enum grade grade, const char *words)
{
	__cleanup(verdicts__free) struct verdicts list = judge(tried);

	for (const struct verdict *at = list.items; at < list.items + list.count; at++) {
		if (strcmp(at->question.key, key) != 0)
			continue;
		if (at->grade != grade ||
		    (!strstr(at->finding, words) && !strstr(at->cure ?: "", words)))
			fail_msg("%s is %d: %s. %s", key, at->grade, at->finding, at->cure ?: "");
		return;
	}
	fail_msg("there is no verdict on %s", key);
}

static void a_sound_host_passes_everything(void **state)
{
	__cleanup(verdicts__free) struct verdicts list = { 0 };

	(void)state;
	put_sound_host();
	list = judge(passed);
	assert_int_equal(list.count, 16);
	for (size_t i = 0; i < list.count; i++)
		assert_int_equal(list.items[i].grade, GRADE_OK);
}

static void only_confidentiality_is_blamed_for_a_failed_load(void **state)
{
	struct dry_run tried = failing(STEP_LOAD, -EINVAL);

	(void)state;
	put_sound_host();
	put(LOCKDOWN, "none [integrity] confidentiality\n");
	expect(tried, "lockdown", GRADE_OK, "integrity");
	expect(tried, "sampling", GRADE_FAILED, "Mend that.");
	expect(tried, "uprobes", GRADE_UNKNOWN, "cannot be tried");
	put(LOCKDOWN, "none integrity [confidentiality]\n");
	expect(tried, "lockdown", GRADE_FAILED, "lockdown=integrity");
	put(LOCKDOWN, "none integrity [confidentia");
	expect(tried, "lockdown", GRADE_UNKNOWN, "cannot be read");
	expect(passed, "lockdown", GRADE_OK, "not in the way");
}

static void the_cure_of_a_failed_load_is_kept_beside_another_failure(void **state)
{
	(void)state;
	put_sound_host();
	put(SYSCTL "yama/ptrace_scope", "3\n");
	expect(failing(STEP_LOAD, -EACCES), "sampling", GRADE_FAILED, "Mend that.");
}

static void perf_limits_are_blamed_only_for_what_they_can_cause(void **state)
{
	(void)state;
	put_sound_host();
	put(SYSCTL "perf_event_paranoid", "3\n");
	expect(failing(STEP_SAMPLE, -EACCES), "perf_event_paranoid", GRADE_OK, "is 3");
	expect(failing(STEP_SAMPLE, -EPERM), "perf_event_mlock_kb", GRADE_OK, "516");
	put("proc/self/status", STATUS(BPF_AND_PERFMON, "0"));
	expect(passed, "perf_event_paranoid", GRADE_OK, "is 3");
	expect(failing(STEP_SAMPLE, -EACCES), "perf_event_paranoid", GRADE_FAILED, "paranoid=2");
	put(SYSCTL "perf_event_paranoid", "-1\n");
	expect(failing(STEP_SAMPLE, -EACCES), "perf_event_paranoid", GRADE_OK, "is -1");
	put(SYSCTL "perf_event_max_sample_rate", "99\n");
	expect(passed, "perf_event_max_sample_rate", GRADE_OK, "99 Hz");
	put(SYSCTL "perf_event_max_sample_rate", "98\n");
	expect(passed, "perf_event_max_sample_rate", GRADE_LIMITED, "98 Hz");
	put(SYSCTL "perf_event_max_sample_rate", "12 or so\n");
	expect(passed, "perf_event_max_sample_rate", GRADE_UNKNOWN, "cannot be read");
}

static void capabilities_are_named_and_wider_ones_count(void **state)
{
	(void)state;
	put_sound_host();
	put("proc/self/status", STATUS(NONE, "0"));
	expect(failing(STEP_LOAD, -EPERM), "capabilities", GRADE_FAILED, "CAP_BPF and CAP_PERFMON");
	put("proc/self/status", STATUS(BPF_AND_PERFMON, "0"));
	expect(passed, "capabilities", GRADE_LIMITED, "CAP_SYS_PTRACE");
	/* CAP_SYS_NICE, CAP_SYS_ADMIN, CAP_SYS_PTRACE and CAP_DAC_OVERRIDE */
	put("proc/self/status", STATUS("0000000000a80002", "0"));
	expect(failing(STEP_LOAD, -EPERM), "capabilities", GRADE_OK, "enough");
	expect(failing(STEP_CALLS, -EPERM), "sampling", GRADE_FAILED, "SELinux");
	assert_int_equal(symlink("user:[4026532001]", "proc/self/ns/user"), 0);
	expect(failing(STEP_LOAD, -EPERM), "capabilities", GRADE_FAILED, "user namespace");
}

static void what_hides_processes_is_named(void **state)
{
	(void)state;
	put_sound_host();
	put(SYSCTL "yama/ptrace_scope", "3\n");
	expect(passed, "ptrace_scope", GRADE_FAILED, "not even root");
	put(SYSCTL "yama/ptrace_scope", "2\n");
	expect(passed, "ptrace_scope", GRADE_OK, "2");
	put("proc/self/status", STATUS(BPF_AND_PERFMON, "0"));
	expect(passed, "ptrace_scope", GRADE_FAILED, "CAP_SYS_PTRACE");
	put(SYSCTL "yama/ptrace_scope", "1\n");
	expect(passed, "ptrace_scope", GRADE_LIMITED, "a command that rbloupe starts");
	put("proc/self/mounts", "proc /proc proc rw 0 0\n"
				"proc /proc proc rw,hidepid=invisible,subset=pid 0 0\n"
				"proc /srv/proc proc rw 0 0\n");
	if (getpid() != 1)
		expect(passed, "processes", GRADE_LIMITED, "hidepid=invisible on");
	put("proc/1/status", STATUS(ALL, "0"));
	expect(passed, "processes", GRADE_OK, "all");
	assert_int_equal(symlink("pid:[4026532002]", "proc/self/ns/pid"), 0);
	expect(passed, "pid_namespace", GRADE_LIMITED, "--pid=host");
}

static void what_a_kernel_lacks_is_no_failure(void **state)
{
	struct dry_run tried = { .uprobe_status = -ENOTSUP };
	__cleanup(verdicts__free) struct verdicts list = { 0 };

	(void)state;
	put_sound_host();
	put("proc/kallsyms", "0000000000000000 T _text\n");
	expect(tried, "uprobes", GRADE_ABSENT, "CONFIG_UPROBE_EVENTS");
	expect(tried, "exits_auto", GRADE_ABSENT, "without uprobes");
	expect(tried, "last_counters", GRADE_ABSENT, "last reading");
	expect(tried, "kernel_names", GRADE_ABSENT, "CAP_SYSLOG");
	list = judge(tried);
	assert_null(verdicts__first(&list, GRADE_FAILED));
}

static void assert_fits_the_page(struct doctor_report *report)
{
	__cleanup(cleanup_free) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	doctor_text__write(report, out);
	fclose(out);
	assert_null(strchr(text, '\033'));
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		assert_in_range(text__columns(line), 0, PAGE_COLUMNS);
}

static void any_files_and_names_give_text_that_fits_the_page(void **state)
{
	static const char *const files[] = { LOCKDOWN, SYSCTL "perf_event_paranoid",
					     SYSCTL "perf_event_max_sample_rate",
					     "proc/self/status", "proc/self/mounts" };
	static const char *const parts[] = { "[",
					     "]",
					     "confidentiality",
					     "\n",
					     "-",
					     " ",
					     "\033[2J\xff",
					     "\nCapEff:\t",
					     "\nSeccomp:\t",
					     "99999999999999999999",
					     "hidepid=",
					     "3",
					     " /proc proc " };
	unsigned int seed = 8;

	(void)state;
	put_sound_host();
	for (int round = 0; round < 200; round++) {
		__cleanup(buffer__free) struct buffer text = { 0 };
		struct ruby_group group = { 0 };
		struct doctor_report report = { .rubies = &group, .ruby_count = 1 };

		for (int i = rand_r(&seed) % 30; i >= 0; i--)
			buffer__add(&text, parts[rand_r(&seed) % ARRAY_SIZE(parts)]);
		put(files[round % ARRAY_SIZE(files)], text.bytes);
		report.kernel = "6.1";
		group.binary = report.summary = text.bytes;
		report.host = judge(round % 2 ? passed : failing(STEP_SAMPLE, -EACCES));
		assert_fits_the_page(&report);
		verdicts__free(&report.host);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(a_sound_host_passes_everything),
		SCRATCH_TEST(only_confidentiality_is_blamed_for_a_failed_load),
		SCRATCH_TEST(the_cure_of_a_failed_load_is_kept_beside_another_failure),
		SCRATCH_TEST(perf_limits_are_blamed_only_for_what_they_can_cause),
		SCRATCH_TEST(capabilities_are_named_and_wider_ones_count),
		SCRATCH_TEST(what_hides_processes_is_named),
		SCRATCH_TEST(what_a_kernel_lacks_is_no_failure),
		SCRATCH_TEST(any_files_and_names_give_text_that_fits_the_page),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
