#include "trace/kernel/load_log.h"

#include <bpf/libbpf.h>
#include <string.h>

#include "util/buffer.h"
#include "util/log.h"

#define VERIFIER_BEGINS "-- BEGIN PROG LOAD LOG --\n"
#define VERIFIER_ENDS "-- END PROG LOAD LOG --"
/* The verifier ends with this, whether or not it has objected. */
#define VERIFIER_TOTALS "processed "
#define LINES_KEPT 3
#define CONTEXT_COLUMNS 80

static struct load_log kept;

/* The last line is the objection itself, and those before it say where. */
static void keep_objection(char *text)
{
	__cleanup(buffer__free) struct buffer joined = { 0 };
	const char *last[LINES_KEPT] = { 0 };

	for (const char *line; (line = strsep(&text, "\n"));) {
		if (strstr(line, VERIFIER_TOTALS) == line || strstr(line, VERIFIER_ENDS) == line)
			break;
		memmove(last, last + 1, sizeof(last) - sizeof(*last));
		last[LINES_KEPT - 1] = line;
	}
	for (size_t i = 0; i < LINES_KEPT - 1; i++)
		if (last[i])
			buffer__printf(&joined, "%.*s | ", CONTEXT_COLUMNS, last[i]);
	snprintf(kept.objection, sizeof(kept.objection), "%s%s", buffer__string(&joined),
		 last[LINES_KEPT - 1] ?: "");
}

static void keep(char *message)
{
	char *verifier = strstr(message, VERIFIER_BEGINS);

	if (!kept.warning[0])
		sscanf(message, "libbpf: %199[^\n]", kept.warning);
	if (verifier && sscanf(message, "libbpf: prog '%63[^']", kept.program) == 1)
		keep_objection(verifier + strlen(VERIFIER_BEGINS));
}

__printf(2, 0) static int hear(enum libbpf_print_level level, const char *format, va_list arguments)
{
	__cleanup(cleanup_free) char *message = NULL;

	if (level == LIBBPF_DEBUG)
		return 0;
	if (vasprintf(&message, format, arguments) < 0) {
		message = NULL;
		return 0;
	}
	if (log__level() >= LOG_DEBUG)
		fputs(message, stderr);
	if (level == LIBBPF_WARN)
		keep(message);
	return 0;
}

void load_log__start(void)
{
	kept = (struct load_log){ 0 };
	libbpf_set_print(hear);
}

const struct load_log *load_log__get(void)
{
	return &kept;
}
