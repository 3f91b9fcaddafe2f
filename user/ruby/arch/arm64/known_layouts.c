#include "ruby/arch/known_layouts.h"

/* A release starts from its series' values and overrides those that differ. */
#pragma GCC diagnostic ignored "-Woverride-init"
#define RELEASE(major, minor, patch, origin, ...) \
	{ { major, minor, patch }, LAYOUT_##origin, { SERIES_##major##_##minor, __VA_ARGS__ } },

static const struct layout_release releases[] = {
#include "ruby/arch/x86_64/known_layouts.inc"
};

const struct layout_release *known_layouts__list(size_t *count)
{
	*count = ARRAY_SIZE(releases);
	return releases;
}

const char *known_layouts__series(void)
{
	return KNOWN_SERIES;
}
