/* Any command line is either refused with a message, or leaves every value within its bounds. */
#include "../unit/option_samples.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(cleanup_free) char *line = xstrndup((const char *)data, size);
	static struct sample_parse parse;
	const struct sample_settings *settings = &parse.settings;
	bool refused = parse_sample(&parse, line) != 0;

	if (refused != (parse.error.what[0] != '\0'))
		abort();
	if (settings->rate < 0 || settings->rate > 1000 ||
	    !(settings->budget >= 0 && settings->budget <= 100))
		abort();
	return 0;
}
