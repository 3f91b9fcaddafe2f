/* The files in which a command will probably find its Ruby, worked out without running it. */
#pragma once

/*
 * Calls `visit` with each program that the command names, each script's interpreter, and the
 * libruby of each. A descriptor is open for the length of the visit.
 */
void command_files__each(char *const *command,
			 void (*visit)(int fd, const char *path, void *context), void *context);
