#include "serve/server.h"

#include <errno.h>
#include <event2/event.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "host/proc.h"
#include "serve/event_pipe.h"
#include "serve/metrics/collector.h"
#include "serve/reply.h"
#include "serve/report_queue.h"
#include "util/clock.h"
#include "util/embed.h"
#include "util/log.h"

#define MAX_HEADER_BYTES (16 << 10)
#define KEEP_ALIVE_NS (120 * NS_PER_S)
#define MAX_SILENCE_NS (5 * NS_PER_S)
#define EVERY_METHOD UINT16_MAX

EMBED(index_page, "user/serve/index.html");

struct server {
	struct server_options options;
	struct event_base *base;
	struct evhttp *http;
	struct event *tick, *child_ended;
	struct connections *connections;
	struct report_queue *queue;
	struct event_pipe_reader pipe;
	struct listeners listeners;
	struct recent_parts recent;
	struct collector *collector;
	uint64_t heard_ns; /* from the tracer; 0 until then */
};

static int check_tracer(const struct server *server, struct error *error)
{
	uint64_t silence_ns = clock__now() - server->heard_ns;

	if (!server->heard_ns)
		return error__set(error, -EAGAIN, "the tracer is still starting");
	if (silence_ns > MAX_SILENCE_NS)
		return error__set(error, -EAGAIN, "the tracer has been silent for %llu s",
				  silence_ns / NS_PER_S);
	return 0;
}

