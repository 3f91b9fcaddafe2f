/* The static binary loads no library, and so cannot push: Debian's libcurl cannot be linked in. */
#pragma once

#include <dlfcn.h>

#include "static/wrap.h"

REPLACES(dlopen, load_no_library);
REPLACES(dlerror, say_why_not_loaded);
