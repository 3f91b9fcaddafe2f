/*
 * The files that other processes run. One on FUSE, NFS or the like is "remote": to open, read or
 * even close it can block for ever, so rbloupe holds it with O_PATH, and reads a copy.
 *
 * Each function gives a new descriptor, or a negative errno: -ENOEXEC for what is no regular file,
 * and -ETIMEDOUT for a server that does not answer. That gets a warning with the `path`, unless the
 * name is a Ruby's, whose caller has more to say.
 */
#pragma once

#include "host/proc.h"

/* Holds the file that is mapped there, though it be deleted or in another root. */
int target_file__hold_mapped(pid_t pid, const struct mapping *mapping);
int target_file__hold_program(pid_t pid);
int target_file__hold(const char *path);
/*
 * Holds a file by its path in a process's root, of which `root` is an O_PATH descriptor. No link
 * leads out of it. The process may have ended.
 */
int target_file__hold_in_root(pid_t pid, int root, const char *path);

bool target_file__is_remote(int held);

/*
 * A descriptor from which a held file can be read. With `is_wanted`, it is -ENOEXEC for a file that
 * this turns down, which is then not copied. It may run in another process.
 */
int target_file__open(int held, const char *path, bool (*is_wanted)(int fd));

/* All that there is to go by, of a file that cannot be read. */
bool target_file__is_named_like_ruby(const char *path);
