/* Runs a command, prints its error once, and turns its result into the exit status. */
#include <errno.h>

#include "cli/command.h"
#include "util/log.h"
#include "util/out_of_memory.h"

int main(int argc, char **argv)
{
	struct error error = { 0 };
	int result;

	out_of_memory__prepare();
	result = command__dispatch(argc > 0 ? argv + 1 : argv, &error);
	if ((fflush(stdout) || ferror(stdout)) && result >= 0)
		result = error__system(&error, errno ? -errno : -EIO, "cannot write to stdout");
	if (result >= 0)
		return result;
	log__error(&error);
	return result == ERROR_USAGE ? STATUS_USAGE : STATUS_FAILED;
}
