#include "ruby/layout/layout_table.h"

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

const struct ruby_layout *layout_table__find(struct ruby_version version, bool *seen)
{
	const struct layout_release *closest = NULL;

	/* A change stays in later releases, so an earlier row is the better guess. */
	for (size_t i = 0; i < ARRAY_SIZE(releases); i++)
		if (ruby_version__same_series(releases[i].version, version) &&
		    (!closest || releases[i].version.patch <= version.patch))
			closest = &releases[i];
	*seen = closest && closest->version.patch == version.patch;
	return closest ? &closest->layout : NULL;
}

const char *known_layouts__series(void)
{
	return KNOWN_SERIES;
}
