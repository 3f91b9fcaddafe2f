#include "serve/push/settings/receiver.h"

#include <errno.h>
#include <event2/http.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "serve/push/settings/pair_list.h"
#include "util/files/secret_file.h"

#define MAX_URL_BYTES 4096
#define MAX_CREDENTIALS_BYTES (16 << 10)
#define MAX_PEM_BYTES (4 << 20)
#define DEFAULT_TIMEOUT_MS 10000
/* A request without a limit could hold the queue for ever. */
#define MAX_TIMEOUT_MS 600000

static const struct {
	const char *noun, *variable, *mark;
} tls_files[TLS_FILE_COUNT] = {
	[TLS_CA] = { "CA certificate", "CERTIFICATE", "CERTIFICATE-----" },
	[TLS_CERTIFICATE] = { "client certificate", "CLIENT_CERTIFICATE", "CERTIFICATE-----" },
	[TLS_KEY] = { "client key", "CLIENT_KEY", "PRIVATE KEY-----" },
};

struct otel_variable {
	struct words name;
	const char *value; /* NULL if it is unset or empty */
	bool is_for_profiles;
};

/* The one for profiles, or else the one for every signal. */
static struct otel_variable variable(const char *ending)
{
	struct otel_variable found = { 0 };

	for (int i = 0; i < 2 && !found.value; i++) {
		const char *value;

		found.is_for_profiles = i == 0;
		found.name = words__format("OTEL_EXPORTER_OTLP_%s%s", i ? "" : "PROFILES_", ending);
		value = getenv(found.name.text);
		found.value = value && value[0] ? value : NULL;
	}
	return found;
}

static void cleanup_uri(struct evhttp_uri **uri)
{
	if (*uri)
		evhttp_uri_free(*uri);
}

static void add_path(struct evhttp_uri *uri, const char *path)
{
	__cleanup(buffer__free) struct buffer whole = { 0 };

	buffer__add(&whole, evhttp_uri_get_path(uri));
	while (whole.length && whole.bytes[whole.length - 1] == '/')
		buffer__truncate(&whole, whole.length - 1);
	if (whole.length < strlen(path) ||
	    strcmp(whole.bytes + whole.length - strlen(path), path) != 0)
		buffer__add(&whole, path);
	evhttp_uri_set_path(uri, whole.bytes);
}

/* No error quotes the URL, which may hold a secret. */
static int set_url(struct receiver *receiver, const char *url, const char *path,
		   struct error *error)
{
	__cleanup(cleanup_uri) struct evhttp_uri *uri = evhttp_uri_parse(url);
	const char *scheme = uri ? evhttp_uri_get_scheme(uri) : NULL;
	const char *host = uri ? evhttp_uri_get_host(uri) : NULL;
	char joined[MAX_URL_BYTES];
	int port;

	if (!scheme || !text__is_among_in_any_case(scheme, WORDS("http", "https")) || !host ||
	    !host[0] || !evhttp_uri_get_port(uri))
		return error__set(error, -EINVAL,
				  "the URL is not of the form http[s]://HOST[:PORT][/PATH]");
	if (evhttp_uri_get_userinfo(uri)) {
		error__set(error, -EINVAL, "the URL has a login, which every user here could read");
		return error__cure(error, "Put it in a file of credentials, as USER:PASSWORD.");
	}
	if (path)
		add_path(uri, path);
	if (!evhttp_uri_join(uri, joined, sizeof(joined)))
		return error__set(error, -EINVAL, "the URL is too long");
	receiver->url = xstrdup(joined);
	receiver->has_tls = strcasecmp(scheme, "https") == 0;
	port = evhttp_uri_get_port(uri);
	receiver->place = xasprintf("%s:%d", host, port > 0 ? port : receiver->has_tls ? 443 : 80);
	receiver->is_loopback = text__is_among_in_any_case(host, WORDS("localhost", "[::1]")) ||
				(fnmatch("127.*", host, 0) == 0 && !host[strspn(host, DIGITS ".")]);
	return 0;
}

static int take_url_from_environment(struct receiver *receiver, const char *path,
				     struct error *error)
{
	struct otel_variable endpoint = variable("ENDPOINT"), protocol = variable("PROTOCOL");

	if (!endpoint.value)
		return error__set(error, -EINVAL, "%s is not set", endpoint.name.text);
	if (protocol.value && strncasecmp(protocol.value, "http/", strlen("http/")) != 0) {
		error__set(error, -EINVAL, "%s is %s, and rbloupe speaks http/protobuf",
			   protocol.name.text, protocol.value);
		return error__cure(error,
				   "Give the URL of the receiver's HTTP port, usually 4318.");
	}
	if (set_url(receiver, endpoint.value, endpoint.is_for_profiles ? NULL : path, error))
		return error__blame(error, endpoint.name.text);
	return 0;
}

