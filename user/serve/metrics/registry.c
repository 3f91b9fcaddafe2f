#include "serve/metrics/registry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/escape.h"
#include "util/text.h"

/* Long enough for its last values to be scraped, and for a job that runs every few minutes. */
#define KEEP_NS (600 * NS_PER_S)
#define CROWDED_KEEP_NS (120 * NS_PER_S)
#define MAX_ENDPOINT_BYTES 256

#define AS_DESCRIPTION(id, name, type, label, help) { "rbloupe_" name, type, label, help },

static const struct {
	const char *name, *type, *label, *help;
} metrics[METRIC_COUNT] = { CONTAINER_METRICS(AS_DESCRIPTION) ENDPOINT_METRICS(AS_DESCRIPTION)
				    HOST_METRICS(AS_DESCRIPTION) PUSH_METRICS(AS_DESCRIPTION) };

static struct series_group *add_group(struct registry *registry, const char *labels)
{
	struct series_group *group = xcalloc(1, sizeof(*group));

	group->labels = xstrdup(labels);
	registry->groups[registry->count++] = group;
	return group;
}

struct series_group *registry__host(struct registry *registry)
{
	return registry->count ? registry->groups[0] : add_group(registry, "");
}

static void clear_family(struct metric_family *family)
{
	interner__free(&family->labels);
	free(family->values);
	*family = (struct metric_family){ 0 };
}

static void free_group(struct series_group *group)
{
	for (size_t i = 0; i < METRIC_COUNT; i++)
		clear_family(&group->families[i]);
	for (size_t i = 0; i < group->endpoint_count; i++)
		free(group->endpoints[i].label);
	free(group->endpoints);
	free(group->labels);
	free(group);
}

void registry__free(struct registry *registry)
{
	while (registry->count)
		free_group(registry->groups[--registry->count]);
}

static void add_label(struct buffer *out, const char *name, const char *value, size_t length)
{
	__cleanup(cleanup_free) char *text = escape__printable_copy(value, length);

	buffer__printf(out, "%s%s=\"", out->length ? "," : "", name);
	for (const char *at = text; *at; at++) {
		if (*at == '\\' || *at == '"')
			buffer__add(out, "\\");
		buffer__append(out, at, 1);
	}
	buffer__add(out, "\"");
}

struct series_group *registry__add(struct registry *registry, const char *name, const char *value)
{
	__cleanup(buffer__free) struct buffer labels = { 0 };

	add_label(&labels, name, value, strlen(value));
	return add_group(registry, labels.bytes);
}

static struct series_group *find_or_add(struct registry *registry, const char *container,
					const char *pod, size_t most)
{
	__cleanup(buffer__free) struct buffer labels = { 0 };
	const char *slash = strchr(pod, '/'), *name = slash ? slash + 1 : pod;

	add_label(&labels, "container", container, strlen(container));
	add_label(&labels, "namespace", pod, slash ? slash - pod : 0);
	add_label(&labels, "pod", name, strlen(name));
	for (size_t i = 1; i < registry->count; i++)
		if (strcmp(registry->groups[i]->labels, labels.bytes) == 0)
			return registry->groups[i];
	return registry->count <= most ? add_group(registry, labels.bytes) : NULL;
}

struct series_group *registry__group(struct registry *registry, const char *container,
				     const char *pod, uint64_t now_ns)
{
	struct series_group *group =
		find_or_add(registry, container, pod, MAX_SERIES_GROUPS)
			?: find_or_add(registry, OTHER_LABEL, "", MAX_SERIES_GROUPS + 1);

	group->kept_ns = now_ns;
	return group;
}

static bool has_room_on_host(const struct registry *registry)
{
	size_t count = 0;

	for (size_t i = 0; i < registry->count; i++)
		count += registry->groups[i]->named_endpoints;
	return count < MAX_HOST_ENDPOINTS;
}

static void expire_endpoints(struct series_group *group, uint64_t now_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < group->endpoint_count; i++) {
		struct endpoint_series series = group->endpoints[i];

		if (series.is_named && now_ns - series.kept_ns > KEEP_NS) {
			free(series.label);
			group->named_endpoints--;
		} else {
			group->endpoints[kept++] = series;
		}
	}
	group->endpoint_count = kept;
}

void registry__expire(struct registry *registry, uint64_t now_ns)
{
	uint64_t keep_ns = registry->count > MAX_SERIES_GROUPS / 2 ? CROWDED_KEEP_NS : KEEP_NS;
	bool is_full = !has_room_on_host(registry);
	size_t kept = 1;

	for (size_t i = 1; i < registry->count; i++) {
		if (is_full || registry->groups[i]->named_endpoints >= MAX_GROUP_ENDPOINTS)
			expire_endpoints(registry->groups[i], now_ns);
		if (now_ns - registry->groups[i]->kept_ns > keep_ns)
			free_group(registry->groups[i]);
		else
			registry->groups[kept++] = registry->groups[i];
	}
	registry->count = kept;
}

