/* Runs a command, prints its error once, and turns its result into the exit status. */
#include <errno.h>

#include "cli/dispatch.h"
#include "util/log.h"
#include "util/out_of_memory.h"

/* Each is a file in cmd/. */
extern const struct command record_command, report_command, ps_command, top_command,
	snapshot_command, heap_command, diff_command, replay_command, convert_command,
	history_command, doctor_command, serve_command, help_command;

/* In the order that help lists them. */
static const struct command *const commands[] = {
	&record_command,   &report_command,
	&ps_command,	   &top_command,
	&snapshot_command, &heap_command,
	&diff_command,	   &replay_command,
	&convert_command,  &history_command,
	&doctor_command,   &serve_command,
	&help_command,	   NULL,
};

int main(int argc, char **argv)
{
	struct error error = { 0 };
	int result;

	out_of_memory__prepare();
	result = dispatch__run(commands, argc > 0 ? argv + 1 : argv, &error);
	if ((fflush(stdout) || ferror(stdout)) && result >= 0)
		result = error__system(&error, errno ? -errno : -EIO, "cannot write to stdout");
	if (result >= 0)
		return result;
	log__error(&error);
	return result == ERROR_USAGE ? STATUS_USAGE : STATUS_FAILED;
}
