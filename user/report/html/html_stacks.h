/* The stacks of the HTML report, as flat arrays of numbers that go straight to the file. */
#pragma once

#include "profile/model.h"

/* Every stack and its counts. A count whose measure has a leaf gets one more stack, for that. */
void html_stacks__write(const struct profile *profile, FILE *out);
