#include "serve/metrics/registry.h"

#include <stdlib.h>
#include <string.h>

#include "util/escape.h"

/* Long enough for its last values to be scraped, and for a job that runs every few minutes. */
#define KEEP_NS (600 * NS_PER_S)
#define CROWDED_KEEP_NS (120 * NS_PER_S)

#define AS_DESCRIPTION(id, name, type, label, help) { "rbloupe_" name, type, label, help },

static const struct {
	const char *name, *type, *label, *help;
} metrics[METRIC_COUNT] = { CONTAINER_METRICS(AS_DESCRIPTION) HOST_METRICS(AS_DESCRIPTION) };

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

void registry__expire(struct registry *registry, uint64_t now_ns)
{
	uint64_t keep_ns = registry->count > MAX_SERIES_GROUPS / 2 ? CROWDED_KEEP_NS : KEEP_NS;
	size_t kept = 1;

	for (size_t i = 1; i < registry->count; i++) {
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

void registry__write(struct registry *registry, struct buffer *out)
{
	for (size_t metric = 0; metric < METRIC_COUNT; metric++) {
		size_t before = out->length, headed;

		buffer__printf(out, "# HELP %s %s\n# TYPE %s %s\n", metrics[metric].name,
			       metrics[metric].help, metrics[metric].name, metrics[metric].type);
		headed = out->length;
		for (size_t i = 0; i < registry->count; i++)
			write_family(registry->groups[i], metric, out);
		if (out->length == headed)
			buffer__truncate(out, before);
	}
}
