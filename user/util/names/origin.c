#include "util/names/origin.h"

#include <string.h>

#include "util/text.h"

#define REVISION_DIGITS 12 /* in the folder of a gem that Bundler has from git */

/* What follows a folder such as "3.4.0/" or "3.4.0+1/", or NULL. */
static const char *after_version(const char *text)
{
	size_t length = strspn(text, "0123456789.+");

	return length >= 3 && text[1] == '.' && text[length] == '/' ? text + length + 1 : NULL;
}

/* The length of the name in a folder "name-1.2.3-platform" or "name-revision", or 0. */
static size_t gem_name_length(const char *folder)
{
	size_t length = strcspn(folder, "/");

	for (size_t i = 1; folder[length] && i < length; i++) {
		const char *rest = folder + i + 1;
		size_t digits = strspn(rest, "0123456789");

		if (folder[i] == '-' && ((digits && strchr("./", rest[digits])) ||
					 (length - i - 1 == REVISION_DIGITS &&
					  strspn(rest, "0123456789abcdef") == REVISION_DIGITS)))
			return i;
	}
	return 0;
}

/* A distribution installs a library with no folder for its version. */
static struct origin library_at(const char *files)
{
	files = after_version(files) ?: files;
	return (struct origin){ ORIGIN_GEM, files, strcspn(files, "/.") };
}

struct origin origin__of(const char *path)
{
	struct origin origin = { .kind = ORIGIN_APPLICATION };

	if (!path[0] || text__after(path, "<internal:") || strcmp(path, "(eval)") == 0)
		return (struct origin){ .kind = ORIGIN_CORE };
	/* The last such folder decides, since gems are installed inside Ruby and each other. */
	for (const char *at = strchr(path, '/'); at; at = strchr(at + 1, '/')) {
		const char *rest;

		if ((rest = text__after(at, "/gems/")) && gem_name_length(rest))
			origin = (struct origin){ ORIGIN_GEM, rest, gem_name_length(rest) };
		else if ((rest = text__after(at, "/vendor_ruby/")
					 ?: text__after(at, "/site_ruby/")))
			origin = library_at(rest);
		else if (text__after(at, "/specifications/") &&
			 strcmp(strrchr(path, '.') ?: "", ".gemspec") == 0)
			origin = (struct origin){ .kind = ORIGIN_STANDARD_LIBRARY };
		else if ((rest = text__after(at, "/ruby/")) && (rest = after_version(rest)) &&
			 !text__after(rest, "bin/") && origin.kind != ORIGIN_GEM)
			origin.kind = ORIGIN_STANDARD_LIBRARY;
	}
	return origin;
}
