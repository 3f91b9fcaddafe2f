/* The stacks of the HTML report, as flat arrays of numbers that go straight to the file. */
#pragma once

#include "profile/model.h"

/* Every stack and its counts. A side exit gets one more stack, whose frame is its instruction. */
void html_stacks__write(const struct profile *profile, FILE *out);
