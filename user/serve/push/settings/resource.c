#include "serve/push/settings/resource.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "profile/names.h"
#include "serve/push/settings/pair_list.h"
#include "util/text.h"

#define MAX_NAME_BYTES 128
/* Pyroscope refuses a profile with a longer value. */
#define MAX_VALUE_BYTES 2048
#define SERVICE "service.name"
#define HOST "host.name"
#define SERVICE_VARIABLE "OTEL_SERVICE_NAME"
#define ATTRIBUTES_VARIABLE "OTEL_RESOURCE_ATTRIBUTES"

/* The labels that rbloupe finds by itself. */
static const struct known_label {
	const char *name, *plain_name;
	bool is_only_for_otlp;
	bool varies; /* an agent's environment may hold its own, which is not the Ruby's */
} known_labels[] = {
	{ SERVICE, "service_name", false, false },
	{ HOST, "host", false, false },
	{ "container.name", "container", false, true },
	{ "k8s.container.name", "container", false, true },
	{ "container.id", "container_id", true, true },
	{ "k8s.pod.name", "pod", false, true },
	{ "k8s.namespace.name", "namespace", false, true },
	{ "process.runtime.name", "process_runtime_name", true, true },
	{ "process.runtime.version", "ruby", false, true },
	{ ENDPOINT_LABEL, ENDPOINT_LABEL, false, true },
};

static void free_label(struct resource_label *label)
{
	free(label->name);
	free(label->plain_name);
	free(label->value);
}

void resource__free(struct resource *resource)
{
	for (size_t i = 0; i < resource->count; i++)
		free_label(&resource->labels[i]);
	free(resource->labels);
}

