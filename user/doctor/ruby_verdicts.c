#include "doctor/ruby_verdicts.h"

#include <string.h>

#include "analysis/jit/jit_verdict.h"
#include "ruby/jit/compile_sites.h"
#include "ruby/layout/thread_fields.h"

#define REPORT_IT "`rbloupe record --diagnose` keeps what a bug report needs."

static const struct question stacks = { "stacks", "stacks" };
static const struct question class_names = { "class_names", "class names" };
static const struct question thread_names = { "thread_names", "thread names" };
static const struct question gvl_waits = { "gvl_waits", "GVL waits" };
static const struct question counters = { "jit_counters", "JIT counters" };
static const struct question exits = { "side_exits", "side exits" };
static const struct question invalidations = { "invalidations", "invalidations" };
static const struct question compiles = { "compiles", "--compiles" };
static const struct question container = { "container_name", "container name" };

struct judging {
	struct verdicts *list;
	const struct ruby_facts *facts;
	const struct dry_run *tried;
	const struct ruby_binary *ruby;
};

static void deny(const struct judging *judging, struct question question, const char *reason,
		 const char *cure)
{
	verdicts__add(judging->list, question, GRADE_ABSENT, "%s", reason);
	if (cure)
		verdicts__cure(judging->list, "%s", cure);
}

/* The Ruby has what it takes. */
static void allow(const struct judging *judging, struct question question)
{
	if (!judging->facts->binary->verified)
		verdicts__add(judging->list, question, GRADE_UNKNOWN,
			      "its VM is starting, ending or stopped, and could not be checked");
	else if (!judging->tried)
		verdicts__add(judging->list, question, GRADE_UNKNOWN,
			      "this Ruby is fit for it, once the host can record");
	else
		verdicts__add(judging->list, question, GRADE_OK, "%s", "");
}

/* For what needs the programs of --wall or --compiles. */
static void allow_option(const struct judging *judging, struct question question)
{
	if (judging->tried && judging->tried->options_error.what[0])
		deny(judging, question, judging->tried->options_error.what, NULL);
	else
		allow(judging, question);
}

static void judge_stacks(const struct judging *judging)
{
	const struct ruby_layout *layout = &judging->ruby->vm.layout;
	const char *caveat = judging->facts->binary->caveat;
	const char *unknown = "it keeps its threads in a way that is not known";
	const char *cure = "Use a released Ruby, or a newer rbloupe.";
	bool has_names = layout->thread_name != LAYOUT_ABSENT;
	bool has_gvl = thread_fields__show_gvl(layout);

	if (judging->tried && caveat[0] && has_names && has_gvl) {
		verdicts__add(judging->list, stacks, GRADE_LIMITED, "%s", caveat);
		verdicts__cure(judging->list, "%s", cure);
	} else {
		allow(judging, stacks);
	}
	if (layout->class_path != LAYOUT_ABSENT)
		allow(judging, class_names);
	else
		deny(judging, class_names, "methods are shown without their class",
		     "Use Ruby 3.3 or later.");
	if (has_names)
		allow(judging, thread_names);
	else
		deny(judging, thread_names, unknown, cure);
	if (has_gvl)
		allow_option(judging, gvl_waits);
	else
		deny(judging, gvl_waits, unknown, cure);
}

/* Returns whether the want of a running JIT has settled the question. */
static bool lacks_jit(const struct judging *judging, struct question question)
{
	if (!judging->ruby->has_jit)
		deny(judging, question, judging->ruby->no_exits_reason, ADVICE_GET_JIT);
	else if (!judging->facts->jit_read)
		verdicts__add(judging->list, question, GRADE_UNKNOWN,
			      "whether its JIT is on could not be read");
	else if (!judging->facts->jit && judging->ruby->vm.layout.class_path == LAYOUT_ABSENT)
		deny(judging, question, "its JIT is off, and too old to be probed", ADVICE_GET_JIT);
	else if (!judging->facts->jit)
		deny(judging, question, "its JIT is off", ADVICE_ENABLE_JIT);
	else
		return false;
	return true;
}

static void judge_counters(const struct judging *judging)
{
	if (lacks_jit(judging, counters))
		return;
	if (judging->facts->with_counters)
		allow(judging, counters);
	else
		deny(judging, counters, "the JIT's counters cannot be found in this binary",
		     "Use a released Ruby, 3.3 or later.");
}

/* Returns whether the probes can go in. If not, it has said why. */
static bool can_probe(const struct judging *judging, struct question question, const char *reason)
{
	if (lacks_jit(judging, question))
		return false;
	if (reason[0])
		deny(judging, question, reason,
		     strstr(reason, "Ruby 3.3") ? ADVICE_GET_JIT : REPORT_IT);
	else if (judging->tried && judging->tried->uprobe_status)
		deny(judging, question, "the kernel refuses uprobes", "See uprobes, above.");
	else
		return true;
	return false;
}

static void judge_probes(const struct judging *judging)
{
	const struct invalidation_sites *sites = &judging->ruby->invalidations;
	const struct compile_sites *compiling = judging->facts->compile_sites;

	if (can_probe(judging, exits, judging->ruby->no_exits_reason)) {
		if (judging->tried && judging->tried->no_budget_reason)
			verdicts__add(judging->list, exits, GRADE_LIMITED,
				      "only with --exits exact, which can slow a process down");
		else
			allow(judging, exits);
	}
	if (can_probe(judging, invalidations,
		      judging->facts->jit == JIT_ZJIT ? sites->zjit_reason : sites->yjit_reason))
		allow(judging, invalidations);
	if (can_probe(judging, compiles, compiling ? compiling->reason : ""))
		allow_option(judging, compiles);
}

static void judge_container(const struct judging *judging)
{
	const struct ruby_facts *facts = judging->facts;
	size_t nameless = facts->in_containers - facts->in_named_containers;

	if (!facts->in_containers) {
		verdicts__add(judging->list, container, GRADE_MOOT, "not in a container");
	} else if (!nameless) {
		verdicts__add(judging->list, container, GRADE_OK, "%s", "");
	} else {
		verdicts__add(judging->list, container,
			      facts->in_named_containers ? GRADE_LIMITED : GRADE_ABSENT,
			      "only an id for %zu of %zu, as no runtime's files gave a name",
			      nameless, facts->in_containers);
		verdicts__cure(judging->list, "Let rbloupe read the runtime's folder, such as "
					      "/var/lib/docker or /run/containerd.");
	}
}

void ruby_verdicts__add(struct verdicts *list, const struct ruby_facts *facts,
			const struct dry_run *tried)
{
	const struct known_binary *binary = facts->binary;
	struct judging judging = { list, facts, tried, binary->ruby };

	if (binary->refused) {
		verdicts__add(list, stacks, GRADE_FAILED, "%s", binary->refusal.what);
		verdicts__cure(list, "%s",
			       binary->refusal.cure[0] ? binary->refusal.cure : REPORT_IT);
	} else if (!facts->readable) {
		verdicts__add(list, stacks, GRADE_FAILED, "its memory cannot be read");
		verdicts__cure(list,
			       "Run it with sudo, or see capabilities and ptrace scope, above.");
	} else {
		judge_stacks(&judging);
		judge_counters(&judging);
		judge_probes(&judging);
		judge_container(&judging);
	}
}
