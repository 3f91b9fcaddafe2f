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

static int parse_path(struct request *request, const char *path, struct error *error)
{
	static const char *const paths[] = {
		[ROUTE_INDEX] = "/",	      [ROUTE_HEALTH] = "/healthz",
		[ROUTE_METRICS] = "/metrics", [ROUTE_PROFILE] = "/debug/pprof/profile",
		[ROUTE_REPORT] = REPORT_PATH, [ROUTE_RECORDING] = "/recording.rbl",
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (strcmp(path, paths[i]) != 0)
			continue;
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

static int parse_container(struct request *request, const char *text, struct error *error)
{
	size_t length = strlen(text);

	if (!length || length >= sizeof(request->container))
		return error__set(error, -EINVAL, "container must be from 1 to %zu bytes long",
				  sizeof(request->container) - 1);
	memcpy(request->container, text, length + 1);
	return 0;
}

/* Unknown parameters are ignored, as scrapers add their own. Ours are refused where idle. */
static int refuse_if_known(const char *name, struct error *error)
{
	if (text__is_among(name,
			   WORDS("seconds", "pid", "container", "source", "group-by", "group_by")))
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
		return parse_container(request, text, error);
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
			   "There are seconds, pid and container, and for a report also format, "
			   "source and group-by.");
}

static int parse_pair(struct request *request, char *pair, uint64_t most_seconds,
		      struct error *error)
{
	const char *name = strsep(&pair, "=");
	size_t length = 0;
	__cleanup(cleanup_free) char *text = evhttp_uridecode(pair ?: "", true, &length);

	if (!text || strlen(text) != length)
		return error__set(error, -EINVAL, SHOWN " has a NUL in it", name);
	return name[0] ? parse_parameter(request, name, text, most_seconds, error) : 0;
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
	/* A scraper adds profiles up, which a root frame with a pid in it would prevent. */
	if (request->route == ROUTE_PROFILE)
		request->options =
			(struct report_options){ .group_by = LABEL_NONE, .for_scraper = true };
	if (request->route == ROUTE_PROFILE && most_seconds > PROFILE_SECONDS)
		request->seconds = PROFILE_SECONDS;
	for (char *rest = copy; rest && status == 0;)
		status = parse_pair(request, strsep(&rest, "&"), most_seconds, error);
	if (status || !request->format)
		return status;
	return report_format__check_options(request->format, &request->options, false, error);
}

const char *request__content_type(const struct request *request)
{
	static const char *const types[][2] = {
		{ "html", "text/html; charset=utf-8" },
		{ "flamegraph", "image/svg+xml" },
		{ "json", "application/json" },
		{ "speedscope", "application/json" },
	};

	if (!request->format || request->format->is_binary)
		return "application/octet-stream";
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (strcmp(request->format->name, types[i][0]) == 0)
			return types[i][1];
	return "text/plain; charset=utf-8";
}
