#include "history/sync.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "util/files/invoker.h"
#include "util/log.h"

#define NOT_RUN 127
#define GIT(store, quiet, ...) \
	run_git((store), (quiet), (const char *const[]){ "git", __VA_ARGS__, NULL })

/* Gives its exit status. Whatever it says is a message, and not data. */
static int run_git(const struct store *store, bool quiet, const char *const *words)
{
	struct invoker invoker = invoker__get();
	pid_t pid = fork();
	int status;

	if (pid == 0) {
		store__lend(store);
		if (quiet)
			dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
		dup2(STDERR_FILENO, STDOUT_FILENO);
		if (fchdir(store->folder) == 0 &&
		    (!invoker.through_sudo || invoker__become(&invoker)))
			execvp(words[0], (char *const *)words);
		_exit(NOT_RUN);
	}
	return pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status)
									       : NOT_RUN;
}

static int push(const struct store *store, struct error *error)
{
	bool has_upstream = GIT(store, true, "rev-parse", "--verify", "@{upstream}") == 0;

	if ((has_upstream ? GIT(store, false, "push", "--quiet")
			  : GIT(store, false, "push", "--quiet", "--set-upstream", "origin",
				"HEAD")) == 0) {
		log__info("Pushed.");
		return 0;
	}
	error__set(error, -EIO, "git could not push %s", store->path);
	return error__cure(error, "The commit is kept. If the remote has moved on, run `git pull "
				  "--rebase` there, and sync again.");
}

/* In a folder that is no history, such as the current one, it would commit somebody's work. */
static int check_history(const struct store *store, struct error *error)
{
	__cleanup(series_ids__free) struct series_ids ids = { 0 };
	int status = store__list(store, NULL, &ids, error);

	for (size_t i = 0; i < ids.count && status == 0; i++) {
		__cleanup(series__free) struct series series = { 0 };

		status = store__load(store, &ids.items[i], &series, error);
	}
	return status;
}

/* `git add` would call the conflicts solved, markers and all. */
static int check_merged(const struct store *store, struct error *error)
{
	if (GIT(store, true, "diff", "--cached", "--quiet", "--diff-filter=U", "--", ".") == 0)
		return 0;
	error__set(error, -EBUSY, "%s has conflicts that are not solved", store->path);
	return error__cure(error,
			   "`git status` lists them. Finish the merge or rebase, and sync again.");
}

int history__sync(const struct store *store, const char *message, bool wants_push,
		  struct error *error)
{
	__cleanup(cleanup_free) char *usual =
		xasprintf("Update JIT stats for %u", history_date__of(time(NULL)));
	int found = GIT(store, false, "rev-parse"), status;

	if (found == NOT_RUN)
		return error__set(error, -ENOENT, "cannot run git; install it");
	if (found) {
		error__set(error, -ENOENT, "%s is not in a git repository that can be used",
			   store->path);
		return error__cure(error, "Run `git init` there, or clone one.");
	}
	status = check_merged(store, error) ?: check_history(store, error);
	if (status)
		return status;
	if (GIT(store, false, "add", "--all", "--", "."))
		return error__set(error, -EIO, "git could not add the changes in %s", store->path);
	/* What is staged elsewhere in the repository stays so. */
	if (GIT(store, false, "diff", "--cached", "--quiet", "--", ".") == 0)
		log__info("There is nothing to commit in %s", store->path);
	else if (GIT(store, false, "commit", "--quiet", "--message", message ?: usual, "--", "."))
		return error__set(error, -EIO, "git could not commit the changes in %s",
				  store->path);
	else
		log__info("Committed the changes in %s", store->path);
	return wants_push ? push(store, error) : 0;
}
