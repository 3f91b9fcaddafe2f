#include "ruby/layout/known_layouts.h"

/* A release overrides what differs from its series. A field that neither names is absent. */
#pragma GCC diagnostic ignored "-Woverride-init"
#define RELEASE(major, minor, patch, origin, ...) \
	{ { major, minor, patch },                \
	  LAYOUT_##origin,                        \
	  { LAYOUT_FIELDS(AS_ABSENT_FIELD) SERIES_##major##_##minor, __VA_ARGS__ } },

static const struct layout_release releases[] = {
#include "ruby/layout/known_layouts.inc"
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
