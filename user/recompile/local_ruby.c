#include "recompile/local_ruby.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/embed.h"
#include "util/files/invoker.h"

#define CURE "Give a Ruby 3.4 or 4.0 with --ruby PATH."
#define STATUS_NOT_RUN 127

EMBED(describe_ruby, "user/recompile/describe_ruby.rb");

/* NULL if it gave no answer. */
static json_t *ask(const char *name, int *status)
{
	struct invoker invoker = invoker__get();
	json_t *answer;
	int ends[2];
	pid_t pid;

	*status = 0;
	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	pid = fork();
	if (pid == 0) {
		dup2(ends[1], STDOUT_FILENO);
		unsetenv("RUBYOPT");
		if (!invoker.through_sudo || invoker__become(&invoker))
			execlp(name, name, "-W0", "-e", describe_ruby, NULL);
		_exit(STATUS_NOT_RUN);
	}
	close(ends[1]);
	answer = json_loadfd(ends[0], 0, NULL);
	close(ends[0]);
	if (pid > 0)
		waitpid(pid, status, 0);
	return answer;
}

static char *text_at(const json_t *object, const char *key)
{
	return xstrdup(json_string_value(json_object_get(object, key)) ?: "");
}

int local_ruby__find(struct local_ruby *ruby, const char *name, struct error *error)
{
	int status;
	json_auto_t *answer = ask(name, &status);
	json_t *path;
	size_t index;

	*ruby = (struct local_ruby){ .given = xstrdup(name),
				     .executable = text_at(answer, "executable"),
				     .version = text_at(answer, "version"),
				     .gem_path = text_at(answer, "gem_path"),
				     .has_yjit = json_is_true(json_object_get(answer, "yjit")),
				     .has_zjit = json_is_true(json_object_get(answer, "zjit")) };
	json_array_foreach(json_object_get(answer, "paths"), index, path)
		ARRAY_PUSH(ruby->paths, ruby->path_count, ruby->path_capacity,
			   xstrdup(json_string_value(path) ?: ""));
	if (WIFEXITED(status) && WEXITSTATUS(status) == STATUS_NOT_RUN)
		error__set(error, -ENOENT, "cannot run %s", name);
	else if (!ruby->version[0])
		error__set(error, -ENOEXEC, "%s does not answer as a Ruby does", name);
	else if (strncmp(ruby->version, "3.4.", 4) != 0 && strncmp(ruby->version, "4.0.", 4) != 0)
		error__set(error, -ENOTSUP, "%s is Ruby %s", name, ruby->version);
	else if (!json_is_true(json_object_get(answer, "fiddle")))
		error__set(error, -ENOTSUP, "%s cannot load Fiddle; `gem install fiddle` adds it",
			   name);
	else
		return 0;
	error__cure(error, CURE);
	return -ENOEXEC;
}

void local_ruby__free(struct local_ruby *ruby)
{
	for (size_t i = 0; i < ruby->path_count; i++)
		free(ruby->paths[i]);
	free(ruby->paths);
	free(ruby->given);
	free(ruby->executable);
	free(ruby->version);
	free(ruby->gem_path);
	*ruby = (struct local_ruby){ 0 };
}
