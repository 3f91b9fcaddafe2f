#include "ruby/layout/layout_table.h"

const struct ruby_layout *layout_table__find(struct ruby_version version, bool *seen)
{
	size_t count;
	const struct layout_release *releases = known_layouts__list(&count);
	const struct layout_release *closest = NULL;

	/* A change stays in later releases, so an earlier row is the better guess. */
	for (size_t i = 0; i < count; i++)
		if (ruby_version__same_series(releases[i].version, version) &&
		    (!closest || releases[i].version.patch <= version.patch))
			closest = &releases[i];
	*seen = closest && closest->version.patch == version.patch;
	return closest ? &closest->layout : NULL;
}
