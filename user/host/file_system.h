/* Tells a local file system from one that waits for a server, as FUSE and NFS do. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "util/common.h"

/* As fstat, but from what the kernel has cached, so it asks no server. Takes an O_PATH one too. */
int file_system__status(int fd, struct stat *status);

/* Whether the file of an O_PATH descriptor, which that process has, is known to need no server. */
bool file_system__is_local(pid_t pid, int fd, const char *warning);
