/*
 * Who may read the files that this process makes: nobody who could not read every recording and
 * history file that it has read so far. Like the umask, which also applies, it is of the process.
 */
#pragma once

#include "util/common.h"

/* Notes an input. One that is no regular file, or has an ACL, counts as its owner's alone. */
void privacy__inherit(int fd);

/* The same for an input that is private, as a running process is. */
void privacy__restrict(void);

/* Opens up a new file or folder, which must be its owner's alone, as far as the inputs allow. */
void privacy__apply(int fd);

/* The same for a file that takes the place of another user's, which counts as one more input. */
void privacy__apply_within(int fd, int replaced);

/* Gives such a file the readers of the one that it replaces, or fewer if it cannot. */
void privacy__copy(int fd, int replaced);
