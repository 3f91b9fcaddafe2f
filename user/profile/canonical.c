#include <endian.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <zlib.h>

#include "profile/canonical_sections.h"
#include "util/escape.h"

#define DIGEST_MARK ", digest "
/* What a stored line takes beside its text: its entry, and two allocations. */
#define LINE_COST 128

__printf(1, 0) static char *format_text(const char *format, va_list arguments)
{
	char *text;

	return vasprintf(&text, format, arguments) < 0 ? xstrdup("") : text;
}

uint32_t canonical__checksum(const char *format, ...)
{
	__cleanup(cleanup_free) char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = format_text(format, arguments);
	va_end(arguments);
	return (uint32_t)crc32_z(0, (const Bytef *)text, strlen(text));
}

static uint32_t extend(uint32_t checksum, uint64_t number)
{
	uint64_t bytes = htole64(number);

	return (uint32_t)crc32_z(checksum, (const Bytef *)&bytes, sizeof(bytes));
}

static void add_line(struct canonical_section *section, struct canonical_line line)
{
	ARRAY_PUSH(section->lines, section->count, section->capacity, line);
}

void canonical__say(struct canonical_writer *writer, const char *key, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_line(writer->section,
		 (struct canonical_line){ .key = xstrdup(key),
					  .value = format_text(format, arguments) });
	va_end(arguments);
}

void canonical__sum(struct canonical_writer *writer, const char *key, uint64_t amount,
		    uint32_t details)
{
	uint32_t number = interner__add_string(&writer->keys, key);
	struct canonical_line *line;

	if (number == writer->sum_count) {
		ARRAY_PUSH(writer->sums, writer->sum_count, writer->sum_capacity,
			   writer->section->count);
		add_line(writer->section, (struct canonical_line){ .key = xstrdup(key) });
	}
	line = &writer->section->lines[writer->sums[number]];
	line->amount += amount;
	line->digest += amount * details;
}

static int by_key(const void *a, const void *b)
{
	const struct canonical_line *one = a, *other = b;

	return strcmp(one->key, other->key) ?: strcmp(one->value, other->value);
}

static void sort(struct canonical_section *section)
{
	if (section->count)
		qsort(section->lines, section->count, sizeof(*section->lines), by_key);
}

static struct canonical_section *add_section(struct canonical *result, char *name)
{
	ARRAY_PUSH(result->sections, result->count, result->capacity,
		   (struct canonical_section){ .name = name });
	return &result->sections[result->count - 1];
}

static void finish_section(struct canonical_writer *writer)
{
	for (size_t i = 0; i < writer->sum_count; i++) {
		struct canonical_line *line = &writer->section->lines[writer->sums[i]];

		line->value = xasprintf("%" PRIu64 DIGEST_MARK "%08" PRIx32, line->amount,
					extend(0, line->digest));
	}
	sort(writer->section);
	interner__free(&writer->keys);
	writer->keys = (struct interner){ 0 };
	writer->sum_count = 0;
}

static void take_checksums(struct canonical_writer *writer, const struct profile *profile)
{
	writer->frames = xcalloc(profile->frame_count, sizeof(*writer->frames));
	writer->stacks = xcalloc(profile->stack_count, sizeof(*writer->stacks));
	writer->threads = xcalloc(profile->thread_count, sizeof(*writer->threads));
	for (size_t i = 0; i < profile->frame_count; i++) {
		const struct frame *frame = &profile->frames[i];

		writer->frames[i] = canonical__checksum(
			"%d\n%s\n%s\n%" PRId64 "\n%" PRId64, frame->kind,
			canonical__label(profile, frame), profile__name(profile, frame->path),
			frame->line, frame->first_line);
	}
	for (size_t i = ROOT_STACK + 1; i < profile->stack_count; i++)
		writer->stacks[i] = extend(writer->stacks[profile->stacks[i].caller],
					   writer->frames[profile->stacks[i].frame]);
	for (size_t i = 0; i < profile->thread_count; i++) {
		const struct thread *thread = &profile->threads[i];
		const struct process *process = &profile->processes[thread->process];

		writer->threads[i] =
			canonical__checksum("%" PRIu64 "\n%" PRIu64 "\n%" PRIu64 "\n%s\n%s\n%d",
					    process->pid, process->since_ns, thread->tid,
					    thread->name, thread->ractor, thread->fiber);
	}
}

struct canonical canonical__of(const struct profile *profile)
{
	struct canonical_writer writer = { .profile = profile };
	struct canonical result = { 0 };

