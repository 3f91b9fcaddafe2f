#include "static/locale.h"

#include <langinfo.h>
#include <string.h>

char *set_built_in_locale(int category, const char *locale)
{
	char *name = set_any_locale(category, locale);

	if (name && locale && strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		return set_any_locale(category, "C");
	return name;
}
