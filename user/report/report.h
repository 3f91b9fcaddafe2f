/* The table of formats. Each is a pure function of a profile and these options. */
#pragma once

#include "profile/profile.h"
#include "report/options.h"

/* What a format does with the values of an option, as bits. A value in neither set is refused. */
struct option_limits {
	unsigned int honoured, idle;
	const char *cure; /* NULL if it honours every value */
};

struct report_format {
	const char *name;
	const char *aliases[2];	   /* ends with NULL */
	const char *extensions[4]; /* with the dot, the usual one first; ends with NULL */
	const char *description;
	enum {
		IGNORES_MEASURE,
		DRAWS_MEASURE,	  /* it is given one that the recording has */
		RANKS_BY_MEASURE, /* likewise, or the default */
	} use;
	bool is_binary;
	void (*write)(const struct profile *profile, const struct report_options *options,
		      FILE *out);
	const char *prefix; /* of a file's name, which says the format whatever follows; or NULL */
	struct option_limits sources, groups;
};

extern const struct report_format report_formats[];
extern const size_t report_format_count;

/* By name or alias, or by a file's prefix or longest extension. NULL if there is none. */
const struct report_format *report_format__by_name(const char *name);
const struct report_format *report_format__by_path(const char *path);

/*
 * Returns 0, or a negative errno: -ENODATA, with nothing written, if the recording lacks the
 * source that was asked for. The caller flushes `out` and checks it for write errors.
 */
int report__write(const struct profile *profile, const struct report_format *format,
		  const struct report_options *options, FILE *out, struct error *error);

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
