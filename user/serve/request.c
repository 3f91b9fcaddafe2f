#include "serve/request.h"

#include <errno.h>
#include <event2/http.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"
#include "util/text.h"

#define REPORT_PATH "/report"
#define PROFILE_SECONDS 30 /* as Go's own endpoint has it */
#define MAX_PID (1 << 22)
#define SHOWN "%.60s"

/* For the routes that are the profile's with another source; else MEASURE_DEFAULT. */
static enum measure_id source_of_profile(const char *path)
{
	if (strcmp(path, "/debug/pprof/allocs") == 0)
		return MEASURE_ALLOCATIONS;
	return strcmp(path, "/debug/pprof/wall") == 0 ? MEASURE_WALL : MEASURE_DEFAULT;
}

static int parse_path(struct request *request, const char *path, struct error *error)
{
	static const char *const paths[] = {
		[ROUTE_INDEX] = "/",	      [ROUTE_HEALTH] = "/healthz",
		[ROUTE_METRICS] = "/metrics", [ROUTE_PROFILE] = "/debug/pprof/profile",
		[ROUTE_REPORT] = REPORT_PATH, [ROUTE_RECORDING] = "/recording.rbl",
	};
	enum measure_id source = source_of_profile(path);

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (strcmp(source ? paths[ROUTE_PROFILE] : path, paths[i]) != 0)
			continue;
		/* A scraper adds profiles up, which a root frame with a pid in it would prevent. */
		if (i == ROUTE_PROFILE)
			request->options = (struct report_options){ .source = source ?: MEASURE_CPU,
								    .group_by = LABEL_NONE,
								    .for_scraper = true };
		request->route = i;
		if (i == ROUTE_PROFILE || i == ROUTE_REPORT)
			request->format =
				report_format__by_name(i == ROUTE_REPORT ? "html" : "pprof");
		return 0;
	}
	request->route = ROUTE_REPORT;
	if (text__after(path, REPORT_PATH ".") && !strchr(path + 1, '/'))
		request->format = report_format__by_path(path);
	if (request->format)
		return 0;
	error__set(error, -ENOENT, "there is nothing at " SHOWN, path);
	return error__cure(error, "The page at / lists what there is.");
}

static int parse_number(const char *name, const char *text, uint64_t most, uint64_t *number,
			struct error *error)
{
	*number = strtoull(text, NULL, 10);
	if (text[strspn(text, "0123456789")] || *number < 1 || *number > most)
		return error__set(error, -EINVAL,
				  "%s must be a whole number from 1 to %" PRIu64 ", not \"" SHOWN
				  "\"",
				  name, most, text);
	return 0;
}

/* Choices count from 1, since 0 is the default. */
static int parse_choice(const char *name, const char *text, const char *(*name_at)(size_t),
			unsigned int *choice, struct error *error)
{
	__cleanup(buffer__free) struct buffer list = { 0 };

	for (*choice = 1; name_at(*choice - 1); ++*choice) {
		if (strcmp(text, name_at(*choice - 1)) == 0)
			return 0;
		buffer__printf(&list, "%s%s", list.length ? ", " : "", name_at(*choice - 1));
	}
	return error__set(error, -EINVAL, "%s must be one of %s, not \"" SHOWN "\"", name,
			  buffer__string(&list), text);
}

static int parse_format(struct request *request, const char *text, struct error *error)
{
	unsigned int unused;

	request->format = report_format__by_name(text);
	return request->format
		       ? 0
		       : parse_choice("format", text, report_format__name_at, &unused, error);
}

static int parse_text(const char *name, const char *text, char *field, size_t size,
		      struct error *error)
{
	size_t length = strlen(text);

	if (!length || length >= size)
		return error__set(error, -EINVAL, "%s must be from 1 to %zu bytes long", name,
				  size - 1);
	memcpy(field, text, length + 1);
	return 0;
}

static int parse_glob(const char *name, const char *text, char *field, struct error *error)
{
	if (field[0])
		return error__set(error, -EINVAL, "%s can be given only once", name);
	return parse_text(name, text, field, MAX_GLOB_BYTES + 1, error);
}

static int parse_methods(const char *name, const char *text, char *field, struct error *error)
{
	__cleanup(method_filter__free) struct method_filter filter = { 0 };
	struct error why = { 0 };

	if (parse_glob(name, text, field, error))
		return -EINVAL;
	if (method_filter__parse(&filter, text, &why))
		return error__set(error, -EINVAL, "%s: %s", name, why.what);
	return 0;
}

/* Its name alone turns it on, and a checkbox sends "on". */
static int parse_flag(const char *name, const char *text, bool *flag, struct error *error)
{
	*flag = text__is_among(text, WORDS("", "1", "true", "on"));
	if (*flag || text__is_among(text, WORDS("0", "false", "off")))
		return 0;
	return error__set(error, -EINVAL, "%s must be 1 or 0, not \"" SHOWN "\"", name, text);
}

static bool takes_value(const char *name)
{
	return text__is_among(name, WORDS("seconds", "pid", "container", "endpoint", "focus",
					  "hide", "source", "group-by", "group_by"));
}

static bool is_app_only(const char *name)
{
	return text__is_among(name, WORDS("app-only", "app_only"));
}

