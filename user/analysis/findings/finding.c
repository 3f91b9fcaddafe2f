#include "analysis/findings/finding.h"

#include <stdarg.h>

#define LEAST_PERCENT 2
/* With fewer, chance alone can double or halve a cost. */
#define FEWEST_SAMPLES 10

bool finding_search__matters(const struct finding_search *search, double samples)
{
	return samples >= FEWEST_SAMPLES &&
	       100 * samples >= LEAST_PERCENT * (double)search->samples;
}

void finding_search__add(struct finding_search *search, struct finding finding, const char *format,
			 ...)
{
	va_list arguments;

	if (!finding.is_of_wall && finding.memory_share <= 0 &&
	    !finding_search__matters(search, finding.samples))
		return;
	va_start(arguments, format);
	finding.text = xvasprintf(format, arguments);
	va_end(arguments);
	ARRAY_PUSH(search->found, search->count, search->capacity, finding);
}

uint32_t finding_search__line(const struct finding_search *search, const struct tally *stacks,
			      uint32_t otherwise)
{
	__cleanup(tally__free) struct tally lines = { 0 };

	for (size_t i = 0; i < stacks->count; i++)
		TALLY_ADD(&lines, stacks->rows[i].count,
			  origins__own_frame(search->origins, (uint32_t)stacks->rows[i].key[0]));
	tally__rank(&lines);
	return lines.count && 2 * lines.rows[0].count >= lines.total
		       ? (uint32_t)lines.rows[0].key[0]
		       : otherwise;
}
