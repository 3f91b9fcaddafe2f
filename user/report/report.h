/* The output formats. Each is a pure function of a profile and these options. */
#pragma once

#include "profile/profile.h"
#include "util/error.h"

enum measure_id {
	MEASURE_DEFAULT, /* wall if the recording has it, else cpu */
	MEASURE_CPU,
	MEASURE_WALL,
	MEASURE_SIDE_EXITS,
	MEASURE_COUNT,
};

enum label_id {
	LABEL_DEFAULT, /* process if several have something to show, else none */
	LABEL_NONE,
	LABEL_PROCESS,
	LABEL_CONTAINER,
	LABEL_THREAD,
	LABEL_HOST,
	LABEL_COUNT,
};

/* The values of --source and --group-by, indexed by the enums. The default's entry is NULL. */
extern const char *const report_source_names[MEASURE_COUNT];
extern const char *const report_group_names[LABEL_COUNT];

/* A zeroed struct asks for the defaults. */
struct report_options {
	enum measure_id source;
	enum label_id group_by;
	double flame_min_width; /* in percent: narrower frames are left out; 0 for the default */
	bool for_scraper;	/* a pprof file that is one of many in a store of time series */
};

struct report_format {
	const char *name;
	const char *aliases[2];	   /* ends with NULL */
	const char *extensions[4]; /* with the dot, the usual one first; ends with NULL */
	const char *description;
	bool draws_stacks; /* it reads the stacks that `source` picks */
	bool is_binary;
	void (*write)(const struct profile *profile, const struct report_options *options,
		      FILE *out);
	const char *prefix; /* of a file's name, which says the format whatever follows; or NULL */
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

/* What `ps` prints, as a table or as a JSON array. They need only process, title and jit events. */
void report__write_ps(const struct profile *profile, FILE *out);
void report__write_ps_json(const struct profile *profile, FILE *out);
