#include "serve/connections.h"

#include <event2/bufferevent.h>
#include <event2/event.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "util/clock.h"

#define FIRST_REQUEST_NS (10 * NS_PER_S)
/* Above the longest request. libevent goes on reading while it writes an answer. */
#define MAX_UNREAD_BYTES (32 << 10)

/* libevent does not say when it closes one. The inode shows whether its descriptor was reused. */
struct connection {
	ino_t inode; /* 0 for none */
	uint64_t since_ns, until_ns;
	bool busy;
};

struct connections {
	struct connection of_fd[MAX_DESCRIPTORS];
	size_t count;
};

struct new_connection {
	struct connections *connections;
	struct bufferevent *stream;
};

static ino_t inode_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 ? status.st_ino : 0;
}

static void forget(struct connections *connections, int fd)
{
	connections->count -= connections->of_fd[fd].inode != 0;
	connections->of_fd[fd].inode = 0;
}

/* libevent frees it when its next read or write fails. */
static void end(struct connections *connections, int fd)
{
	shutdown(fd, SHUT_RDWR);
	forget(connections, fd);
}

void connections__sweep(struct connections *connections)
{
	uint64_t now = clock__now();

	for (int fd = 0; connections->count && fd < MAX_DESCRIPTORS; fd++) {
		const struct connection *connection = &connections->of_fd[fd];

		if (connection->inode && inode_of(fd) != connection->inode)
			forget(connections, fd);
		else if (connection->inode && now > connection->until_ns)
			end(connections, fd);
	}
}

static void make_room(struct connections *connections)
{
	const struct connection *all = connections->of_fd;
	int idlest = -1;

	connections__sweep(connections);
	for (int fd = 0; connections->count >= MAX_CONNECTIONS && fd < MAX_DESCRIPTORS; fd++)
		if (all[fd].inode && !all[fd].busy &&
		    (idlest < 0 || all[fd].since_ns < all[idlest].since_ns))
			idlest = fd;
	if (idlest >= 0)
		end(connections, idlest);
}

static void admit(evutil_socket_t none, short what, void *context)
{
	__cleanup(cleanup_free) struct new_connection *arrival = context;
	struct connections *connections = arrival->connections;
	int fd = bufferevent_getfd(arrival->stream);
	uint64_t now = clock__now();

	(void)none, (void)what;
	if (fd >= MAX_DESCRIPTORS) {
		shutdown(fd, SHUT_RDWR);
	} else if (fd >= 0 && connections->of_fd[fd].inode != inode_of(fd)) {
		forget(connections, fd);
		if (connections->count >= MAX_CONNECTIONS)
			make_room(connections);
		connections->of_fd[fd] =
			(struct connection){ inode_of(fd), now, now + FIRST_REQUEST_NS, false };
		connections->count++;
	}
	bufferevent_decref(arrival->stream);
}

/* The stream gets its descriptor once this has returned, and before anything is read from it. */
static struct bufferevent *on_accept(struct event_base *base, void *context)
{
	struct bufferevent *stream = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
	struct new_connection *arrival;

	if (!stream)
		return NULL;
	arrival = COPY_OF((struct new_connection){ context, stream });
	bufferevent_setwatermark(stream, EV_READ, 0, MAX_UNREAD_BYTES);
	bufferevent_incref(stream);
	if (event_base_once(base, -1, EV_TIMEOUT, admit, arrival, NULL))
		admit(-1, 0, arrival);
	return stream;
}

struct connections *connections__new(struct evhttp *http)
{
	struct connections *connections = xcalloc(1, sizeof(*connections));

	evhttp_set_bevcb(http, on_accept, connections);
	return connections;
}

int connections__fd_of(struct evhttp_request *request)
{
	struct evhttp_connection *connection = evhttp_request_get_connection(request);

	return connection ? bufferevent_getfd(evhttp_connection_get_bufferevent(connection)) : -1;
}

void connections__extend(struct connections *connections, struct evhttp_request *request,
			 uint64_t ns, bool busy)
{
	int fd = connections__fd_of(request);
	struct connection *connection;

	if (fd < 0 || fd >= MAX_DESCRIPTORS)
		return;
	connection = &connections->of_fd[fd];
	connection->since_ns = clock__now();
	connection->until_ns = connection->since_ns + ns;
	connection->busy = busy;
}

bool connections__has_hung_up(struct evhttp_request *request)
{
	struct pollfd socket = { .fd = connections__fd_of(request), .events = POLLRDHUP };

	return socket.fd < 0 || poll(&socket, 1, 0) == 1;
}
