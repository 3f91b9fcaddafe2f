#include "report/sections/failures.h"

#include <inttypes.h>
#include <signal.h>

#include "analysis/jit/compiles.h"
#include "profile/names.h"
#include "report/cells.h"
#include "report/values.h"

#define SHOWN_CRASHES 5
#define SHOWN_FRAMES 10
#define SHOWN_FAILURES 5

const char *failure_report__kind(enum failure_kind kind)
{
	static const char *const kinds[FAILURE_KIND_COUNT] = {
		[FAILURE_WALK] = "a stack walk",
		[FAILURE_LAYOUT] = "the layout check",
		[FAILURE_BINARY] = "the analysis",
		[FAILURE_PROBE_SITES] = "the search for probe sites",
	};

	return kind < FAILURE_KIND_COUNT ? kinds[kind] : "something unknown";
}

static struct words signal_name(int signal)
{
	static const char *const names[] = {
		[SIGILL] = "SIGILL",   [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
		[SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",   [SIGKILL] = "SIGKILL",
		[SIGSEGV] = "SIGSEGV", [SIGSYS] = "SIGSYS",
	};

	if ((size_t)signal < ARRAY_SIZE(names) && names[signal])
		return words__format("%s", names[signal]);
	return words__format("signal %d", signal);
}

static char *describe_place(const struct profile *profile, const struct process *process)
{
	static const char *const places[] = {
		[COMPILER_UNKNOWN] = "not known whether in the JIT compiler",
		[COMPILER_OUTSIDE] = "not in the JIT compiler",
		[COMPILER_INSIDE] = "in the JIT compiler",
	};
	const struct compile *compile = compiles__crashed_in(profile, process);
	__cleanup(cleanup_free) char *method = NULL;

	if (!compile)
		return xstrdup(places[process->crash.compiler]);
	method = names__method(profile, compile__frame(profile, compile));
	return xasprintf("%s (compilation #%" PRIu64 ", of %s)", places[COMPILER_INSIDE],
			 compile->id, method);
}

static char *describe_crash(const struct profile *profile, const struct process *process)
{
	const struct crash *crash = &process->crash;
	__cleanup(cleanup_free) char *place = describe_place(profile, process);
	__cleanup(cleanup_free) char *name = names__process(profile, process);
	__cleanup(cleanup_free) char *thread =
		crash->thread == UNKNOWN_THREAD
			? xstrdup("an unknown thread")
			: names__thread(profile, &profile->threads[crash->thread]);

	return xasprintf("%s at %s in %s, %s: %s", signal_name(crash->signal).text,
			 words__seconds(crash->at_ns).text, thread, place, name);
}

/* The innermost frame comes first, as in Ruby's backtraces. */
static void write_stack(const struct profile *profile, uint32_t stack, size_t limit, int indent,
			FILE *out)
{
	if (stack == ROOT_STACK)
		text__line(out, "%*sIts Ruby stack could not be recorded.", indent, "");
	for (; stack != ROOT_STACK && limit; stack = profile->stacks[stack].caller, limit--) {
		__cleanup(cleanup_free) char *frame =
			names__frame(profile, profile__leaf(profile, stack));

		text__line(out, "%*s%s", indent, "", frame);
	}
	if (stack != ROOT_STACK)
		text__line(out, "%*sand %s (see --format json)", indent, "",
			   words__count(profile->stacks[stack].depth, "caller", "callers").text);
}

static void write_crashes(const struct profile *profile, FILE *out)
{
	size_t count = 0;

	for (size_t i = 0; i < profile->process_count; i++) {
		const struct process *process = &profile->processes[i];

		if (!process->crash.signal || ++count > SHOWN_CRASHES)
			continue;
		if (count == 1)
			fputs("\nCrashes\n", out);
		cells__paragraph(out, 2, describe_crash(profile, process));
		write_stack(profile, process->crash.stack, SHOWN_FRAMES, 6, out);
	}
	cells__more(out, count, SHOWN_CRASHES, "more", "more");
}

void failure_report__write(const struct profile *profile, FILE *out)
{
	write_crashes(profile, out);
	if (!profile->failure_count && !profile->failures_left_out)
		return;
	fputs("\nFailures kept for `rbloupe replay`\n", out);
	for (size_t i = 0; i < profile->failure_count && i < SHOWN_FAILURES; i++)
		text__wrapped(out, 2, "%s of %s: %s",
			      failure_report__kind(profile->failures[i].kind),
			      profile->failures[i].binary, profile->failures[i].error);
	cells__more(out, profile->failure_count, SHOWN_FAILURES, "more", "more");
	if (profile->failures_left_out)
		text__line(
			out, "  %s not kept.",
			words__count(profile->failures_left_out, "other was", "others were").text);
}

void failure_report__write_details(const struct profile *profile, FILE *out)
{
	const int indent = 15;

	for (size_t i = 0; i < profile->process_count; i++) {
		const struct process *process = &profile->processes[i];
		__cleanup(cleanup_free) char *heading = NULL;

		if (!process->crash.signal)
			continue;
		heading = describe_crash(profile, process);
		text__field(out, "crash", "%s", heading);
		write_stack(profile, process->crash.stack, SIZE_MAX, indent, out);
	}
	for (size_t i = 0; i < profile->failure_count; i++) {
		const struct failure *failure = &profile->failures[i];

		text__field(out, "failure", "%s of %s: %s", failure_report__kind(failure->kind),
			    failure->binary, failure->error);
		if (failure->stack != ROOT_STACK)
			write_stack(profile, failure->stack, SIZE_MAX, indent, out);
	}
	if (profile->failures_left_out)
		text__field(
			out, "failure", "%s not kept",
			words__count(profile->failures_left_out, "other was", "others were").text);
}

static json_t *stack_json(const struct profile *profile, uint32_t stack)
{
	json_t *array = stack == ROOT_STACK ? json_null() : json_array();

	for (; stack != ROOT_STACK; stack = profile->stacks[stack].caller) {
		const struct frame *frame = profile__leaf(profile, stack);
		__cleanup(cleanup_free) char *marker = names__method(profile, frame);
		json_t *object = json_object();

		values__put_line(object, profile, frame->label, frame->path, frame->line);
		if (frame->kind != FRAME_RUBY && frame->kind != FRAME_C_METHOD)
			PUT(object, "method", values__text(marker));
		json_array_append_new(array, object);
	}
	return array;
}

json_t *failure_report__crash_json(const struct profile *profile, const struct process *process)
{
	const struct crash *crash = &process->crash;
	const struct thread *thread = &profile->threads[crash->thread];
	const struct compile *compile = compiles__crashed_in(profile, process);
	enum compiler_verdict verdict = compile ? COMPILER_INSIDE : crash->compiler;
	json_t *object;

	if (!crash->signal)
		return json_null();
	object = json_object();
	PUT(object, "at_s", values__seconds(crash->at_ns));
	PUT(object, "signal", json_integer(crash->signal));
	PUT(object, "signal_name", json_string(signal_name(crash->signal).text));
	PUT(object, "tid", thread->tid ? values__count(thread->tid) : json_null());
	PUT(object, "thread", values__text(thread->name));
	PUT(object, "in_compiler",
	    verdict == COMPILER_UNKNOWN ? json_null() : json_boolean(verdict == COMPILER_INSIDE));
	PUT(object, "compilation", compile ? values__count(compile->id) : json_null());
	PUT(object, "stack", stack_json(profile, crash->stack));
	return object;
}

void failure_report__add_json(json_t *report, const struct profile *profile)
{
	static const char *const kinds[] = { FAILURE_KINDS(AS_KEY) };
	json_t *array;

	/* Without --diagnose, nothing is known of failures. */
	if (!profile->diagnose && !profile->failure_count)
		return;
	array = json_array();
	for (size_t i = 0; i < profile->failure_count; i++) {
		const struct failure *failure = &profile->failures[i];
		json_t *object = json_object();

		PUT(object, "kind", json_string(kinds[failure->kind]));
		PUT(object, "error", values__text(failure->error));
		PUT(object, "binary", values__text(failure->binary));
		PUT(object, "pid", failure->pid ? values__count(failure->pid) : json_null());
		PUT(object, "stack", stack_json(profile, failure->stack));
		json_array_append_new(array, object);
	}
	PUT(report, "failures", array);
	PUT(report, "failures_left_out", values__count(profile->failures_left_out));
}
