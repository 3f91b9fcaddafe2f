#include "recompile/recompiler.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>

#include "profile/model.h"
#include "recompile/script.h"
#include "recompile/timings.h"
#include "ruby/arch/abi.h"
#include "util/files/invoker.h"
#include "util/files/output_file.h"
#include "util/log.h"
#include "util/text.h"

#define SHOWN_LACKS 10
#define MAX_NAME_PART 80

/* One recording's work. */
struct recompile_job {
	struct recompiler *recompiler;
	const char *path;
	const struct profile *profile;
	size_t *counts;
};

int recompiler__prepare(struct recompiler *recompiler, struct error *error)
{
	const struct recompile_options *given = recompiler->given;
	int status;

	recompiler->rerun.events = &recompiler->events;
	recompiler->rerun.limit_ns = given->limit_ns;
	status = perf_event_list__check(&recompiler->events, OWN_THREAD, error);
	if (status == 0 && given->results_file) {
		recompiler->records = json_array();
		status = output_file__check(given->results_file, error);
	}
	for (size_t i = 0; status == 0 && given->recompile && i < (given->rubies.count ?: 1); i++)
		status = local_ruby__find(&recompiler->rubies[recompiler->ruby_count++],
					  given->rubies.items[i] ?: "ruby", error);
	return status;
}

/* "007-Cart-total.rb", whatever bytes the label has. The caller frees it. */
static char *script_path(const char *folder, size_t number, const char *label)
{
	struct buffer path = { 0 };

	buffer__printf(&path, "%s/%03zu-", folder, number);
	for (size_t i = 0; label[i] && i < MAX_NAME_PART; i++)
		if (isalnum((unsigned char)label[i]) || label[i] == '_')
			buffer__append(&path, &label[i], 1);
		else if (path.bytes[path.length - 1] != '-')
			buffer__add(&path, "-");
	buffer__truncate(&path, path.length - (path.bytes[path.length - 1] == '-'));
	buffer__add(&path, ".rb");
	return buffer__take(&path);
}

static int emit(struct recompiler *recompiler, struct cases *cases, struct error *error)
{
	const char *folder = recompiler->given->emit;
	int status = invoker__make_folder(AT_FDCWD, folder);

	if (status)
		return error__system(error, status, "cannot make the folder %s", folder);
	for (size_t i = 0; status == 0 && i < cases->method_count; i++) {
		struct batch one = { cases, &cases->methods[i], 1 };
		__cleanup(cleanup_free) char *path =
			script_path(folder, ++recompiler->scripts, one.methods->label);
		struct output_file *file;

		status = output_file__open(&file, path, 0, error);
		if (status)
			break;
		script__write(output_file__stream(file), &one, NULL);
		status = output_file__commit(file, error);
	}
	if (status == 0)
		text__line(stdout, "Wrote %s to %s",
			   words__count(cases->method_count, "script", "scripts").text, folder);
	return status;
}

static int check_lacks(const struct recompile_job *job, const struct rerun *rerun,
		       struct error *error)
{
	size_t count = rerun->lacks.count;

	if (count && job->recompiler->is_strict) {
		error__set(error, -ENODATA, "%s lacks %s%s", job->path,
			   interner__at(&rerun->lacks, 0), count > 1 ? ", and more" : "");
		return error__cure(error,
				   "Without --strict, defaults stand in for what is missing.");
	}
	for (size_t i = 0; i < count && i < SHOWN_LACKS; i++)
		log__warning("%s lacks %s; using a default where there is one", job->path,
			     interner__at(&rerun->lacks, i));
	if (count > SHOWN_LACKS)
		log__warning("%s lacks %s", job->path,
			     words__count(count - SHOWN_LACKS, "more input", "more inputs").text);
	return 0;
}

static int run_once(const struct recompile_job *job, const struct batch *batch,
		    const struct local_ruby *ruby, struct rerun *rerun, struct error *error)
{
	bool is_zjit = batch->methods->is_zjit;

	if (is_zjit ? ruby->has_zjit : ruby->has_yjit)
		return rerun__run(rerun, batch, ruby, &job->recompiler->rerun, error);
	error__set(error, -ENOTSUP, "%s was recorded with %s, which %s (Ruby %s) lacks", job->path,
		   is_zjit ? "ZJIT" : "YJIT", ruby->given, ruby->version);
	return error__cure(error, "Give one that has it with --ruby PATH.");
}

static int report(const struct recompile_job *job, const struct batch *batch,
		  const struct process *process, const struct local_ruby *ruby,
		  const struct rerun *rerun, struct error *error)
{
	text__line(stdout, "%s of pid %" PRIu64 " on Ruby %s / again on Ruby %s, %s",
		   batch->methods->is_zjit ? "ZJIT" : "YJIT", process->pid, process->ruby,
		   ruby->version, ruby->given);
	verdicts__write(stdout, batch, rerun);
	if (job->recompiler->rerun.dumps)
		verdicts__write_dumps(stdout, batch, rerun);
	putchar('\n');
	fflush(stdout);
	if (rerun->trouble)
		return error__set(error, -ECANCELED, "%s: %s", job->path, rerun->trouble);
	return check_lacks(job, rerun, error);
}

