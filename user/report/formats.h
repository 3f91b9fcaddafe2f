/* The writers behind the table of formats. Each gets a source that the profile has. */
#pragma once

#include "profile/model.h"
#include "report/report.h"

#define DECLARE_FORMAT(name)                                                                    \
	void name##__write(const struct profile *profile, const struct report_options *options, \
			   FILE *out)

DECLARE_FORMAT(callgrind);
DECLARE_FORMAT(collapsed);
DECLARE_FORMAT(compiles);
DECLARE_FORMAT(exits);
DECLARE_FORMAT(flamegraph);
DECLARE_FORMAT(json_report);
DECLARE_FORMAT(pprof);
DECLARE_FORMAT(speedscope);
DECLARE_FORMAT(stats);
DECLARE_FORMAT(summary);
DECLARE_FORMAT(summary_by_line);
