#include "static/addresses.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "util/common.h"

struct address {
	struct addrinfo info;
	union {
		struct sockaddr_in four;
		struct sockaddr_in6 six;
	};
};

static bool parse_host(struct address *address, const char *host, int family, uint16_t port)
{
	if (family != AF_INET6 && inet_pton(AF_INET, host, &address->four.sin_addr) == 1) {
		address->info.ai_family = address->four.sin_family = AF_INET;
		address->info.ai_addrlen = sizeof(address->four);
		address->four.sin_port = htons(port);
		return true;
	}
	address->info.ai_family = address->six.sin6_family = AF_INET6;
	address->info.ai_addrlen = sizeof(address->six);
	address->six.sin6_port = htons(port);
	return family != AF_INET && inet_pton(AF_INET6, host, &address->six.sin6_addr) == 1;
}

int parse_address(const char *host, const char *service, const struct addrinfo *hints,
		  struct addrinfo **result)
{
	static const char *const unnamed[2][2] = { { "127.0.0.1", "0.0.0.0" }, { "::1", "::" } };
	const struct addrinfo wanted = hints ? *hints : (struct addrinfo){ 0 };
	struct address *address;
	char *end;
	unsigned long port = strtoul(service ?: "0", &end, 10);

	if (*end || port > UINT16_MAX)
		return EAI_SERVICE;
	host = host ?: unnamed[wanted.ai_family == AF_INET6][(wanted.ai_flags & AI_PASSIVE) != 0];
	address = xcalloc(1, sizeof(*address));
	if (!parse_host(address, host, wanted.ai_family, (uint16_t)port)) {
		free(address);
		return EAI_NONAME;
	}
	address->info.ai_socktype = wanted.ai_socktype;
	address->info.ai_protocol = wanted.ai_protocol;
	address->info.ai_addr = (struct sockaddr *)&address->four;
	*result = &address->info;
	return 0;
}

void free_address(struct addrinfo *address)
{
	free(address);
}

struct servent *find_no_service(const char *name, const char *protocol)
{
	(void)name;
	(void)protocol;
	return NULL;
}

struct protoent *find_no_protocol(int number)
{
	(void)number;
	return NULL;
}
