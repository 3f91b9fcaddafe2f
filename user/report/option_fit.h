/* Which formats can honour --source and --group-by, and what to say where one cannot. */
#pragma once

#include "report/report.h"

enum option_fit {
	OPTION_FITS,
	OPTION_IS_IDLE,	  /* it changes nothing, and the report cannot be misread for that */
	OPTION_IS_REFUSED /* it asks for what the format does not have */
};

/* Unless the option fits, each says why in `error`, with a cure. A default always fits. */
enum option_fit option_fit__source(const struct report_format *format, enum measure_id source,
				   struct error *error);
enum option_fit option_fit__group(const struct report_format *format, enum label_id group,
				  struct error *error);
