#include "serve/reply.h"

#include <event2/buffer.h>
#include <string.h>

#include "util/escape.h"

void reply__add_header(struct evhttp_request *request, const char *name, const char *value)
{
	evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

void reply__send(struct evhttp_request *request, int status, const char *content_type)
{
	struct evbuffer *body = evhttp_request_get_output_buffer(request);

	reply__add_header(request, "Content-Type", content_type);
	reply__add_header(request, "X-Content-Type-Options", "nosniff");
	reply__add_header(request, "Cache-Control", "no-store");
	if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
		evbuffer_drain(body, evbuffer_get_length(body));
	evhttp_send_reply(request, status, NULL, NULL);
}

void reply__text(struct evhttp_request *request, const char *content_type, const char *text)
{
	evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
	reply__send(request, HTTP_OK, content_type);
}

static void add_line(struct evhttp_request *request, const char *text)
{
	__cleanup(cleanup_free) char *line = escape__printable_copy(text, strlen(text));

	evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", line);
}

void reply__error(struct evhttp_request *request, int status, const struct error *error)
{
	add_line(request, error->what);
	if (error->cure[0])
		add_line(request, error->cure);
	/* With this, pprof shows the text. */
	reply__add_header(request, "X-Go-Pprof", "1");
	reply__send(request, status, "text/plain; charset=utf-8");
}
