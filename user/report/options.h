/* What the user asks of a report, besides its format. */
#pragma once

#include "analysis/measure.h"
#include "profile/label.h"

/* A zeroed struct asks for the defaults. */
struct report_options {
	enum measure_id source;
	enum label_id group_by;
	double flame_min_width; /* in percent: narrower frames are left out; 0 for the default */
	bool for_scraper;	/* a pprof file that is one of many in a store of time series */
};
