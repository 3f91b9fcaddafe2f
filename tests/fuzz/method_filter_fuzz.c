/* The first line is a filter or a list of perf events, and the rest is a name to match. */
#include <stdlib.h>
#include <string.h>

#include "host/perf_events.h"
#include "util/names/method_filter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(cleanup_free) char *text = xstrndup((const char *)data, size);
	__cleanup(method_filter__free) struct method_filter filter = { 0 };
	struct perf_event_list events = { 0 };
	char *name = text;
	struct error error;

	strsep(&name, "\n");
	if (perf_event_list__parse(&events, text, &error) == 0 && !events.count)
		abort();
	if (method_filter__parse(&filter, text, &error) == 0 && name)
		method_filter__matches(&filter, name, name, NULL);
	return 0;
}