double *series_group__value(struct series_group *group, enum metric metric, const char *label)
{
	__cleanup(buffer__free) struct buffer key = { 0 };
	struct metric_family *family = &group->families[metric];
	uint32_t number;

	if (label)
		add_label(&key, metrics[metric].label, label, strlen(label));
	if (interner__find(&family->labels, buffer__string(&key), key.length, &number))
		return &family->values[number];
	if (family->count >= MAX_LABEL_VALUES) {
		buffer__truncate(&key, 0);
		add_label(&key, metrics[metric].label, OTHER_LABEL, strlen(OTHER_LABEL));
	}
	number = interner__add(&family->labels, buffer__string(&key), key.length);
	if (number == family->count)
		ARRAY_PUSH(family->values, family->count, family->capacity, 0);
	return &family->values[number];
}

static char *endpoint_label(const char *name)
{
	struct buffer label = { 0 };

	add_label(&label, metrics[FIRST_ENDPOINT_METRIC].label, name,
		  strnlen(name, MAX_ENDPOINT_BYTES));
	return buffer__take(&label);
}

/* The group's count of endpoints if it has no such one. */
static size_t find_endpoint(const struct series_group *group, const char *name)
{
	__cleanup(cleanup_free) char *label = endpoint_label(name);
	size_t at = 0;

	while (at < group->endpoint_count && strcmp(group->endpoints[at].label, label) != 0)
		at++;
	return at;
}

static void add_endpoint(struct series_group *group, const char *name, bool is_named)
{
	struct endpoint_series added = { .label = endpoint_label(name), .is_named = is_named };

	for (size_t i = 0; i < ENDPOINT_METRIC_COUNT; i++)
		added.values[i] = NAN;
	group->named_endpoints += is_named;
	ARRAY_PUSH(group->endpoints, group->endpoint_count, group->endpoint_capacity, added);
}

struct endpoint_series *registry__endpoint(struct registry *registry, struct series_group *group,
					   const char *name, uint64_t now_ns)
{
	bool is_named = !text__is_among(name, WORDS(OTHER_LABEL, NO_ENDPOINT_LABEL, UNKNOWN_LABEL));
	size_t at = find_endpoint(group, name);

	if (at == group->endpoint_count && is_named &&
	    (group->named_endpoints >= MAX_GROUP_ENDPOINTS || !has_room_on_host(registry))) {
		name = OTHER_LABEL;
		is_named = false;
		at = find_endpoint(group, name);
	}
	if (at == group->endpoint_count)
		add_endpoint(group, name, is_named);
	group->endpoints[at].kept_ns = now_ns;
	return &group->endpoints[at];
}

void endpoint_series__add(struct endpoint_series *series, enum metric metric, double amount)
{
	double *value = &series->values[metric - FIRST_ENDPOINT_METRIC];

	*value = isnan(*value) ? amount : *value + amount;
}

void registry__clear_gauges(struct registry *registry)
{
	for (size_t metric = 0; metric < METRIC_COUNT; metric++)
		for (size_t i = 0;
		     strcmp(metrics[metric].type, "gauge") == 0 && i < registry->count; i++)
			clear_family(&registry->groups[i]->families[metric]);
}

static void write_family(const struct series_group *group, enum metric metric, struct buffer *out)
{
	const struct metric_family *family = &group->families[metric];

	for (size_t i = 0; i < family->count; i++) {
		const char *own = interner__at(&family->labels, i);

		buffer__add(out, metrics[metric].name);
		if (group->labels[0] || own[0])
			buffer__printf(out, "{%s%s%s}", group->labels,
				       group->labels[0] && own[0] ? "," : "", own);
		buffer__printf(out, " %.15g\n", family->values[i]);
	}
}

static void write_endpoints(const struct series_group *group, enum metric metric,
			    struct buffer *out)
{
	for (size_t i = 0; i < group->endpoint_count; i++) {
		double value = group->endpoints[i].values[metric - FIRST_ENDPOINT_METRIC];

		if (!isnan(value))
			buffer__printf(out, "%s{%s,%s} %.15g\n", metrics[metric].name,
				       group->labels, group->endpoints[i].label, value);
	}
}

void registry__write(struct registry *registry, bool with_endpoints, struct buffer *out)
{
	for (size_t metric = 0; metric < METRIC_COUNT; metric++) {
		bool by_endpoint = metric - FIRST_ENDPOINT_METRIC < ENDPOINT_METRIC_COUNT;
		size_t before = out->length, headed;

		if (by_endpoint && !with_endpoints)
			continue;
		buffer__printf(out, "# HELP %s %s\n# TYPE %s %s\n", metrics[metric].name,
			       metrics[metric].help, metrics[metric].name, metrics[metric].type);
		headed = out->length;
		for (size_t i = 0; i < registry->count; i++)
			(by_endpoint ? write_endpoints : write_family)(registry->groups[i], metric,
								       out);
		if (out->length == headed)
			buffer__truncate(out, before);
	}
}
