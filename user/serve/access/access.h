/* Who may ask the server for what. */
#pragma once

#include "serve/access/peer.h"
#include "util/error.h"

#define MAX_TOKEN_BYTES 1024
#define MAX_ALLOWED_USERS 256

struct user_list {
	uid_t items[MAX_ALLOWED_USERS];
	size_t count;
};

/* With a zeroed struct, only root gets names of code. */
struct access {
	char token[MAX_TOKEN_BYTES + 1];
	struct user_list users;
	uid_t owner, invoker; /* of the process that started the server, and of its sudo */
	bool is_loopback;     /* of the address that it listens on */
};

/* What a request says of its sender. Either string may be NULL. */
struct credentials {
	const char *authorization, *host;
	bool is_forwarded; /* a proxy has added its header */
	struct peer peer;
};

/* The token is the file's one word. */
int access__read_token(struct access *access, const char *path, struct error *error);

/* Takes a name or a uid. */
int user_list__add(struct user_list *list, const char *name, struct error *error);

/*
 * For a route with names of code, and for one without. They return 0, -EACCES if the token would
 * have helped, or else -EPERM.
 */
int access__check_private(const struct access *access, const struct credentials *given,
			  struct error *error);
int access__check_open(const struct access *access, const struct credentials *given,
		       struct error *error);
