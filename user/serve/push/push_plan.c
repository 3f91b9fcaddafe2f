#include "serve/push/push_plan.h"

#include "serve/push/wire/otlp.h"
#include "serve/push/wire/pyroscope.h"
#include "util/log.h"

const struct protocol *const protocols[PROTOCOL_COUNT] = {
	[PROTOCOL_OTLP] = &otlp_protocol,
	[PROTOCOL_PYROSCOPE] = &pyroscope_protocol,
};

int push_plan__complete(struct push_plan *plan,
			const struct receiver_options options[PROTOCOL_COUNT], struct error *error)
{
	for (enum protocol_id id = 0; id < PROTOCOL_COUNT; id++) {
		const struct protocol *protocol = protocols[id];
		struct receiver *receiver = &plan->receivers[id];

		if (!options[id].url)
			continue;
		if (receiver__set_up(receiver, &options[id], protocol->path, protocol->is_otlp,
				     error))
			return error__blame(error, words__format("--%s", protocol->name).text);
		if (receiver->headers.secrets.count && !receiver->has_tls && !receiver->is_loopback)
			log__warning("--%s: without https, credentials go to %s in the clear",
				     protocol->name, receiver->place);
	}
	return push_plan__is_empty(plan) ? 0 : resource__read_environment(&plan->labels, error);
}

bool push_plan__is_empty(const struct push_plan *plan)
{
	for (enum protocol_id id = 0; id < PROTOCOL_COUNT; id++)
		if (plan->receivers[id].url)
			return false;
	return true;
}

void push_plan__free(struct push_plan *plan)
{
	resource__free(&plan->labels);
	for (enum protocol_id id = 0; id < PROTOCOL_COUNT; id++)
		receiver__free(&plan->receivers[id]);
}
