#include "serve/access/tcp_sockets.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"

/* In every network namespace. With it, the lookup finds the socket that gets our packets. */
#define LOOPBACK_INTERFACE 1

struct diag_question {
	struct nlmsghdr header;
	struct inet_diag_req_v2 request;
};

struct diag_answer {
	struct nlmsghdr header;
	union {
		struct nlmsgerr failure;
		struct inet_diag_msg socket;
	};
};

/* Of /proc/net/tcp, after the two ends. */
enum tcp_column {
	STATE,
	QUEUES,
	TIMER,
	RETRANSMITS,
	UID,
	TIMEOUT,
	INODE,
	COLUMN_COUNT
};

static void put_end(const union socket_address *address, __be32 host[4], __be16 *port)
{
	bool is_v6 = address->any.sa_family == AF_INET6;

	*port = is_v6 ? address->v6.sin6_port : address->v4.sin_port;
	if (is_v6)
		memcpy(host, &address->v6.sin6_addr, sizeof(address->v6.sin6_addr));
	else
		host[0] = address->v4.sin_addr.s_addr;
}

/* The kernel has answered by the time that send() returns, and nobody else may write to us. */
int tcp_sockets__ask(const union socket_address *from, const union socket_address *to,
		     struct tcp_socket *found)
{
	__cleanup(cleanup_fd) int kernel =
		socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct diag_question question = {
		.header = { sizeof(question), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0 },
		.request = { .sdiag_family = from->any.sa_family,
			     .sdiag_protocol = IPPROTO_TCP,
			     .id.idiag_if = LOOPBACK_INTERFACE,
			     .id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
	};
	struct inet_diag_sockid *id = &question.request.id;
	struct diag_answer answer = { 0 };

	put_end(from, id->idiag_src, &id->idiag_sport);
	put_end(to, id->idiag_dst, &id->idiag_dport);
	if (kernel < 0 || send(kernel, &question, sizeof(question), 0) < 0 ||
	    recv(kernel, &answer, sizeof(answer), 0) < 0)
		return -errno;
	if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return answer.failure.error ?: -EPROTO;
	*found = (struct tcp_socket){ answer.socket.idiag_state, answer.socket.idiag_inode,
				      answer.socket.idiag_uid };
	return 0;
}

/* As the kernel prints it: each word of the address as a number. */
static void print_end(struct buffer *out, const union socket_address *address, bool as_v6)
{
	bool is_mapped = as_v6 && address->any.sa_family == AF_INET;
	__be32 host[4] = { 0, 0, is_mapped ? htonl(UINT16_MAX) : 0 };
	__be16 port;

	put_end(address, is_mapped ? host + 3 : host, &port);
	for (size_t i = 0; i < (as_v6 ? ARRAY_SIZE(host) : 1); i++)
		buffer__printf(out, "%08X", host[i]);
	buffer__printf(out, ":%04X ", ntohs(port));
}

static bool parse_columns(char *text, struct tcp_socket *found)
{
	const char *columns[COLUMN_COUNT];

	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		columns[i] = strtok_r(text, " ", &text);
		if (!columns[i])
			return false;
	}
	*found = (struct tcp_socket){ strtoul(columns[STATE], NULL, 16),
				      strtoull(columns[INODE], NULL, 10),
				      strtoul(columns[UID], NULL, 10) };
	return true;
}

static bool search_table(const union socket_address *from, const union socket_address *to,
			 bool is_v6, struct tcp_socket *found)
{
	__cleanup(cleanup_file) FILE *table =
		fopen(is_v6 ? "/proc/net/tcp6" : "/proc/net/tcp", "re");
	__cleanup(buffer__free) struct buffer ends = { 0 };
	char line[256];

	buffer__add(&ends, ": ");
	print_end(&ends, from, is_v6);
	print_end(&ends, to, is_v6);
	while (table && fgets(line, sizeof(line), table)) {
		char *match = strstr(line, ends.bytes);

		if (match)
			return parse_columns(match + ends.length, found);
	}
	return false;
}

int tcp_sockets__search(const union socket_address *from, const union socket_address *to,
			struct tcp_socket *found)
{
	if (from->any.sa_family == AF_INET && search_table(from, to, false, found))
		return 0;
	return search_table(from, to, true, found) ? 0 : -ENOENT;
}
