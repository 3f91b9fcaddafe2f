#include <poll.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "serve/access/peer.h"
#include "serve/access/tcp_sockets.h"

#define STRANGER 4322

struct pair {
	int client, accepted;
	uid_t uid; /* the client's */
};

static void close_pair(struct pair *pair)
{
	cleanup_fd(&pair->client);
	cleanup_fd(&pair->accepted);
}

static struct pair connect_pair(const char *listen_at, const char *connect_to)
{
	struct pair pair = { .uid = geteuid() ?: STRANGER };
	__cleanup(cleanup_fd) int listener = -1;
	union socket_address server, wanted;
	struct error error;

	assert_int_equal(address__parse(&server, listen_at, &error), 0);
	assert_int_equal(address__parse(&wanted, connect_to, &error), 0);
	listener = address__listen(&server, &error);
	if (listener < 0 && server.any.sa_family == AF_INET6)
		skip();
	/* Both kinds of address have it in the same place. */
	wanted.v4.sin_port = server.v4.sin_port;
	setfsuid(pair.uid);
	pair.client = socket(wanted.any.sa_family, SOCK_STREAM, 0);
	setfsuid(geteuid());
	assert_int_equal(connect(pair.client, &wanted.any, sizeof(wanted)), 0);
	assert_int_equal(poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, -1), 1);
	pair.accepted = accept(listener, NULL, NULL);
	return pair;
}

static struct peer peer_of(const struct pair *pair)
{
	struct peer peer;

	peer__identify(&peer, pair->accepted);
	return peer;
}

static struct tcp_socket client_by(__typeof__(tcp_sockets__ask) *find, const struct pair *pair)
{
	union socket_address from = { 0 }, to = { 0 };
	struct tcp_socket found = { 0 };

	getpeername(pair->accepted, &from.any, &(socklen_t){ sizeof(from) });
	getsockname(pair->accepted, &to.any, &(socklen_t){ sizeof(to) });
	address__unmap(&from);
	address__unmap(&to);
	assert_int_equal(find(&from, &to, &found), 0);
	return found;
}

static void wait_for_hang_up(const struct pair *pair)
{
	assert_int_equal(poll(&(struct pollfd){ .fd = pair->accepted, .events = POLLRDHUP }, 1, -1),
			 1);
}

static void a_user_is_known_over_every_kind_of_loopback(void **state)
{
	static const char *const cases[][2] = {
		{ "127.0.0.1:0", "127.0.0.1:0" },
		{ "127.0.1.1:0", "127.0.1.1:0" },
		{ "[::1]:0", "[::1]:0" },
		{ "[::ffff:127.0.0.1]:0", "127.0.0.1:0" },
		{ "127.0.0.1:0", "[::ffff:127.0.0.1]:0" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		__cleanup(close_pair) struct pair pair = connect_pair(cases[i][0], cases[i][1]);

		assert_true(peer_of(&pair).is_known);
		assert_int_equal(peer_of(&pair).uid, pair.uid);
		assert_int_equal(client_by(tcp_sockets__ask, &pair).uid, pair.uid);
		assert_int_equal(client_by(tcp_sockets__search, &pair).uid, pair.uid);
		assert_true(client_by(tcp_sockets__search, &pair).has_inode);
	}
}

static void a_client_that_only_reads_is_known_until_it_closes(void **state)
{
	__cleanup(close_pair) struct pair pair = connect_pair("0", "0");

	(void)state;
	shutdown(pair.client, SHUT_WR);
	wait_for_hang_up(&pair);
	assert_int_equal(peer_of(&pair).uid, pair.uid);
	close(pair.client);
	pair.client = -1;
	assert_false(client_by(tcp_sockets__search, &pair).has_inode);
	assert_false(peer_of(&pair).is_known);
	assert_string_equal(peer_of(&pair).doubt, "your socket is closed");
}

static void a_listener_on_the_port_of_a_client_that_has_gone_is_not_taken_for_it(void **state)
{
	__cleanup(close_pair) struct pair pair = connect_pair("0", "0");
	union socket_address address = { 0 };
	struct error error;

	(void)state;
	getsockname(pair.client, &address.any, &(socklen_t){ sizeof(address) });
	setsockopt(pair.client, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
		   sizeof(struct linger));
	close(pair.client);
	pair.client = address__listen(&address, &error);
	assert_true(pair.client >= 0);
	wait_for_hang_up(&pair);
	assert_false(peer_of(&pair).is_known);
}

static void a_user_from_outside_the_user_namespace_is_not_known(void **state)
{
	__cleanup(close_pair) struct pair pair = connect_pair("0", "0");
	pid_t child = fork();
	int status;

	(void)state;
	if (child == 0)
		_exit(unshare(CLONE_NEWUSER) ? 2
					     : !strstr(peer_of(&pair).doubt ?: "", "namespace"));
	assert_int_equal(waitpid(child, &status, 0), child);
	if (WEXITSTATUS(status) == 2)
		skip();
	assert_int_equal(status, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_user_is_known_over_every_kind_of_loopback),
		cmocka_unit_test(a_client_that_only_reads_is_known_until_it_closes),
		cmocka_unit_test(
			a_listener_on_the_port_of_a_client_that_has_gone_is_not_taken_for_it),
		cmocka_unit_test(a_user_from_outside_the_user_namespace_is_not_known),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
