/* Where profiles go, and what it takes to be let in there. Files are read at once, as root. */
#pragma once

#include "serve/push/settings/headers.h"

/* The URL that stands for the one in OpenTelemetry's variables. */
#define URL_FROM_ENVIRONMENT "env"

enum tls_file {
	TLS_CA,
	TLS_CERTIFICATE,
	TLS_KEY,
	TLS_FILE_COUNT,
};

/* As the user gave them. All but the URL may be NULL. */
struct receiver_options {
	const char *url, *credentials_file, *tenant;
	const char *tls_files[TLS_FILE_COUNT];
};

/* Zero it first. It owns all that it points to. */
struct receiver {
	char *url;
	char *place; /* "host:port", which unlike the URL cannot hold a secret */
	bool is_loopback, has_tls, is_gzipped;
	uint64_t timeout_ms;
	struct headers headers;
	struct buffer tls[TLS_FILE_COUNT]; /* PEM, or empty */
};

/*
 * `path` is the protocol's, and is added to a URL that does not end in it. With `is_otlp`, the
 * OTEL_EXPORTER_OTLP_ variables give whatever the options do not.
 */
int receiver__set_up(struct receiver *receiver, const struct receiver_options *options,
		     const char *path, bool is_otlp, struct error *error);
/* It suits __cleanup(). */
void receiver__free(struct receiver *receiver);