static double seconds_of(int whose)
{
	struct rusage usage = { 0 };

	getrusage(whose, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static bool is_forwarded(const struct evkeyvalq *headers)
{
	static const char *const marks[] = { "Forwarded", "Via", "X-Forwarded-For", "X-Real-IP" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (evhttp_find_header(headers, marks[i]))
			return true;
	return false;
}

static int check_access(const struct server *server, struct evhttp_request *asker, bool is_private,
			struct error *error)
{
	const struct evkeyvalq *headers = evhttp_request_get_input_headers(asker);
	struct credentials given = { .authorization = evhttp_find_header(headers, "Authorization"),
				     .host = evhttp_request_get_host(asker),
				     .is_forwarded = is_forwarded(headers) };

	if (!is_private)
		return access__check_open(&server->options.access, &given, error);
	peer__identify(&given.peer, connections__fd_of(asker));
	return access__check_private(&server->options.access, &given, error);
}

/* Endpoints are names of code, so their series are only for those who may read reports. */
static void send_metrics(struct server *server, struct evhttp_request *asker)
{
	__cleanup(buffer__free) struct buffer text = { 0 };
	struct server_cost cost = { seconds_of(RUSAGE_SELF) + seconds_of(RUSAGE_CHILDREN),
				    proc__resident(0).bytes };
	struct error refusal;
	bool is_admitted = check_access(server, asker, true, &refusal) == 0;

	collector__write(server->collector, cost, is_admitted, &text);
	if (server->options.pusher)
		pusher__write_metrics(server->options.pusher, &text);
	reply__text(asker, "text/plain; version=0.0.4; charset=utf-8", buffer__string(&text));
}

/* A new route is private unless it is named here. */
static bool is_open(const struct server *server, enum route route)
{
	return route == ROUTE_INDEX || (route == ROUTE_METRICS && !server->options.private_metrics);
}

/* Returns an HTTP status. */
static int judge(const struct server *server, struct evhttp_request *asker, struct request *request,
		 struct error *error)
{
	const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(asker);
	int status =
		request__parse(request, evhttp_uri_get_path(uri) ?: "", evhttp_uri_get_query(uri),
			       server->options.keep_ns / NS_PER_S, error);
	struct error refusal;
	int refused = 0;

	if (request->route != ROUTE_HEALTH)
		refused = check_access(server, asker,
				       status != -ENOENT && !is_open(server, request->route),
				       &refusal);
	if (refused) {
		status = refused;
		*error = refusal;
	}
	if (status == -EACCES) {
		reply__add_header(asker, "WWW-Authenticate", "Bearer realm=\"rbloupe\"");
		reply__add_header(asker, "WWW-Authenticate", "Basic realm=\"rbloupe\"");
		return HTTP_UNAUTHORIZED;
	}
	if (status)
		return status == -EPERM	   ? HTTP_FORBIDDEN
		       : status == -ENOENT ? HTTP_NOTFOUND
					   : HTTP_BADREQUEST;
	if (!(evhttp_request_get_command(asker) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD))) {
		reply__add_header(asker, "Allow", "GET, HEAD");
		error__set(error, -EINVAL, "only GET and HEAD are answered");
		return HTTP_BADMETHOD;
	}
	/* Counters that stand still would read as an idle host. */
	return request->route != ROUTE_INDEX && check_tracer(server, error) ? HTTP_SERVUNAVAIL
									    : HTTP_OK;
}

static void on_request(struct evhttp_request *asker, void *context)
{
	struct server *server = context;
	struct request request;
	struct error error;
	int status = judge(server, asker, &request, &error);

	connections__extend(server->connections, asker, KEEP_ALIVE_NS, false);
	if (status != HTTP_OK)
		reply__error(asker, status, &error);
	else if (request.route == ROUTE_INDEX)
		reply__text(asker, "text/html; charset=utf-8", index_page);
	else if (request.route == ROUTE_HEALTH)
		reply__text(asker, "text/plain; charset=utf-8", "ok\n");
	else if (request.route == ROUTE_METRICS)
		send_metrics(server, asker);
	else
		report_queue__add(server->queue, asker, &request);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
	struct server *server = context;

	(void)fd, (void)what;
	connections__sweep(server->connections);
	report_queue__advance(server->queue);
}

static void on_pipe(evutil_socket_t fd, short what, void *context)
{
	struct server *server = context;

	(void)what;
	if (event_pipe_reader__read(&server->pipe, fd, &server->listeners))
		report_queue__advance(server->queue);
	else
		event_base_loopbreak(server->base);
}

static void on_event(void *context, const struct event *event)
{
	struct server *server = context;

	if (event->kind == EVENT_start)
		malloc_trim(0);
	if (event->kind == EVENT_start || event->kind == EVENT_clock)
		server->heard_ns = clock__now();
}

static void log_for_libevent(int severity, const char *message)
{
	(severity == EVENT_LOG_ERR ? log__warning : log__debug)("libevent: %s", message);
}

static bool start_http(struct server *server, int socket)
{
	server->http = evhttp_new(server->base);
	server->tick = event_new(server->base, -1, EV_PERSIST, on_tick, server);
	server->child_ended = evsignal_new(server->base, SIGCHLD, on_tick, server);
	if (!server->http || !server->tick || !server->child_ended)
		return false;
	server->connections = connections__new(server->http);
	server->queue = report_queue__new(&server->recent, server->connections);
	evhttp_set_allowed_methods(server->http, EVERY_METHOD);
	evhttp_set_max_headers_size(server->http, MAX_HEADER_BYTES);
	evhttp_set_max_body_size(server->http, MAX_HEADER_BYTES);
	evhttp_set_gencb(server->http, on_request, server);
	return event_add(server->tick, &(struct timeval){ .tv_sec = 1 }) == 0 &&
	       event_add(server->child_ended, NULL) == 0 &&
	       evhttp_accept_socket(server->http, socket) == 0;
}

struct server *server__new(const struct server_options *options, int socket)
{
	static const struct listener_handlers handlers = { .on_event = on_event };
	struct server *server = xcalloc(1, sizeof(*server));

	server->options = *options;
	server->recent = (struct recent_parts){ .keep_ns = options->keep_ns,
						.most_bytes = options->keep_bytes };
	server->collector = collector__new();
	listeners__add(&server->listeners, recent_parts__listener(&server->recent));
	listeners__add(&server->listeners, collector__listener(server->collector));
	listeners__add(&server->listeners, (struct listener){ &handlers, server });
	if (options->pusher)
		listeners__add(&server->listeners, pusher__listener(options->pusher));
	event_set_log_callback(log_for_libevent);
	server->base = event_base_new();
	if (server->base && start_http(server, socket))
		return server;
	close(socket);
	server__free(server);
	return NULL;
}

void server__free(struct server *server)
{
	if (server->queue) {
		report_queue__cancel(server->queue);
		server__poll(server);
	}
	if (server->http)
		evhttp_free(server->http);
	if (server->tick)
		event_free(server->tick);
	if (server->child_ended)
		event_free(server->child_ended);
	if (server->base)
		event_base_free(server->base);
	report_queue__free(server->queue);
	free(server->connections);
	collector__free(server->collector);
	recent_parts__free(&server->recent);
	buffer__free(&server->pipe.pending);
	free(server);
}

void server__run(struct server *server, int pipe)
{
	struct event *readable =
		event_new(server->base, pipe, EV_READ | EV_PERSIST, on_pipe, server);

	if (!readable)
		return;
	if (event_add(readable, NULL) == 0)
		event_base_dispatch(server->base);
	event_free(readable);
}

const struct listeners *server__listeners(const struct server *server)
{
	return &server->listeners;
}

void server__poll(struct server *server)
{
	event_base_loop(server->base, EVLOOP_NONBLOCK);
}
