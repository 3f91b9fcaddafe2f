#include "host/perf_events.h"

#include <string.h>
#include <strings.h>

#include "host/perf.h"
#include "util/buffer.h"
#include "util/suggest.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define CACHE(cache, operation, result)                                       \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache |                     \
				    PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct known_event {
	uint32_t type;
	uint64_t config;
	const char *names[4]; /* perf's own first */
} known[] = {
	{ HARDWARE(INSTRUCTIONS), { "instructions", "PAPI_TOT_INS" } },
	{ HARDWARE(CPU_CYCLES), { "cycles", "cpu-cycles", "PAPI_TOT_CYC" } },
	{ HARDWARE(REF_CPU_CYCLES), { "ref-cycles", "PAPI_REF_CYC" } },
	{ HARDWARE(BRANCH_INSTRUCTIONS), { "branches", "branch-instructions", "PAPI_BR_INS" } },
	{ HARDWARE(BRANCH_MISSES), { "branch-misses", "PAPI_BR_MSP" } },
	{ HARDWARE(CACHE_REFERENCES), { "cache-references", "PAPI_L3_TCA" } },
	{ HARDWARE(CACHE_MISSES), { "cache-misses", "PAPI_L3_TCM" } },
	{ HARDWARE(STALLED_CYCLES_FRONTEND), { "stalled-cycles-frontend" } },
	{ HARDWARE(STALLED_CYCLES_BACKEND), { "stalled-cycles-backend", "PAPI_RES_STL" } },
	{ CACHE(L1D, READ, ACCESS), { "L1-dcache-loads", "PAPI_LD_INS" } },
	{ CACHE(L1D, WRITE, ACCESS), { "L1-dcache-stores", "PAPI_SR_INS" } },
	{ CACHE(L1D, READ, MISS), { "L1-dcache-load-misses", "PAPI_L1_DCM", "PAPI_L1_LDM" } },
	{ CACHE(L1I, READ, MISS), { "L1-icache-load-misses", "PAPI_L1_ICM" } },
	{ CACHE(LL, READ, ACCESS), { "LLC-loads" } },
	{ CACHE(LL, READ, MISS), { "LLC-load-misses", "PAPI_L3_LDM" } },
	{ CACHE(DTLB, READ, MISS), { "dTLB-load-misses", "PAPI_TLB_DM" } },
	{ CACHE(ITLB, READ, MISS), { "iTLB-load-misses", "PAPI_TLB_IM" } },
	{ SOFTWARE(CPU_CLOCK), { "cpu-clock" } },
	{ SOFTWARE(TASK_CLOCK), { "task-clock" } },
	{ SOFTWARE(PAGE_FAULTS), { "page-faults", "faults" } },
	{ SOFTWARE(PAGE_FAULTS_MIN), { "minor-faults" } },
	{ SOFTWARE(PAGE_FAULTS_MAJ), { "major-faults" } },
	{ SOFTWARE(CONTEXT_SWITCHES), { "context-switches", "cs" } },
};

static int add_name(struct perf_event_list *list, const char *name, struct error *error)
{
	struct suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < list->count; i++)
		if (strcasecmp(list->events[i].name, name) == 0)
			return 0;
	if (list->count == MAX_PERF_EVENTS)
		return error__set(error, -E2BIG, "there can be at most %d events", MAX_PERF_EVENTS);
	for (const struct known_event *event = known; event < known + ARRAY_SIZE(known); event++) {
		for (const char *const *alias = event->names; *alias; alias++) {
			struct named_event *added = &list->events[list->count];

			suggestion__offer(&suggestion, *alias);
			if (strcasecmp(name, *alias) != 0)
				continue;
			*added = (struct named_event){ .type = event->type,
						       .config = event->config };
			snprintf(added->name, sizeof(added->name), "%s", *alias);
			list->count++;
			return 0;
		}
	}
	error__set(error, -EINVAL, "there is no event named \"%.60s\"", name);
	if (suggestion.nearest)
		error__cure(error, "Did you mean %s?", suggestion.nearest);
	else
		error__cure(error,
			    "Use perf's generic names, such as instructions and page-faults, or "
			    "PAPI's, such as PAPI_TOT_INS.");
	return -EINVAL;
}

int perf_event_list__parse(struct perf_event_list *list, const char *names, struct error *error)
{
	__cleanup(cleanup_free) char *copy = xstrdup(names);
	char *rest = NULL;
	int status = 0;

	for (char *name = strtok_r(copy, ", \t", &rest); name && status == 0;
	     name = strtok_r(NULL, ", \t", &rest))
		status = add_name(list, name, error);
	return status == 0 && !list->count ? error__set(error, -EINVAL, "no event is named")
					   : status;
}

/* A hardware event leaves the kernel out, and with it the probes. So must any, without root. */
int named_event__open(const struct named_event *event, int cpu)
{
	struct perf_event_attr attributes = { .type = event->type,
					      .config = event->config,
					      .pinned = true,
					      .exclude_kernel = event->type != PERF_TYPE_SOFTWARE ||
								(cpu == OWN_THREAD && geteuid()),
					      .exclude_hv = true };

	return perf__open(&attributes, cpu == OWN_THREAD ? 0 : -1, cpu);
}

static int try_event(const struct named_event *event, int cpu)
{
	__cleanup(cleanup_fd) int fd = named_event__open(event, cpu);

	return fd < 0 ? fd : 0;
}

int perf_event_list__check(const struct perf_event_list *list, int cpu, struct error *error)
{
	__cleanup(buffer__free) struct buffer usable = { 0 };
	size_t lacking = 0;

	while (lacking < list->count && try_event(&list->events[lacking], cpu) == 0)
		lacking++;
	if (lacking == list->count)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (try_event(&(struct named_event){ .type = known[i].type,
						     .config = known[i].config },
			      cpu) == 0)
			buffer__printf(&usable, "%s%s", usable.length ? ", " : "",
				       known[i].names[0]);
	error__set(error, -ENOTSUP, "this machine cannot count %s", list->events[lacking].name);
	return error__cure(error, "It has: %s.", usable.length ? buffer__string(&usable) : "none");
}
