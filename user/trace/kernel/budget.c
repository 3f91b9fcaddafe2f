#include "trace/kernel/budget.h"

#include <math.h>

/* Savings are measured in the process's own time, of which they are the share. */
#define MOST_SAVED_NS (1000.0 * NS_PER_MS)
#define RESERVE_NS (600.0 * NS_PER_MS)
#define FOR_FORKS_NS (400.0 * NS_PER_MS)

void budget__init(struct budget *budget, double share)
{
	share /= COST_MARGIN;
	*budget = (struct budget){ .share = share,
				   .earning = 1,
				   .balance_ns = share * MOST_SAVED_NS,
				   .for_forks_ns = share * FOR_FORKS_NS };
}

void budget__init_fork(struct budget *budget, struct budget *parent, double share)
{
	*budget = (struct budget){ .share = share / COST_MARGIN, .earning = 1 };
	if (parent) {
		budget->balance_ns = parent->for_forks_ns;
		parent->for_forks_ns = 0;
	}
}

void budget__end_fork(struct budget *budget, struct budget *parent)
{
	parent->for_forks_ns =
		fmin(parent->for_forks_ns + budget->balance_ns + budget->for_forks_ns,
		     budget->share * FOR_FORKS_NS);
	budget->balance_ns = budget->for_forks_ns = 0;
}

void budget__settle(struct budget *budget, double own_ns, double spent_ns)
{
	budget->balance_ns = fmin(budget->balance_ns + budget__income(budget) * own_ns - spent_ns,
				  budget->share * MOST_SAVED_NS);
}

double budget__income(const struct budget *budget)
{
	return budget->share * budget->earning;
}

double budget__reserve(const struct budget *budget)
{
	return budget->share * RESERVE_NS;
}
