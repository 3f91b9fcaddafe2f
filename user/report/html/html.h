/* The `html` format: the page that main.js draws, and its data, which model/data.js describes. */
#pragma once

#include "profile/model.h"
#include "report/options.h"

void html__write(const struct profile *profile, const struct report_options *options, FILE *out);
