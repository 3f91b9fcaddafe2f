#include "serve/peer.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#include "serve/address.h"

/* In every network namespace. With it, the lookup finds the socket that gets our packets. */
#define LOOPBACK_INTERFACE 1

struct question {
	struct nlmsghdr header;
	struct inet_diag_req_v2 request;
};

struct answer {
	struct nlmsghdr header;
	union {
		struct nlmsgerr failure;
		struct inet_diag_msg socket;
	};
};

static bool read_end(int (*get)(int, __SOCKADDR_ARG, socklen_t *), int fd, union address *address)
{
	if (get(fd, &address->any, &(socklen_t){ sizeof(*address) }))
		return false;
	address__unmap(address);
	return address__is_loopback(address);
}

static void put_end(const union address *address, __be32 host[4], __be16 *port)
{
	bool is_v6 = address->any.sa_family == AF_INET6;

	*port = is_v6 ? address->v6.sin6_port : address->v4.sin_port;
	if (is_v6)
		memcpy(host, &address->v6.sin6_addr, sizeof(address->v6.sin6_addr));
	else
		host[0] = address->v4.sin_addr.s_addr;
}

/* The kernel has answered by the time that send() returns, and nobody else may write to us. */
static int find_socket(const union address *from, const union address *to,
		       struct inet_diag_msg *found)
{
	__cleanup(cleanup_fd) int kernel =
		socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct question question = {
		.header = { sizeof(question), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0 },
		.request = { .sdiag_family = from->any.sa_family,
			     .sdiag_protocol = IPPROTO_TCP,
			     .id.idiag_if = LOOPBACK_INTERFACE,
			     .id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
	};
	struct inet_diag_sockid *id = &question.request.id;
	struct answer answer = { 0 };

	put_end(from, id->idiag_src, &id->idiag_sport);
	put_end(to, id->idiag_dst, &id->idiag_dport);
	if (kernel < 0 || send(kernel, &question, sizeof(question), 0) < 0 ||
	    recv(kernel, &answer, sizeof(answer), 0) < 0)
		return -errno;
	if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return answer.failure.error ?: -EPROTO;
	*found = answer.socket;
	return 0;
}

/* A closed socket has no inode and can show uid 0. Without a match, a listener is given. */
static bool is_open(const struct inet_diag_msg *socket)
{
	return socket->idiag_inode &&
	       (socket->idiag_state == TCP_ESTABLISHED || socket->idiag_state == TCP_FIN_WAIT1 ||
		socket->idiag_state == TCP_FIN_WAIT2);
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
	union address from = { 0 }, to = { 0 };
	struct inet_diag_msg found = { 0 };
	int status;

	*peer = (struct peer){ .is_local = read_end(getpeername, connection, &from) &&
					   read_end(getsockname, connection, &to) };
	if (!peer->is_local)
		return;
	status = find_socket(&from, &to, &found);
	if (status == -ENOENT)
		error__set(&peer->doubt, status, "the kernel's tcp_diag does not know your socket");
	else if (status)
		error__system(&peer->doubt, status, "cannot ask the kernel over AF_NETLINK");
	else if (!is_open(&found) || !is_connected(connection))
		error__set(&peer->doubt, -ENOTCONN, "your socket is closed");
	else if (may_be_unmapped(found.idiag_uid))
		error__set(&peer->doubt, -EOVERFLOW, "you may be outside serve's user namespace");
	else
		peer->is_known = true;
	peer->uid = peer->is_known ? found.idiag_uid : (uid_t)-1;
}
