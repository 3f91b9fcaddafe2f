#include "report/export/thread_labels.h"

#include <stdlib.h>

#include "profile/names.h"
#include "util/escape.h"
#include "util/text.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define MAX_COLUMNS 256
/* Pyroscope refuses a profile with a longer value. Combining marks take bytes but no columns. */
#define MAX_BYTES 2048

/* Frees `raw`. */
static void add_text(struct thread_labels *labels, const char *key, char *raw)
{
	char *text = escape__printable_copy(raw, strlen(raw));
	size_t length = text__fitting(text, MAX_COLUMNS);

	free(raw);
	while (length > MAX_BYTES || (text[length] & 0xC0) == 0x80)
		length--;
	text[length] = '\0';
	labels->items[labels->count++] = (struct thread_label){ .key = key, .text = text };
}

static void add_number(struct thread_labels *labels, const char *key, uint64_t number)
{
	if (number)
		labels->items[labels->count++] = (struct thread_label){ key, NULL, number };
}

/* "worker12" becomes "workerN". Any other word with a digit may be an id, and becomes "N". */
static void add_without_number(struct buffer *kind, const char *word, size_t length)
{
	size_t letters = strspn(word, LETTERS);
	bool is_counted = letters + strspn(word + letters, DIGITS) == length;

	if (letters == length || (is_counted && strspn(word, HEX_DIGITS) < length))
		buffer__append(kind, word, letters);
	if (letters < length)
		buffer__add(kind, "N");
}

/* What the members of a pool share. Their names hold pids, counters and ids. */
static char *kind_of(const char *name, const char *nameless)
{
	struct buffer kind = { 0 };

	if (!name || !name[0])
		return xstrdup(nameless);
	while (*name) {
		size_t gap = strcspn(name, LETTERS DIGITS);
		size_t length = strspn(name + gap, LETTERS DIGITS);

		buffer__append(&kind, name, gap);
		add_without_number(&kind, name + gap, length);
		name += gap + length;
	}
	return buffer__take(&kind);
}

static char *container_of(const struct process *process)
{
	return process__is_in_container(process) ? names__container(process) : xstrdup("(none)");
}

struct thread_labels thread_labels__of(const struct profile *profile, const struct thread *thread,
				       const struct report_options *options)
{
	const struct process *process = &profile->processes[thread->process];
	struct thread_labels labels = { 0 };

	if (!process__is_known(profile, process)) {
		add_text(&labels, "process", names__process(profile, process));
		return labels;
	}
	add_text(&labels, "process", kind_of(process->title, "ruby"));
	add_number(&labels, "pid", process->pid);
	if (!options->for_scraper)
		add_text(&labels, "thread", kind_of(thread->name, "(unnamed)"));
	add_number(&labels, "tid", thread->tid);
	add_text(&labels, "ruby_container", container_of(process));
	if (process->pod[0])
		add_text(&labels, "ruby_pod", xstrdup(process->pod));
	if (process->host[0])
		add_text(&labels, "ruby_host", xstrdup(process->host));
	return labels;
}

void thread_labels__free(struct thread_labels *labels)
{
	for (size_t i = 0; i < labels->count; i++)
		free(labels->items[i].text);
}
