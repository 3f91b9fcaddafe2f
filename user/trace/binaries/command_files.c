#include "trace/binaries/command_files.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "abi.h"
#include "host/proc.h"
#include "host/target_file.h"
#include "ruby/elf/elf_file.h"
#include "util/text.h"

#define SHELL_SEPARATORS " \t\n;&|()'\""
#define MAX_WORDS 32
#define MAX_SHEBANG 256
#define SYSTEM_LIBRARIES "/usr/local/lib:/usr/lib/" MULTIARCH ":/usr/lib64:/usr/lib"

struct file_search {
	void (*visit)(int fd, const char *path, void *context);
	void *context;
};

static bool visit_file(const struct file_search *search, const char *path)
{
	__cleanup(cleanup_fd) int held = target_file__hold(path);

	if (held >= 0)
		search->visit(held, path, search->context);
	return held >= 0;
}

/* The first of a list of folders that has `name`, as a path that the caller frees, or NULL. */
static char *find_in(const char *folders, const char *origin, const char *name, int mode)
{
	__cleanup(cleanup_free) char *copy = xstrdup(folders ?: "");
	char *rest = copy, *folder, *path;

	while ((folder = strsep(&rest, ":"))) {
		const char *below =
			text__after(folder, "$ORIGIN") ?: text__after(folder, "${ORIGIN}");

		path = xasprintf("%s%s/%s", below ? origin : "", below ?: folder, name);
		if (folder[0] && access(path, mode) == 0)
			return path;
		free(path);
	}
	return NULL;
}

/* In the dynamic linker's order. */
static void visit_libruby(const struct file_search *search, const struct elf_file *file,
			  const char *program)
{
	const char *library = elf_file__find_dynamic(file, DT_NEEDED, "libruby*");
	const char *lists[] = { elf_file__find_dynamic(file, DT_RPATH, "*"),
				getenv("LD_LIBRARY_PATH"),
				elf_file__find_dynamic(file, DT_RUNPATH, "*"), SYSTEM_LIBRARIES };
	__cleanup(cleanup_free) char *real_program = realpath(program, NULL);
	const char *origin = real_program ? dirname(real_program) : NULL;

	for (size_t i = 0; library && origin && i < ARRAY_SIZE(lists); i++) {
		__cleanup(cleanup_free) char *path = find_in(lists[i], origin, library, R_OK);
		__cleanup(cleanup_free) char *real_path = path ? realpath(path, NULL) : NULL;

		if (real_path && visit_file(search, real_path))
			return;
	}
}

/* Visits a program and its libruby. For a script, copies its first line to `shebang` instead. */
static void visit_program(const struct file_search *search, const char *name,
			  char shebang[MAX_SHEBANG])
{
	__cleanup(cleanup_free) char *path =
		strchr(name, '/') ? xstrdup(name) : find_in(getenv("PATH"), "", name, X_OK);
	__cleanup(cleanup_fd) int fd =
		path && access(path, X_OK) == 0
			? proc__reopen_regular(open(path, O_PATH | O_CLOEXEC))
			: -1;
	char start[MAX_SHEBANG] = "";
	struct elf_file file;
	struct error ignored;

	if (fd < 0 || pread(fd, start, sizeof(start) - 1, 0) < 2)
		return;
	if (start[0] == '#' && start[1] == '!') {
		snprintf(shebang, MAX_SHEBANG, "%.*s", (int)strcspn(start + 2, "\n"), start + 2);
		return;
	}
	visit_file(search, path);
	if (elf_file__open(&file, fd, &ignored) == 0)
		visit_libruby(search, &file, path);
	elf_file__close(&file);
}

/* A program, or else a script's interpreter. */
static void visit_word(const struct file_search *search, const char *name)
{
	char shebang[MAX_SHEBANG] = "", nested[MAX_SHEBANG], *rest = shebang, *word;

	visit_program(search, name, shebang);
	while ((word = strsep(&rest, " \t\r")))
		if (word[0])
			visit_program(search, word, nested);
}

/* What a shell is given to run, as far as it shows without running one. */
static void visit_line(const struct file_search *search, const char *line)
{
	__cleanup(cleanup_free) char *copy = xstrdup(line);
	char *rest = NULL, *word = strtok_r(copy, SHELL_SEPARATORS, &rest);

	for (size_t i = 0; word && i < MAX_WORDS;
	     i++, word = strtok_r(NULL, SHELL_SEPARATORS, &rest))
		visit_word(search, word);
}

void command_files__each(char *const *command,
			 void (*visit)(int fd, const char *path, void *context), void *context)
{
	struct file_search search = { .visit = visit, .context = context };

	/* Any word may be a program, as in `env A=1 nice ruby app.rb`. */
	for (size_t i = 0; command[i] && i < MAX_WORDS; i++) {
		visit_word(&search, command[i]);
		if (i && command[i - 1][0] == '-' && strchr(command[i - 1], 'c'))
			visit_line(&search, command[i]);
	}
}