static const struct process *process_of(const struct recompile_job *job,
					const struct method_case *method)
{
	return &job->profile->processes[id_map__get(&job->profile->process_ids, method->process,
						    UNKNOWN_PROCESS)];
}

/* The Rubies take turns, so that both meet the same noise. Only the first turn is judged. */
static int run_batch(const struct recompile_job *job, const struct batch *batch,
		     struct error *error)
{
	const struct process *process = process_of(job, batch->methods);
	struct recompiler *recompiler = job->recompiler;
	const struct recompile_options *given = recompiler->given;
	int64_t iterations = given->benchmark ? given->iterations : 1;
	struct timings timings[MAX_RUBIES] = { 0 };
	struct rerun reruns[MAX_RUBIES] = { 0 };
	int status = 0;

	for (int64_t iteration = 0; status == 0 && iteration < iterations; iteration++) {
		for (size_t i = 0; status == 0 && i < recompiler->ruby_count; i++) {
			struct timed timed = { job->path, process->pid, &recompiler->rubies[i],
					       &recompiler->events };

			rerun__free(&reruns[i]);
			status = run_once(job, batch, timed.ruby, &reruns[i], error);
			if (status == 0 && (iteration == 0 || reruns[i].trouble))
				status = report(job, batch, process, timed.ruby, &reruns[i], error);
			if (status == 0)
				timings__add(&timings[i], &timed, batch, &reruns[i],
					     recompiler->records);
		}
		if (status == 0 && iteration == 0)
			verdicts__count(batch, reruns, recompiler->ruby_count, job->counts);
	}
	if (status == 0 && recompiler->ruby_count == MAX_RUBIES) {
		text__line(stdout, "%s / %s", recompiler->rubies[0].given,
			   recompiler->rubies[1].given);
		verdicts__write_pair(stdout, batch, reruns);
		putchar('\n');
	}
	if (status == 0 && given->benchmark)
		timings__write(stdout, timings, recompiler->rubies, recompiler->ruby_count);
	for (size_t i = 0; i < MAX_RUBIES; i++) {
		rerun__free(&reruns[i]);
		numbers__free(&timings[i].totals_ns);
	}
	return status;
}

static int check_cpu(const struct recompile_job *job, const struct cases *cases,
		     struct error *error)
{
	for (size_t i = 0; i < cases->method_count; i++) {
		const char *cpu = process_of(job, &cases->methods[i])->cpu;

		if (!cpu || strcmp(cpu, abi__name()) == 0)
			continue;
		error__set(error, -ENOEXEC, "%s was recorded on %s, and this machine is %s",
			   job->path, cpu, abi__name());
		return error__cure(error, "A JIT's code differs between the two. Recompile on %s.",
				   cpu);
	}
	return 0;
}

static int check_cases(const struct recompile_job *job, const struct cases *cases,
		       struct error *error)
{
	const char *filter = job->recompiler->given->methods;
	struct words malformed = words__count(cases->malformed, "ingredient", "ingredients");

	if (cases->malformed && job->recompiler->is_strict)
		return error__set(error, -EBADMSG, "%s has %s that cannot be read", job->path,
				  malformed.text);
	if (cases->malformed)
		log__warning("%s has %s that cannot be read", job->path, malformed.text);
	if (cases->method_count)
		return check_cpu(job, cases, error);
	if (filter && cases->compilation_count)
		return error__set(error, -ENOENT,
				  "%s has no compilation of a method that matches %s", job->path,
				  filter);
	error__set(error, -ENODATA, "%s has no compilation that can be run again", job->path);
	return error__cure(error,
			   "Record with --compiles FILTER --for-replay, on Ruby 3.4 or 4.0, while "
			   "the JIT compiles a matching method.");
}

int recompiler__run(struct recompiler *recompiler, const char *path, const struct profile *profile,
		    struct cases *cases, size_t counts[VERDICT_COUNT], struct error *error)
{
	const struct recompile_options *given = recompiler->given;
	struct recompile_job job = { recompiler, path, profile, counts };
	int status;

	cases__gather(cases, given->methods ? &recompiler->filter : NULL);
	status = check_cases(&job, cases, error);
	if (status == 0 && given->emit)
		status = emit(recompiler, cases, error);
	for (size_t i = 0; status == 0 && given->recompile && i < cases->method_count;) {
		struct batch batch = cases__batch(cases, i);

		status = run_batch(&job, &batch, error);
		i += batch.count;
	}
	return status;
}

int recompiler__finish(struct recompiler *recompiler, struct error *error)
{
	struct output_file *file;
	int status;

	/* A run that measured nothing leaves an older file alone. */
	if (!json_array_size(recompiler->records))
		return 0;
	status = output_file__open(&file, recompiler->given->results_file, 0, error);
	if (status)
		return status;
	json_dumpf(recompiler->records, output_file__stream(file), JSON_INDENT(1));
	fputc('\n', output_file__stream(file));
	return output_file__commit(file, error);
}

void recompiler__free(struct recompiler *recompiler)
{
	for (size_t i = 0; i < recompiler->ruby_count; i++)
		local_ruby__free(&recompiler->rubies[i]);
	method_filter__free(&recompiler->filter);
	json_decref(recompiler->records);
}
