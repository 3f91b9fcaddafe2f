/*
 * The first byte picks how a valid request begins, or that none does. The rest follows it to a real
 * server, over a socket of this process's own.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "serve/server.h"

#define POLLS 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const openings[][2] = {
	{ "", "" },
	{ "GET /", "" },
	{ "GET /report?", " HTTP/1.1\r\nAuthorization: Bearer t\r\n\r\n" },
	{ "GET /debug/pprof/profile?", " HTTP/1.1\r\nAuthorization: Bearer t\r\n\r\n" },
	{ "HEAD /report.", " HTTP/1.0\r\nAuthorization: Bearer t\r\n\r\n" },
	{ "GET /metrics HTTP/1.1\r\nAuthorization: Basic ", "\r\n\r\n" },
	{ "GET /metrics HTTP/1.1\r\nHost: ", "\r\n\r\n" },
	{ "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", "" },
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct server_options options = { .access.is_loopback = true, .keep_ns = 600 * NS_PER_S };
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	socklen_t length = sizeof(address);
	const char *const *opening;
	struct server *server;
	int listening, client;

	if (!size)
		return 0;
	opening = openings[data[0] % ARRAY_SIZE(openings)];
	options.access.token[0] = data[0] & 0x80 ? 't' : '\0';
	signal(SIGPIPE, SIG_IGN);
	listening = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	client = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	/* With no name, the kernel picks one. */
	if (bind(listening, (void *)&address, sizeof(address.sun_family)) || listen(listening, 1) ||
	    getsockname(listening, (void *)&address, &length) ||
	    connect(client, (void *)&address, length) ||
	    !(server = server__new(&options, listening)))
		abort();
	/* With no clock yet, a report waits, and nothing is forked. */
	listeners__emit(server__listeners(server), EVENT(start, .rate_hz = 19));
	send(client, opening[0], strlen(opening[0]), 0);
	send(client, data + 1, size - 1, 0);
	send(client, opening[1], strlen(opening[1]), 0);
	if (data[0] & 0x40)
		cleanup_fd(&client);
	for (int i = 0; i < POLLS; i++)
		server__poll(server);
	server__free(server);
	cleanup_fd(&client);
	return 0;
}
