#include "serve/metrics/endpoint_cpu.h"

#include "analysis/place_share.h"

struct endpoint_series *endpoint_sink__series(const struct endpoint_sink *sink, uint64_t name)
{
	return registry__endpoint(sink->registry, sink->group,
				  name == NO_NAME ? NO_ENDPOINT_LABEL
						  : profile__name(sink->profile, name),
				  sink->now_ns);
}

void endpoint_cpu__add_samples(struct endpoint_cpu *cpu, uint32_t name, enum place place,
			       uint64_t count)
{
	if (count)
		TALLY_ADD(&cpu->samples, count, name, place == PLACE_GC);
}

void endpoint_cpu__add_time(struct endpoint_cpu *cpu, const struct endpoint_sink *sink,
			    double seconds)
{
	cpu->waiting_s += seconds;
	if (!cpu->samples.total)
		return;
	/* The largest are the first to get a place. */
	tally__rank(&cpu->samples);
	FOR_EACH_ROW(row, &cpu->samples) {
		struct endpoint_series *series = endpoint_sink__series(sink, row->key[0]);
		double part = cpu->waiting_s * (double)row->count / (double)cpu->samples.total;

		endpoint_series__add(series, METRIC_ENDPOINT_CPU, part);
		if (!place_share__why_unknown(sink->process, PLACE_GC))
			endpoint_series__add(series, METRIC_ENDPOINT_GC, row->key[1] ? part : 0);
	}
	cpu->waiting_s = 0;
	endpoint_cpu__drop_samples(cpu);
}

void endpoint_cpu__finish(struct endpoint_cpu *cpu, const struct endpoint_sink *sink)
{
	if (cpu->waiting_s > 0)
		endpoint_series__add(registry__endpoint(sink->registry, sink->group, UNKNOWN_LABEL,
							sink->now_ns),
				     METRIC_ENDPOINT_CPU, cpu->waiting_s);
	cpu->waiting_s = 0;
}

void endpoint_cpu__drop_samples(struct endpoint_cpu *cpu)
{
	tally__free(&cpu->samples);
	cpu->samples = (struct tally){ 0 };
}
