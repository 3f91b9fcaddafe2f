#include "cli/groups/push_options.h"

#include <errno.h>

#include "trace/limits.h"

#define AT(field) offsetof(struct push_options, field)
#define ONCE .repetition = REPETITION_REFUSED

static int parse_label(const struct option_spec *option, const char *text, void *field,
		       struct error *error)
{
	__cleanup(cleanup_free) char *key = xstrndup(text, strcspn(text, "="));
	const char *equals = text + strlen(key);

	(void)option;
	if (!*equals)
		return error__set(error, -EINVAL, "\"%s\" is not KEY=VALUE", text);
	return resource__give(field, key, equals + 1, error);
}

static const struct option_spec options[] = {
	OPTION("otlp", "URL", option__text, AT(receivers[PROTOCOL_OTLP].url),
	       "Push to an OpenTelemetry receiver over HTTP, such as http://HOST:4318; `env` takes "
	       "OTEL_EXPORTER_OTLP_ENDPOINT",
	       ONCE),
	OPTION("pyroscope", "URL", option__text, AT(receivers[PROTOCOL_PYROSCOPE].url),
	       "Push to Pyroscope, such as http://HOST:4040", ONCE),
	OPTION("label", "KEY=VALUE", parse_label, AT(plan.labels),
	       "Add or replace a label, such as service_name; with no value, leave it out; repeat "
	       "it for more",
	       .repetition = REPETITION_ADDS),
	OPTION("otlp-credentials", "FILE", option__text,
	       AT(receivers[PROTOCOL_OTLP].credentials_file),
	       "Log in there with the line in this file: TOKEN, USER:PASSWORD or Bearer TOKEN"),
	OPTION("pyroscope-credentials", "FILE", option__text,
	       AT(receivers[PROTOCOL_PYROSCOPE].credentials_file), "The same for Pyroscope"),
	OPTION("tenant", "NAME", option__text, AT(shared.tenant), "Send this as X-Scope-OrgID"),
	OPTION("push-ca", "FILE", option__text, AT(shared.tls_files[TLS_CA]),
	       "Trust the certificates in this PEM file, and not the system's"),
	OPTION("push-cert", "FILE", option__text, AT(shared.tls_files[TLS_CERTIFICATE]),
	       "Show this client certificate"),
	OPTION("push-key", "FILE", option__text, AT(shared.tls_files[TLS_KEY]),
	       "The key of that certificate"),
	OPTION("push-series", "N", option__integer, AT(plan.most_series),
	       "Beyond this many series, endpoints and then services are (other) (default 500)",
	       .minimum = 10, .maximum = 100000),
	OPTION("push-queue", "SIZE", option__size, AT(plan.queue_bytes),
	       "How much may wait for each receiver before the oldest is dropped (default 16M)",
	       .minimum = KIB, .maximum = GIB),
	{ 0 },
};

const struct option_group push_group = { "Pushing profiles", options };

static int check_needs(const struct push_options *given, const struct arguments *arguments,
		       struct error *error)
{
	bool has_url = false;

	for (enum protocol_id id = 0; id < PROTOCOL_COUNT; id++) {
		if (given->receivers[id].credentials_file && !given->receivers[id].url)
			return error__set(error, ERROR_USAGE, "--%s-credentials needs --%s",
					  protocols[id]->name, protocols[id]->name);
		has_url |= given->receivers[id].url != NULL;
	}
	for (const struct option_spec *option = options; option->name && !has_url; option++)
		if (arguments__gave(arguments, (const char *)given + option->offset))
			return error__set(error, ERROR_USAGE, "--%s needs --otlp or --pyroscope",
					  option->name);
	return 0;
}

/* Whoever names a certificate expects TLS, and must not get plain HTTP in silence. */
static int check_tls(const struct push_options *given, struct error *error)
{
	for (enum protocol_id id = 0; id < PROTOCOL_COUNT; id++)
		if (given->plan.receivers[id].has_tls)
			return 0;
	for (enum tls_file file = 0; file < TLS_FILE_COUNT; file++)
		if (given->shared.tls_files[file])
			return error__set(
				error, ERROR_USAGE,
				"--push-ca, --push-cert and --push-key need an https URL");
	return 0;
}

int push_options__apply(struct push_options *given, const struct arguments *arguments,
			struct error *error)
{
	int status = check_needs(given, arguments, error);

	for (enum protocol_id id = 0; id < PROTOCOL_COUNT; id++) {
		given->receivers[id].tenant = given->shared.tenant;
		memcpy(given->receivers[id].tls_files, given->shared.tls_files,
		       sizeof(given->shared.tls_files));
	}
	status = status ?: push_plan__complete(&given->plan, given->receivers, error);
	return status == -EINVAL ? ERROR_USAGE : status ?: check_tls(given, error);
}
