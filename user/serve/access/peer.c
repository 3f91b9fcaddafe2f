#include "serve/access/peer.h"

#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#include "serve/access/tcp_sockets.h"

static bool read_end(int (*get)(int, __SOCKADDR_ARG, socklen_t *), int fd,
		     union socket_address *address)
{
	if (get(fd, &address->any, &(socklen_t){ sizeof(*address) }))
		return false;
	address__unmap(address);
	return address__is_loopback(address);
}

static bool is_open(const struct tcp_socket *socket)
{
	return socket->has_inode &&
	       (socket->state == TCP_ESTABLISHED || socket->state == TCP_FIN_WAIT1 ||
		socket->state == TCP_FIN_WAIT2);
}

/* After a reset, the same addresses and ports may be those of somebody else's connection. */
static bool is_connected(int fd)
{
	struct tcp_info info;

	return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }) == 0 &&
	       (info.tcpi_state == TCP_ESTABLISHED || info.tcpi_state == TCP_CLOSE_WAIT);
}

/* The last number on the file's first line, or `otherwise`. */
static unsigned long last_number_in(const char *path, unsigned long otherwise)
{
	__cleanup(cleanup_file) FILE *file = fopen(path, "re");
	char line[64];

	if (!file || !fgets(line, sizeof(line), file))
		return otherwise;
	return strtoul(strrchr(line, ' ') ?: line, NULL, 10);
}

/* In a user namespace, every user from outside it shows as the same one. */
static bool may_be_unmapped(uid_t uid)
{
	return last_number_in("/proc/self/uid_map", 0) != UINT32_MAX &&
	       last_number_in("/proc/sys/kernel/overflowuid", uid) == uid;
}

void peer__identify(struct peer *peer, int connection)
{
	union socket_address from = { 0 }, to = { 0 };
	struct tcp_socket found = { 0 };

	*peer = (struct peer){ .is_local = read_end(getpeername, connection, &from) &&
					   read_end(getsockname, connection, &to),
			       .uid = (uid_t)-1 };
	if (!peer->is_local)
		return;
	if (tcp_sockets__ask(&from, &to, &found) && tcp_sockets__search(&from, &to, &found))
		peer->doubt = "the kernel does not list your socket";
	else if (!is_open(&found) || !is_connected(connection))
		peer->doubt = "your socket is closed";
	else if (may_be_unmapped(found.uid))
		peer->doubt = "you may be outside serve's user namespace";
	else
		*peer = (struct peer){ .is_local = true, .is_known = true, .uid = found.uid };
}
