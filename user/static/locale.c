/* Locales without glibc's conversion modules: UTF-8, and ASCII for every other. */
#include <langinfo.h>
#include <locale.h>
#include <string.h>

#include "static/wrap.h"

ORIGINAL(setlocale, set_any_locale);
REPLACES(setlocale, set_built_in_locale);

char *set_built_in_locale(int category, const char *locale)
{
	char *name = set_any_locale(category, locale);

	if (name && locale && strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		return set_any_locale(category, "C");
	return name;
}
