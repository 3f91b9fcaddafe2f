/* --limit NAME=VALUE */
#pragma once

#include "cli/options.h"

/* Changes a struct limits. It takes several with commas between them. */
option_parser option__limits;
