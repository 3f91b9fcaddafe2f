/* What usually makes an instruction leave JIT code, and what to do about it. */
#pragma once

#include "profile/model.h"

/* `operands` are the site's commonest. NULL if there is nothing to say. */
const char *advice__for_exit(const struct profile *profile, const char *jit, const char *insn,
			     const struct operands *operands);
