/* --limit NAME=VALUE */
#pragma once

#include "cli/options.h"

/* Changes one field of a struct limits. */
option_parser option__limits;
