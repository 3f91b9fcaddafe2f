/* Finds one TCP socket of this network namespace by its two ends, neither of them v4-mapped. */
#pragma once

#include "serve/address.h"

struct tcp_socket {
	uint8_t state;	/* TCP_ESTABLISHED and the like */
	bool has_inode; /* one that has been closed has none, and can show uid 0 */
	uid_t uid;
};

/*
 * A lookup over loopback, which needs AF_NETLINK and the module tcp_diag. Without a match it may
 * give a listener on that port. Returns 0 or a negative errno.
 */
int tcp_sockets__ask(const union socket_address *from, const union socket_address *to,
		     struct tcp_socket *found);

/* Needs only /proc, but reads through every socket. Returns 0 or -ENOENT. */
int tcp_sockets__search(const union socket_address *from, const union socket_address *to,
			struct tcp_socket *found);
