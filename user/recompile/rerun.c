#include "recompile/rerun.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>

#include "host/child.h"
#include "recompile/sandbox.h"
#include "recompile/script.h"
#include "util/text.h"

#define MARK "\x1erecompile "
#define MAX_CRASHES 8
#define MAX_LACKS 1000
#define MAX_DUMP_BYTES (1 << 20)
#define MAX_ALL_DUMP_BYTES (256 << 20)
#define LEAST_LIMIT_NS (20 * NS_PER_S)
#define LIMIT_NS_PER_INGREDIENT (2 * NS_PER_MS)
#define MAX_RUBY_OPTIONS 256
#define MAX_REASON_BYTES 400 /* bytes */

/* What one start of Ruby has said so far. */
struct ruby_output {
	struct rerun *rerun;
	const struct rerun_options *options;
	struct number_map repeat_of_number; /* an index, from 1 */
	uint64_t open_step;		    /* the last that it began, until that ends */
	bool has_finished;
	struct buffer said; /* beside its messages, since that step began */
	size_t dumped;
};

static struct repeat *repeat_of(const struct ruby_output *output, uint64_t number)
{
	uint32_t place = number_map__get(&output->repeat_of_number, number);

	return place ? &output->rerun->repeats[place - 1] : NULL;
}

static void end_repeat(struct ruby_output *output, struct repeat *repeat, const json_t *message)
{
	const char *obstacle = json_string_value(json_object_get(message, "obstacle"));
	const json_t *spent = json_object_get(message, "spent");

	free(repeat->obstacle);
	free(repeat->dump);
	*repeat = (struct repeat){ .obstacle = obstacle ? xstrdup(obstacle) : NULL,
				   .time_ns = json_integer_value(json_array_get(spent, 0)) };
	repeat->has_result = result__read(&repeat->result, json_object_get(message, "result"));
	for (size_t i = 0; i < MAX_PERF_EVENTS; i++)
		repeat->events[i] = json_integer_value(json_array_get(spent, i + 1));
	if (output->options->dumps && output->dumped < MAX_ALL_DUMP_BYTES) {
		output->dumped += output->said.length;
		repeat->dump = buffer__take(&output->said);
	}
}

static void take_message(struct ruby_output *output, const char *text)
{
	json_auto_t *message = json_loads(text, 0, NULL);
	const char *lack = json_string_value(json_object_get(message, "lacks"));
	uint64_t starts = json_integer_value(json_object_get(message, "starts"));
	uint64_t ends = json_integer_value(json_object_get(message, "ends"));

	if (lack && output->rerun->lacks.count < MAX_LACKS)
		interner__add_string(&output->rerun->lacks, lack);
	if (starts) {
		output->open_step = starts;
		buffer__truncate(&output->said, 0);
	}
	if (ends && repeat_of(output, ends))
		end_repeat(output, repeat_of(output, ends), message);
	output->has_finished |= json_is_true(json_object_get(message, "finished"));
}

static void take_line(void *context, const char *line)
{
	struct ruby_output *output = context;
	const char *mark = strstr(line, MARK);

	if (mark)
		take_message(output, mark + strlen(MARK));
	else if (output->said.length < MAX_DUMP_BYTES)
		buffer__printf(&output->said, "%s\n", line);
}

/* The line that best says why Ruby ended. The caller frees it. */
static char *reason_for_end(const struct buffer *said)
{
	const char *text = buffer__string(said), *line = strstr(text, "[BUG]");
	int length;

	line = line ?: text + strspn(text, "\n");
	length = (int)strcspn(line, "\n");
	return xasprintf("%s%.*s", length ? ": " : "",
			 length < MAX_REASON_BYTES ? length : MAX_REASON_BYTES, line);
}

static char *describe_end(const struct ruby_output *output, struct sandbox_end end,
			  uint64_t limit_ns)
{
	__cleanup(cleanup_free) char *words = reason_for_end(&output->said);

	if (end.timed_out)
		return xasprintf("Ruby was stopped at the time limit of %s",
				 words__seconds(limit_ns).text);
	if (end.status > STATUS_SIGNAL_BASE)
		return xasprintf("Ruby was ended by signal %d%s", end.status - STATUS_SIGNAL_BASE,
				 words);
	return xasprintf("Ruby exited early, with status %d%s", end.status, words);
}

