#include "serve/address.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BACKLOG 128

static bool parse_host(union socket_address *address, char *host, uint16_t port)
{
	size_t length = strlen(host);

	if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
		host[length - 1] = '\0';
		address->v6 =
			(struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
		return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
	}
	address->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
	if (strcasecmp(host, "localhost") == 0) {
		address->v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		return true;
	}
	return !length || inet_pton(AF_INET, host, &address->v4.sin_addr) == 1;
}

int address__parse(union socket_address *address, const char *text, struct error *error)
{
	const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
	__cleanup(cleanup_free) char *host =
		colon ? xstrndup(text, colon - text) : xstrdup("localhost");
	unsigned long port = strtoul(digits, NULL, 10);

	if (!digits[0] || digits[strspn(digits, "0123456789")] || port > UINT16_MAX)
		error__set(error, -EINVAL, "\"%s\" does not end in a port from 0 to 65535", text);
	else if (!parse_host(address, host, port))
		error__set(error, -EINVAL, "\"%s\" does not begin with a numeric address", text);
	else
		return 0;
	error__cure(error, "Write it as 127.0.0.1:9436, [::1]:9436, or :9436 for every address.");
	return -EINVAL;
}

void address__unmap(union socket_address *address)
{
	struct sockaddr_in6 v6 = address->v6;

	if (v6.sin6_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr))
		address->v4 = (struct sockaddr_in){ .sin_family = AF_INET,
						    .sin_port = v6.sin6_port,
						    .sin_addr.s_addr = v6.sin6_addr.s6_addr32[3] };
}

bool address__is_loopback(const union socket_address *address)
{
	union socket_address plain = *address;

	address__unmap(&plain);
	if (plain.any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&plain.v6.sin6_addr);
	return plain.any.sa_family == AF_INET &&
	       ntohl(plain.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

char *address__text(const union socket_address *address)
{
	char host[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET6)
		return xasprintf("[%s]:%u",
				 inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host)),
				 ntohs(address->v6.sin6_port));
	return xasprintf("%s:%u", inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host)),
			 ntohs(address->v4.sin_port));
}

int address__listen(union socket_address *address, struct error *error)
{
	__cleanup(cleanup_free) char *text = address__text(address);
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(*address);
	int status;

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
	    bind(fd, &address->any, size) == 0 && listen(fd, BACKLOG) == 0 &&
	    getsockname(fd, &address->any, &size) == 0)
		return fd;
	status = error__system(error, -errno, "cannot listen on %s", text);
	error__cure(error,
		    status == -EADDRINUSE
			    ? "Is rbloupe serving there already? --listen takes another port."
			    : "--listen takes another address or port.");
	cleanup_fd(&fd);
	return status;
}
