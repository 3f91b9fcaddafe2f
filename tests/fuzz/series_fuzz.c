/* Any file either is refused, or takes an entry and can be checked. */
#include <stdlib.h>

#include "history/check.h"
#include "history/series_writer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(cleanup_file) FILE *out = fopen("/dev/null", "we");
	__cleanup(series__free) struct series series = { 0 };
	__cleanup(buffer__free) struct buffer text = { 0 };
	json_auto_t *metrics = json_pack("{si}", "side_exits_total", 1);
	struct error error = { 0 };

	if (series__parse(&series, (const char *)data, size, "f", &error)) {
		if (!error.what[0])
			abort();
		return 0;
	}
	check__series(&(struct series_id){ "yjit", "f" }, &series,
		      &(struct check_options)DEFAULT_CHECK_OPTIONS, out);
	series__with(&series, 20261202, metrics, "f", &text, &error);
	return 0;
}
