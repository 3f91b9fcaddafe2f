/* The input is each thing that pushing reads: variables, credentials, and a receiver's answer. */
#include <stdlib.h>
#include <string.h>

#include "serve/push/push_plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const variables[] = {
	"OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TIMEOUT",
	"OTEL_RESOURCE_ATTRIBUTES",    "OTEL_SERVICE_NAME",
};

static void check_lines(const struct headers *headers)
{
	for (size_t i = 0; i < headers->lines.count; i++)
		if (strpbrk(headers->lines.lines[i], "\r\n"))
			abort();
}

/* With putenv, since setenv keeps every value that it has ever had. */
static void read_variable(const char *name, const char *value)
{
	__cleanup(cleanup_free) char *setting = xasprintf("%s=%s", name, value);
	__cleanup(receiver__free) struct receiver receiver = { 0 };
	__cleanup(resource__free) struct resource given = { 0 };
	const char *url = name == variables[0] ? URL_FROM_ENVIRONMENT : "http://localhost";
	struct error error;

	putenv(setting);
	receiver__set_up(&receiver, &(struct receiver_options){ .url = url }, "/path", true,
			 &error);
	resource__read_environment(&given, &error);
	unsetenv(name);
	check_lines(&receiver.headers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(buffer__free) struct buffer input = { 0 };
	__cleanup(headers__free) struct headers headers = { 0 };
	struct error error;

	buffer__append(&input, data, size);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		read_variable(variables[i], buffer__string(&input));
	headers__authorize(&headers, buffer__string(&input), size, &error);
	check_lines(&headers);
	free(protocols[PROTOCOL_OTLP]->read_answer(true, &input).message);
	free(protocols[PROTOCOL_OTLP]->read_answer(false, &input).message);
	return 0;
}
