#include "serve/access/access.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <pwd.h>
#include <resolv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "util/files/secret_file.h"

#define MAX_FILE_BYTES (2 * (size_t)MAX_TOKEN_BYTES)

static int refuse_token(const char *path, const char *fault, struct error *error)
{
	error__set(error, -EINVAL, "the token in %s %s", path, fault);
	return error__cure(
		error,
		"It must be one word of printable ASCII, of up to %d characters, such as "
		"`openssl rand -hex 24` prints.",
		MAX_TOKEN_BYTES);
}

int access__read_token(struct access *access, const char *path, struct error *error)
{
	__cleanup(buffer__free) struct buffer contents = { 0 };
	int status = secret_file__read(path, MAX_FILE_BYTES, &contents);
	const char *word = buffer__string(&contents), *end = word + contents.length;

	if (status == -EFBIG || contents.length > MAX_TOKEN_BYTES)
		return refuse_token(path, "is too long", error);
	if (status)
		return error__system(error, status, "cannot read the token in %s", path);
	if (end == word)
		return refuse_token(path, "is empty", error);
	for (const char *at = word; at < end; at++)
		if (*at < '!' || *at > '~')
			return refuse_token(path,
					    isspace((unsigned char)*at)
						    ? "has several words or lines"
						    : "is not plain ASCII",
					    error);
	memcpy(access->token, word, end - word + 1);
	return 0;
}

int user_list__add(struct user_list *list, const char *name, struct error *error)
{
	const struct passwd *user = getpwnam(name);
	unsigned long long uid = user ? user->pw_uid : strtoull(name, NULL, 10);

	if (!user && (!name[0] || name[strspn(name, "0123456789")] || uid >= UINT32_MAX)) {
		error__set(error, -ENOENT, "there is no user called \"%s\"", name);
		return error__cure(error, "Give a user's name or uid.");
	}
	if (list->count == ARRAY_SIZE(list->items))
		return error__set(error, -E2BIG, "there can be at most %zu users", list->count);
	list->items[list->count++] = (uid_t)uid;
	return 0;
}

/* Its time depends on the length of what was given, and on nothing else. */
static bool is_token(const struct access *access, const char *given)
{
	size_t length = strlen(given);
	volatile unsigned char difference = length > MAX_TOKEN_BYTES;

	for (size_t i = 0; i <= length && i <= MAX_TOKEN_BYTES; i++)
		difference |= given[i] ^ access->token[i];
	return !difference;
}

static const char *after_scheme(const char *header, const char *scheme)
{
	size_t length = strlen(scheme);

	if (strncasecmp(header, scheme, length) != 0 || header[length] != ' ')
		return NULL;
	return header + length + strspn(header + length, " ");
}

/* A browser and pprof cannot send a bearer token, so it also serves as any user's password. */
static bool has_token(const struct access *access, const char *header)
{
	__cleanup(cleanup_free) char *login = xcalloc(strlen(header) + 1, 1);
	const char *bearer = after_scheme(header, "Bearer"), *colon;

	if (!access->token[0])
		return false;
	if (bearer)
		return is_token(access, bearer);
	if (b64_pton(after_scheme(header, "Basic") ?: "", (unsigned char *)login, strlen(header)) <
	    0)
		return false;
	colon = strchr(login, ':');
	return colon && is_token(access, colon + 1);
}

static bool names_this_host(const char *host)
{
	struct utsname system = { 0 };
	struct in_addr address;

	uname(&system);
	return host[0] == '[' || inet_pton(AF_INET, host, &address) == 1 ||
	       strcasecmp(host, "localhost") == 0 || strcasecmp(host, system.nodename) == 0;
}

/* A web page could point a name of its own at loopback, and read the answers. */
static int check_host(const char *host, struct error *error)
{
	if (!host || names_this_host(host))
		return 0;
	error__set(error, -EPERM, "%.80s is not a name of this host", host);
	return error__cure(error,
			   "Ask for localhost or an address, or start serve with --token-file.");
}

static bool is_allowed(const struct access *access, uid_t uid)
{
	for (size_t i = 0; i < access->users.count; i++)
		if (access->users.items[i] == uid)
			return true;
	return uid == 0 || uid == access->owner || uid == access->invoker;
}

static int check_user(const struct access *access, const struct credentials *given,
		      struct error *error)
{
	const struct peer *peer = &given->peer;

	if (peer->is_known && !given->is_forwarded) {
		if (is_allowed(access, peer->uid))
			return check_host(given->host, error);
		error__set(error, -EPERM, "uid %u may not read this", peer->uid);
		return error__cure(error, "Ask as root, or start serve with --allow-user %u.",
				   peer->uid);
	}
	if (given->is_forwarded)
		error__set(error, -EPERM, "through a proxy, this needs a token");
	else if (peer->is_local)
		error__set(error, -EPERM, "cannot tell who you are: %s", peer->doubt);
	else
		error__set(error, -EPERM, "beyond loopback, this needs a token");
	return error__cure(error, "Start serve with --token-file, and send that token.");
}

/* Only after a challenge does a browser send a password, so a token makes each refusal one. */
static int admit_by_token(const struct access *access, const char *authorization,
			  struct error *error)
{
	if (has_token(access, authorization ?: ""))
		return 0;
	if (!access->token[0])
		return -EPERM;
	error__set(error, -EACCES, "the token is %s", authorization ? "wrong" : "missing");
	return error__cure(error,
			   "Send \"Authorization: Bearer TOKEN\", or give it as the password.");
}

int access__check_private(const struct access *access, const struct credentials *given,
			  struct error *error)
{
	if (check_user(access, given, error) == 0)
		return 0;
	return admit_by_token(access, given->authorization, error);
}

int access__check_open(const struct access *access, const struct credentials *given,
		       struct error *error)
{
	if (!access->is_loopback || check_host(given->host, error) == 0)
		return 0;
	return admit_by_token(access, given->authorization, error);
}
