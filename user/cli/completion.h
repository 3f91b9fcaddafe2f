/* Bash completion, made from the tables of commands and options. */
#pragma once

#include "util/common.h"

void completion__print(FILE *out);