	take_checksums(&writer, profile);
	for (const struct canonical_source *source = canonical_sources; source->name; source++) {
		writer.section = add_section(&result, xstrdup(source->name));
		source->write(&writer);
		finish_section(&writer);
	}
	free(writer.sums);
	free(writer.frames);
	free(writer.stacks);
	free(writer.threads);
	return result;
}

void canonical__free(struct canonical *result)
{
	for (size_t i = 0; i < result->count; i++) {
		struct canonical_section *section = &result->sections[i];

		for (size_t line = 0; line < section->count; line++) {
			free(section->lines[line].key);
			free(section->lines[line].value);
		}
		free(section->lines);
		free(section->name);
	}
	free(result->sections);
	*result = (struct canonical){ 0 };
}

void canonical__emit(const struct canonical *result, const struct listeners *listeners)
{
	for (size_t i = 0; i < result->count; i++) {
		const struct canonical_section *section = &result->sections[i];

		listeners__emit(listeners, EVENT(result, .section = text__of(section->name)));
		for (size_t line = 0; line < section->count; line++)
			listeners__emit(listeners,
					EVENT(result_line,
					      .key = text__of(section->lines[line].key),
					      .value = text__of(section->lines[line].value)));
	}
}

static char *copy_text(struct canonical *stored, struct text text)
{
	__cleanup(buffer__free) struct buffer copy = { 0 };

	escape__utf8(&copy, text.bytes, text.length);
	stored->cost += copy.length;
	return xstrdup(buffer__string(&copy));
}

static bool has_room(struct canonical *stored)
{
	stored->cost += LINE_COST;
	return stored->cost <= MAX_RESULT_COST;
}

static void on_result(void *context, const struct event_result *event)
{
	if (has_room(context))
		add_section(context, copy_text(context, event->section));
}

static void on_result_line(void *context, const struct event_result_line *event)
{
	struct canonical *stored = context;

	if (!has_room(stored))
		return;
	/* Lines whose heading was lost make a section that no release knows. */
	if (!stored->count)
		add_section(stored, xstrdup(""));
	add_line(&stored->sections[stored->count - 1],
		 (struct canonical_line){ .key = copy_text(stored, event->key),
					  .value = copy_text(stored, event->value) });
}

struct listener canonical__listener(struct canonical *stored)
{
	static const struct listener_handlers handlers = { .on_result = on_result,
							   .on_result_line = on_result_line };

	return (struct listener){ &handlers, stored };
}

static void note_difference(struct canonical_comparison *comparison, const char *section,
			    const char *key, const char *recorded, const char *replayed)
{
	const char *digest = replayed ? strstr(replayed, DIGEST_MARK) : NULL;

	if (comparison->differences++)
		return;
	comparison->same_amount =
		digest && recorded &&
		strncmp(recorded, replayed, (size_t)(digest - replayed) + strlen(DIGEST_MARK)) == 0;
	comparison->section = section;
	comparison->key = key;
	comparison->recorded = recorded;
	comparison->replayed = replayed;
}

static void compare_lines(struct canonical_comparison *comparison,
			  const struct canonical_section *stored,
			  const struct canonical_section *replayed)
{
	for (size_t i = 0, j = 0; i < stored->count || j < replayed->count;) {
		int order = i == stored->count ? 1
			    : j == replayed->count
				    ? -1
				    : strcmp(stored->lines[i].key, replayed->lines[j].key);
		const char *key = order <= 0 ? stored->lines[i].key : replayed->lines[j].key;
		const char *then = order <= 0 ? stored->lines[i++].value : NULL;
		const char *now = order >= 0 ? replayed->lines[j++].value : NULL;

		if (!then || !now || strcmp(then, now) != 0)
			note_difference(comparison, stored->name, key, then, now);
	}
}

struct canonical_comparison canonical__compare(struct canonical *stored,
					       const struct canonical *replayed)
{
	struct canonical_comparison comparison = { 0 };

	for (size_t i = 0; i < replayed->count; i++) {
		bool met = false;

		for (size_t j = 0; j < stored->count; j++) {
			struct canonical_section *section = &stored->sections[j];

			if (strcmp(section->name, replayed->sections[i].name) != 0)
				continue;
			comparison.compared++;
			/* Comparing each of many copies would take quadratic time. */
			if (met) {
				note_difference(&comparison, section->name, "the section",
						"stored twice", NULL);
				continue;
			}
			met = true;
			sort(section);
			compare_lines(&comparison, section, &replayed->sections[i]);
		}
	}
	comparison.skipped = stored->count - comparison.compared;
	return comparison;
}