static char *with_underscores(const char *name)
{
	char *plain = xstrdup(name);

	for (char *at = plain; *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '_';
	return plain;
}

char *resource__fit_value(const char *raw)
{
	char *value = text__take_printable(xstrdup(raw));
	size_t length = strnlen(value, MAX_VALUE_BYTES);

	while ((value[length] & 0xC0) == 0x80)
		length--;
	value[length] = '\0';
	return value;
}

static struct resource_label new_label(const char *key, const char *value)
{
	__cleanup(cleanup_free) char *plain = with_underscores(key);

	for (size_t i = 0; i < ARRAY_SIZE(known_labels); i++) {
		const struct known_label *known = &known_labels[i];
		__cleanup(cleanup_free) char *spelt = with_underscores(known->name);

		if (text__is_among(plain, WORDS(spelt, known->plain_name)))
			return (struct resource_label){ xstrdup(known->name),
							xstrdup(known->plain_name),
							resource__fit_value(value),
							known->is_only_for_otlp, known->varies };
	}
	return (struct resource_label){ .name = xstrdup(key),
					.plain_name = xstrdup(plain),
					.value = resource__fit_value(value) };
}

static struct resource_label *find(const struct resource *resource, const char *plain_name)
{
	for (size_t i = 0; i < resource->count; i++)
		if (strcmp(resource->labels[i].plain_name, plain_name) == 0)
			return &resource->labels[i];
	return NULL;
}

/* Takes over the label. */
static void put(struct resource *resource, struct resource_label label, bool replaces)
{
	struct resource_label *earlier = find(resource, label.plain_name);

	if (!earlier) {
		ARRAY_PUSH(resource->labels, resource->count, resource->capacity, label);
	} else if (replaces) {
		free_label(earlier);
		*earlier = label;
	} else {
		free_label(&label);
	}
}

static int add_given(struct resource *given, const char *key, const char *value, bool is_option,
		     struct error *error)
{
	struct resource_label label;
	size_t length = 0;

	while (isalnum((unsigned char)key[length]) || (key[length] && strchr("_.-/", key[length])))
		length++;
	if (!isalpha((unsigned char)key[0]) || key[length] || length > MAX_NAME_BYTES) {
		error__set(error, -EINVAL, "\"%.*s\" cannot name a label", MAX_NAME_BYTES, key);
		return error__cure(error,
				   "Start with a letter, and use letters, digits and _ . - /");
	}
	if (strlen(value) > MAX_VALUE_BYTES)
		return error__set(error, -EINVAL, "%s has over %d bytes", key, MAX_VALUE_BYTES);
	if (value[0] && strcmp(key, ENDPOINT_LABEL) == 0)
		return error__set(error, -EINVAL, "%s can only be left out, with an empty value",
				  key);
	if (!value[0] && text__is_among(key, WORDS(SERVICE, "service_name")))
		return error__set(error, -EINVAL, "%s cannot be left out", key);
	label = new_label(key, value);
	label.yields &= !is_option;
	label.is_only_for_otlp &= !is_option;
	put(given, label, is_option);
	if (given->count > MAX_GIVEN_LABELS)
		return error__set(error, -E2BIG, "there can be at most %d labels",
				  MAX_GIVEN_LABELS);
	return 0;
}

int resource__give(struct resource *given, const char *key, const char *value, struct error *error)
{
	return add_given(given, key, value, true, error);
}

static int take_attribute(void *context, const char *key, const char *value, struct error *error)
{
	return value[0] ? add_given(context, key, value, false, error) : 0;
}

int resource__read_environment(struct resource *given, struct error *error)
{
	if (take_attribute(given, SERVICE, getenv(SERVICE_VARIABLE) ?: "", error))
		return error__blame(error, SERVICE_VARIABLE);
	if (pair_list__parse(getenv(ATTRIBUTES_VARIABLE) ?: "", take_attribute, given, error))
		return error__blame(error, ATTRIBUTES_VARIABLE);
	return 0;
}

bool resource__leaves_out(const struct resource *given, const char *plain_name)
{
	const struct resource_label *label = find(given, plain_name);

	return label && !label->value[0];
}

/* The first word, without its folder. */
static char *program_in(const char *words)
{
	__cleanup(cleanup_free) char *path = xstrndup(words, strcspn(words, " :"));

	return xstrdup(basename(path));
}

/* "shop" for "puma 6.4.2 [shop]", "app.rb" for "bin/ruby3.3 bin/app.rb", or the first word. */
static char *service_in_title(const char *title)
{
	__cleanup(cleanup_free) char *name = program_in(title);
	const char *tag = strrchr(title, '['), *version = text__after(name, "ruby");

	if (tag && tag[1] != ']' && strcmp(tag + strcspn(tag, " ]"), "]") == 0)
		return xstrndup(tag + 1, strlen(tag) - 2);
	if (version && !version[strspn(version, DIGITS ".-")]) {
		free(name);
		name = program_in(strchr(title, ' ') ? strchr(title, ' ') + 1 : "");
	}
	return xstrdup(name[0] && name[0] != '-' ? name : "unknown_service:ruby");
}

/* What stays the same from one deploy to the next. */
static char *service_of(const struct process *process)
{
	const char *slash = strchr(process->pod, '/');

	if (slash)
		return xasprintf("%.*s/%s", (int)(slash - process->pod), process->pod,
				 process->container_name);
	if (process->pod[0] || process->container_name[0])
		return xstrdup(process->pod[0] ? process->pod : process->container_name);
	return service_in_title(process->title ?: "");
}

static void add_found(struct resource *resource, const char *name, const char *value)
{
	if (value[0])
		put(resource, new_label(name, value), true);
}

static void add_process(struct resource *resource, const struct process *process)
{
	__cleanup(cleanup_free) char *service = service_of(process);
	__cleanup(cleanup_free) char *container = names__container(process);
	__cleanup(cleanup_free) char *namespace = xstrdup(process->pod);
	char *slash = strchr(namespace, '/');

	add_found(resource, SERVICE, service);
	add_found(resource, slash ? "k8s.container.name" : "container.name", container);
	add_found(resource, "container.id", process->container_id);
	if (slash) {
		*slash = '\0';
		add_found(resource, "k8s.namespace.name", namespace);
		add_found(resource, "k8s.pod.name", slash + 1);
	}
	add_found(resource, "process.runtime.name", "ruby");
	add_found(resource, "process.runtime.version", process->ruby);
}

static void add_all_given(struct resource *resource, const struct resource *given)
{
	for (size_t i = 0; i < given->count; i++) {
		const struct resource_label *label = &given->labels[i];
		const struct resource_label *found = find(resource, label->plain_name);

		put(resource,
		    (struct resource_label){ .name = xstrdup((found ?: label)->name),
					     .plain_name = xstrdup(label->plain_name),
					     .value = xstrdup(label->value),
					     .is_only_for_otlp = label->is_only_for_otlp },
		    !label->yields);
	}
	if (resource__leaves_out(given, "container"))
		put(resource, new_label("container.id", ""), true);
}

struct resource resource__of(const struct profile *profile, const struct process *process,
			     const struct resource *given, bool is_for_otlp)
{
	struct resource resource = { 0 };
	size_t kept = 0;

	add_found(&resource, SERVICE, OTHER_VALUE);
	add_found(&resource, HOST, process ? names__host(profile, process) : profile->host);
	if (process)
		add_process(&resource, process);
	add_all_given(&resource, given);
	for (size_t i = 0; i < resource.count; i++) {
		struct resource_label *label = &resource.labels[i];

		if (label->value[0] && (is_for_otlp || !label->is_only_for_otlp))
			resource.labels[kept++] = *label;
		else
			free_label(label);
	}
	resource.count = kept;
	return resource;
}

char *resource__key(const struct resource *resource)
{
	struct buffer key = { 0 };

	for (size_t i = 0; i < resource->count; i++)
		buffer__printf(&key, "%s=%s\n", resource->labels[i].name,
			       resource->labels[i].value);
	return buffer__take(&key);
}
