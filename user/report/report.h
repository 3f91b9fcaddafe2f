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
	const char *alias;	   /* or NULL */
	const char *extensions[4]; /* with the dot, the usual one first; ends with NULL */
	enum {
		IGNORES_MEASURE,
		DRAWS_MEASURE,	  /* it is given one that the recording has */
		RANKS_BY_MEASURE, /* likewise, or the default */
	} use;
	bool is_binary;
	bool picks_times; /* its reader can narrow it to a range of time */
	bool orders_samples;
	void (*write)(const struct profile *profile, const struct report_options *options,
		      FILE *out);
	const char *prefix; /* of a file's name, which says the format whatever follows; or NULL */
	const char *media_type; /* of one that is neither plain text nor binary */
	struct option_limits sources, groups;
};

extern const struct report_format report_formats[];
extern const size_t report_format_count;

/* NULL after the last. */
const char *report_format__name_at(size_t index);

/* By name or alias, or by a file's prefix or longest extension. NULL if there is none. */
const struct report_format *report_format__by_name(const char *name);
const struct report_format *report_format__by_path(const char *path);

/* Before the profile's first event: has it keep what only this format needs. */
void report_format__prepare(const struct report_format *format, struct profile *profile);

/*
 * Returns 0, or a negative errno: -ENODATA, with nothing written, if the recording lacks the
 * source that was asked for. The caller flushes `out` and checks it for write errors.
 */
int report__write(const struct profile *profile, const struct report_format *format,
		  const struct report_options *options, FILE *out, struct error *error);

/*
 * Returns -EINVAL if an option asks for what the format does not have. One that changes nothing,
 * and so cannot get the report misread, at most gets a warning. A default always fits.
 */
int report_format__check_options(const struct report_format *format,
				 const struct report_options *options, bool warns,
				 struct error *error);
