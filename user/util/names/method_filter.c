#include "util/names/method_filter.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/glob.h"

static char *trim(char *text)
{
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text;
}

int method_filter__parse(struct method_filter *filter, const char *text, struct error *error)
{
	char *rest;

	if (strlen(text) > MAX_FILTER_BYTES)
		return error__set(error, -E2BIG, "the filter is longer than %d bytes",
				  MAX_FILTER_BYTES);
	rest = filter->text = xstrdup(text);
	for (char *part; (part = strsep(&rest, ","));) {
		bool excludes = *(part = trim(part)) == '~';

		part = trim(part + excludes);
		if (excludes && !*part)
			return error__set(error, -EINVAL, "a ~ needs a glob after it");
		if (*part)
			ARRAY_PUSH(filter->globs, filter->count, filter->capacity,
				   (struct method_glob){ part, excludes });
	}
	return filter->count ? 0
			     : error__set(error, -EINVAL, "the filter is empty; * is every method");
}

void method_filter__free(struct method_filter *filter)
{
	free(filter->text);
	free(filter->globs);
	*filter = (struct method_filter){ 0 };
}

static bool picks(const char *pattern, const char *label, const char *path, const char *gem)
{
	const char *owner =
		strncmp(label, "block ", strlen("block ")) ? NULL : strstr(label, " in ");

	if (glob__matches(pattern, label) || (gem && glob__matches(pattern, gem)) ||
	    (owner && glob__matches(pattern, owner + strlen(" in "))))
		return true;
	for (const char *ending = path; ending;
	     ending = (ending = strchr(ending, '/')) ? ending + 1 : NULL)
		if (glob__matches(pattern, ending))
			return true;
	return false;
}

bool method_filter__matches(const struct method_filter *filter, const char *label, const char *path,
			    const char *gem)
{
	bool included = false, has_inclusion = false;

	for (size_t i = 0; i < filter->count; i++) {
		const struct method_glob *glob = &filter->globs[i];

		if (glob->excludes && picks(glob->pattern, label, path, gem))
			return false;
		has_inclusion |= !glob->excludes;
		included = included || (!glob->excludes && picks(glob->pattern, label, path, gem));
	}
	return included || (filter->count && !has_inclusion);
}
