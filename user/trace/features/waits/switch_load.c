#include "trace/features/waits/switch_load.h"

#include <math.h>

#include "util/common.h"

/* For a target whose wait is not walked. Any other task pays about half. */
#define NS_PER_SWITCH 250.0
/* A short burst in some other program must not turn everyone's waits into estimates. */
#define CREDIT_NS (3.0 * NS_PER_MS)
#define MOST_THINNING 16
/* Of the budget, once there are rests. A target in a storm also pays for its walks. */
#define PART_IN_A_STORM 0.5

unsigned int switch_load__update(struct switch_load *load, const uint64_t *switches, size_t count,
				 uint64_t on_ns, uint64_t now)
{
	double earned_ns = load->budget * (double)(now - load->looked_ns), most_ns = 0, share;
	bool is_in_debt = false;

	for (size_t i = 0; i < count; i++) {
		double spent_ns = NS_PER_SWITCH * (double)(switches[i] - load->cpus[i].switches);
		double debt_ns = fmax(load->cpus[i].debt_ns + spent_ns - earned_ns, 0);

		is_in_debt |= debt_ns > CREDIT_NS;
		most_ns = fmax(most_ns, spent_ns);
		load->cpus[i].switches = switches[i];
		load->cpus[i].debt_ns = fmin(debt_ns, CREDIT_NS);
	}
	share = most_ns / fmax((double)(now - on_ns), 1);
	load->looked_ns = now;
	load->share = load->share ? (load->share + share) / 2 : is_in_debt ? share : 0;
	if (load->share <= load->budget)
		load->share = 0;
	return (unsigned int)fmin(fmax(ceil(load->share / load->budget / PART_IN_A_STORM), 1),
				  MOST_THINNING);
}