static int take_header(void *context, const char *name, const char *value, struct error *error)
{
	return headers__set(context, name, value, true, error);
}

static int read_environment(struct receiver *receiver, struct error *error)
{
	struct otel_variable headers = variable("HEADERS"), timeout = variable("TIMEOUT");
	struct otel_variable compression = variable("COMPRESSION");

	if (headers.value &&
	    pair_list__parse(headers.value, take_header, &receiver->headers, error))
		return error__blame(error, headers.name.text);
	if (compression.value &&
	    !text__is_among_in_any_case(compression.value, WORDS("gzip", "none")))
		return error__set(error, -EINVAL, "%s must be gzip or none", compression.name.text);
	receiver->is_gzipped = strcasecmp(compression.value ?: "gzip", "gzip") == 0;
	if (!timeout.value)
		return 0;
	if (timeout.value[strspn(timeout.value, DIGITS)])
		return error__set(error, -EINVAL, "%s must be a number of milliseconds",
				  timeout.name.text);
	receiver->timeout_ms = strtoull(timeout.value, NULL, 10);
	if (!receiver->timeout_ms || receiver->timeout_ms > MAX_TIMEOUT_MS)
		receiver->timeout_ms = MAX_TIMEOUT_MS;
	return 0;
}

static int read_credentials(struct receiver *receiver, const char *path, struct error *error)
{
	__cleanup(buffer__free) struct buffer contents = { 0 };
	int status = secret_file__read(path, MAX_CREDENTIALS_BYTES, &contents);

	/* What was given for a path may be the credentials themselves. */
	if (status)
		return error__system(error, status, "cannot read the file of credentials");
	if (headers__authorize(&receiver->headers, buffer__string(&contents), contents.length,
			       error))
		return error__blame(error, path);
	return 0;
}

static int read_tls_file(struct receiver *receiver, enum tls_file file, const char *path,
			 struct error *error)
{
	struct buffer *pem = &receiver->tls[file];
	int status = secret_file__read(path, MAX_PEM_BYTES, pem);

	if (status)
		return error__system(error, status, "cannot read the %s in %s",
				     tls_files[file].noun,
				     strstr(path, "-----") ? "what is no path" : path);
	if (!strstr(buffer__string(pem), tls_files[file].mark))
		return error__set(error, -EINVAL, "%s holds no %s in PEM format", path,
				  tls_files[file].noun);
	if (file == TLS_KEY && strstr(pem->bytes, "ENCRYPTED"))
		return error__set(error, -EINVAL, "the key in %s needs a passphrase", path);
	buffer__add(pem, "\n");
	return 0;
}

static int read_tls_files(struct receiver *receiver, const struct receiver_options *options,
			  bool is_otlp, struct error *error)
{
	for (enum tls_file file = 0; file < TLS_FILE_COUNT; file++) {
		const char *path = options->tls_files[file]
					   ?: is_otlp ? variable(tls_files[file].variable).value
						      : NULL;

		if (path && read_tls_file(receiver, file, path, error))
			return error->code;
	}
	if (!receiver->tls[TLS_CERTIFICATE].length != !receiver->tls[TLS_KEY].length)
		return error__set(error, -EINVAL,
				  "a client certificate and its key need each other");
	return 0;
}

int receiver__set_up(struct receiver *receiver, const struct receiver_options *options,
		     const char *path, bool is_otlp, struct error *error)
{
	int status = is_otlp && strcmp(options->url, URL_FROM_ENVIRONMENT) == 0
			     ? take_url_from_environment(receiver, path, error)
			     : set_url(receiver, options->url, path, error);

	receiver->timeout_ms = DEFAULT_TIMEOUT_MS;
	if (status == 0 && is_otlp)
		status = read_environment(receiver, error);
	if (status == 0 && options->credentials_file)
		status = read_credentials(receiver, options->credentials_file, error);
	if (status == 0 && options->tenant &&
	    headers__set(&receiver->headers, "X-Scope-OrgID", options->tenant, false, error))
		status = error__blame(error, "the tenant");
	if (status == 0 && receiver->has_tls)
		status = read_tls_files(receiver, options, is_otlp, error);
	return status;
}

void receiver__free(struct receiver *receiver)
{
	free(receiver->url);
	free(receiver->place);
	headers__free(&receiver->headers);
	for (enum tls_file file = 0; file < TLS_FILE_COUNT; file++)
		buffer__free(&receiver->tls[file]);
}
