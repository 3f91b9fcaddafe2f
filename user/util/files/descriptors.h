/* The descriptors that this process has open. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Closes each from `first` on that is not among `kept`, where a negative number stands for none. */
void descriptors__close_others(int first, const int *kept, size_t count);

/* Raises the soft limit on open files to the hard one. Tracing takes some for each process. */
void descriptors__raise_limit(void);

/* Forks, and gives each process its end of a new socket. Returns as fork does, or -errno. */
pid_t descriptors__fork_with_socket(int type, int *socket);

/* These pass a message and a descriptor, which is -1 for none. They return as sendmsg does. */
ssize_t descriptors__send(int socket, void *bytes, size_t size, int fd);
ssize_t descriptors__receive(int socket, void *bytes, size_t size, int *fd, int flags);

/* A new file in memory with these contents, or a negative number. */
int descriptors__of_bytes(const char *name, const void *bytes, size_t size);