static int start_ruby(struct ruby_output *output, const struct batch *batch,
		      const struct local_ruby *ruby, const struct numbers *skipped,
		      struct sandbox_end *end, struct error *error)
{
	const struct rerun_options *options = output->options;
	__cleanup(cleanup_free) char *gems = xasprintf("GEM_PATH=%s", ruby->gem_path);
	char *command[MAX_RUBY_OPTIONS] = { ruby->executable, "--disable-gems", SANDBOX_SCRIPT };
	char *environment[] = { "HOME=/tmp", "LANG=C.UTF-8", gems, NULL };
	struct script_plan plan = { skipped, SANDBOX_FIRST_COUNTER, options->events->count };
	__cleanup(buffer__free) struct buffer script = { 0 };
	FILE *out = buffer__open(&script);
	struct sandbox_request request = { .command = command,
					   .environment = environment,
					   .inside = { ruby->paths, ruby->path_count, &script },
					   .counters = options->events,
					   .limit_ns = options->limit_ns,
					   .take_line = take_line,
					   .context = output };
	size_t words = 3, ingredients;
	int status;

	ingredients = script__write(out, batch, &plan);
	fclose(out);
	if (options->dumps)
		command[words++] =
			batch->methods->is_zjit ? "--zjit-dump-hir" : "--yjit-dump-disasm";
	for (char *const *option = options->ruby_options; option && *option; option++) {
		if (words + 1 == MAX_RUBY_OPTIONS)
			return error__set(error, -E2BIG, "there are too many options for Ruby");
		command[words++] = *option;
	}
	if (!request.limit_ns)
		request.limit_ns = LEAST_LIMIT_NS + ingredients * LIMIT_NS_PER_INGREDIENT;
	status = sandbox__run(&request, end, error);
	free(output->rerun->trouble);
	output->rerun->trouble = status || output->has_finished
					 ? NULL
					 : describe_end(output, *end, request.limit_ns);
	return status;
}

/* Returns whether the others are worth another start, without the step that it crashed in. */
static bool note_crash(struct ruby_output *output, struct sandbox_end end, struct numbers *skipped)
{
	struct repeat *repeat = repeat_of(output, output->open_step);

	if (!output->rerun->trouble || end.timed_out || end.status <= STATUS_SIGNAL_BASE ||
	    !output->open_step || (repeat && (repeat->has_result || repeat->obstacle)))
		return false;
	if (repeat)
		*repeat = (struct repeat){ .has_result = true,
					   .result = { .outcome = "crashed" },
					   .dump = reason_for_end(&output->said) };
	ARRAY_PUSH(skipped->items, skipped->count, skipped->capacity, output->open_step);
	return skipped->count <= MAX_CRASHES;
}

int rerun__run(struct rerun *rerun, const struct batch *batch, const struct local_ruby *ruby,
	       const struct rerun_options *options, struct error *error)
{
	__cleanup(numbers__free) struct numbers skipped = { 0 };
	struct ruby_output output = { .rerun = rerun, .options = options };
	const struct cases *cases = batch->cases;
	struct sandbox_end end = { 0 };
	int status;

	*rerun =
		(struct rerun){ .repeats = xcalloc(cases->compilation_count, sizeof(struct repeat)),
				.count = cases->compilation_count };
	for (size_t i = 0; i < batch->count; i++)
		for (size_t j = 0; j < batch->methods[i].count; j++) {
			size_t index = batch->methods[i].compilations[j];

			number_map__set(&output.repeat_of_number, cases->compilations[index].number,
					index + 1);
		}
	do {
		output.open_step = 0;
		buffer__truncate(&output.said, 0);
		status = start_ruby(&output, batch, ruby, &skipped, &end, error);
	} while (status == 0 && note_crash(&output, end, &skipped));
	number_map__free(&output.repeat_of_number);
	buffer__free(&output.said);
	return status;
}

void rerun__free(struct rerun *rerun)
{
	for (size_t i = 0; i < rerun->count; i++) {
		free(rerun->repeats[i].obstacle);
		free(rerun->repeats[i].dump);
	}
	free(rerun->repeats);
	free(rerun->trouble);
	interner__free(&rerun->lacks);
	*rerun = (struct rerun){ 0 };
}