/* Unknown parameters are ignored, as scrapers add their own. Ours are refused where idle. */
static int refuse_if_known(const char *name, struct error *error)
{
	if (takes_value(name) || is_app_only(name))
		return error__set(error, -EINVAL, "%s is only for profiles, reports and recordings",
				  name);
	return 0;
}

static int parse_parameter(struct request *request, const char *name, const char *text,
			   uint64_t most_seconds, struct error *error)
{
	struct report_options *options = &request->options;

	if (request->route < ROUTE_PROFILE)
		return refuse_if_known(name, error);
	if (strcmp(name, "seconds") == 0)
		return parse_number(name, text, most_seconds, &request->seconds, error);
	if (strcmp(name, "pid") == 0)
		return parse_number(name, text, MAX_PID, &request->pid, error);
	if (strcmp(name, "container") == 0)
		return parse_text(name, text, request->container, sizeof(request->container),
				  error);
	if (strcmp(name, "endpoint") == 0)
		return parse_glob(name, text, request->endpoint, error);
	if (strcmp(name, "focus") == 0)
		return parse_methods(name, text, request->focus, error);
	if (strcmp(name, "hide") == 0)
		return parse_methods(name, text, request->hide, error);
	if (is_app_only(name))
		return parse_flag(name, text, &request->app_only, error);
	if (request->format && strcmp(name, "source") == 0)
		return parse_choice(name, text, measure__name_at, &options->source, error);
	if (request->format && (strcmp(name, "group-by") == 0 || strcmp(name, "group_by") == 0))
		return parse_choice(name, text, label__name_at, &options->group_by, error);
	if (request->route == ROUTE_REPORT && strcmp(name, "format") == 0)
		return parse_format(request, text, error);
	if (request->format && strcmp(name, "format") == 0 &&
	    strcmp(text, request->format->name) != 0)
		return error__set(
			error, -EINVAL,
			"a profile is always pprof; /report?format=NAME has the other formats");
	/* Scrapers add parameters that only Go knows. */
	if (request->route == ROUTE_PROFILE)
		return 0;
	error__set(error, -EINVAL, "there is no parameter \"" SHOWN "\" here", name);
	return error__cure(error,
			   "There are seconds, pid, container and endpoint, and for a report also "
			   "format, source, group-by, focus, hide and app-only.");
}

static int parse_pair(struct request *request, char *pair, uint64_t most_seconds,
		      struct error *error)
{
	const char *name = strsep(&pair, "=");
	size_t length = 0;
	__cleanup(cleanup_free) char *text = evhttp_uridecode(pair ?: "", true, &length);

	if (!text || strlen(text) != length)
		return error__set(error, -EINVAL, SHOWN " has a NUL in it", name);
	/* A form also sends the fields that were left empty. */
	if (request->route >= ROUTE_PROFILE && pair && !pair[0] && takes_value(name))
		return 0;
	return name[0] ? parse_parameter(request, name, text, most_seconds, error) : 0;
}

/* A filter that an answer would not follow is refused, so that nobody takes it for filtered. */
static int check_code_filters(const struct request *request, struct error *error)
{
	const struct report_format *format = request->format;
	const char *shortens = request->hide[0] ? "hide" : request->app_only ? "app-only" : NULL;
	const char *of_stacks = request->focus[0] ? "focus" : shortens;
	const char *any = request->endpoint[0] ? "endpoint" : of_stacks;

	if (!format && of_stacks) {
		error__set(error, -EINVAL, "%s cannot go with a recording, which keeps every stack",
			   of_stacks);
		return error__cure(error, "Give --%s to `rbloupe report` instead.", of_stacks);
	}
	if (format && any && text__is_among(format->name, WORDS("stats", "compiles")))
		return error__set(error, -EINVAL,
				  "%s cannot go with the %s format, which is of whole processes",
				  any, format->name);
	if (format && shortens && strcmp(format->name, "exits") == 0) {
		error__set(error, -EINVAL, "%s cannot go with the exits format", shortens);
		return error__cure(error, "/report.txt?source=exits takes it.");
	}
	return 0;
}

int request__parse(struct request *request, const char *path, const char *query,
		   uint64_t most_seconds, struct error *error)
{
	__cleanup(cleanup_free) char *copy = xstrdup(query ?: "");
	int status;

	*request = (struct request){ .seconds = most_seconds };
	status = parse_path(request, path, error);
	if (status)
		return status;
	if (request->route == ROUTE_PROFILE && most_seconds > PROFILE_SECONDS)
		request->seconds = PROFILE_SECONDS;
	for (char *rest = copy; rest && status == 0;)
		status = parse_pair(request, strsep(&rest, "&"), most_seconds, error);
	status = status ?: check_code_filters(request, error);
	if (status || !request->format)
		return status;
	return report_format__check_options(request->format, &request->options, false, error);
}

struct view_options request__view(const struct request *request)
{
	return (struct view_options){ .focus = request->focus[0] ? request->focus : NULL,
				      .hide = request->hide[0] ? request->hide : NULL,
				      .app_only = request->app_only };
}

const char *request__content_type(const struct request *request)
{
	if (!request->format || request->format->is_binary)
		return "application/octet-stream";
	return request->format->media_type ?: "text/plain; charset=utf-8";
}
