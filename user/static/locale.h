/* Locales without glibc's conversion modules: UTF-8, and ASCII for every other. */
#pragma once

#include <locale.h>

#include "static/wrap.h"

ORIGINAL(setlocale, set_any_locale);
REPLACES(setlocale, set_built_in_locale);
