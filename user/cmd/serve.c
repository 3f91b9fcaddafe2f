/* rbloupe serve: trace all the time, and answer over HTTP. */
#include <unistd.h>

#include "cli/command.h"
#include "cli/groups/push_options.h"
#include "cli/groups/sampling_options.h"
#include "cli/groups/target_options.h"
#include "event/recording/rotation.h"
#include "live/live_run.h"
#include "serve/address.h"
#include "serve/event_pipe.h"
#include "serve/server_process.h"
#include "util/files/invoker.h"
#include "util/log.h"

#define MIN_PART_NS (2 * NS_PER_S)
#define MAX_PART_NS (3600 * NS_PER_S)
/* Of --limit memory: what may wait for the server, and what it may keep. */
#define MEMORY_SHARE 8

struct serve_settings {
	struct target_options target;
	struct sampling_options sampling;
	struct push_options push;
	const char *listen, *token_file, *dir, *host_name;
	uint64_t dir_bytes, keep_ns, part_ns, slow_ns;
	struct user_list users;
	bool private_metrics, no_titles, verbose;
};

struct serving {
	union socket_address address;
	struct event_pipe pipe;
	struct rotation *rotation;
	pid_t server;
	bool said_where;
	int status;
	struct error failure;
};

static bool update(void *context)
{
	struct serving *serving = context;

	event_pipe__send(&serving->pipe, rotation__unsaved(serving->rotation));
	if (!serving->said_where) {
		__cleanup(cleanup_free) char *where = address__text(&serving->address);

		log__always("Serving http://%s/", where);
		serving->said_where = true;
	}
	serving->status = server_process__check(&serving->server, &serving->failure);
	return serving->status == 0;
}

static int check(const struct serve_settings *settings, const struct arguments *arguments,
		 union socket_address *address, struct error *error)
{
	if (address__parse(address, settings->listen, error))
		return option__blame("listen", error);
	if (settings->part_ns < MIN_PART_NS || settings->part_ns > MAX_PART_NS)
		return error__set(error, ERROR_USAGE, "--rotate must be from 2s to 1h");
	if (settings->keep_ns < NS_PER_S)
		return error__set(error, ERROR_USAGE, "--keep must be at least 1s");
	if (arguments__gave(arguments, &settings->dir_bytes) && !settings->dir)
		return error__set(error, ERROR_USAGE, "--dir-size needs --dir");
	return 0;
}

static int start_server(struct serving *serving, const struct serve_settings *settings,
			struct error *error)
{
	struct server_options options = {
		.access = { .users = settings->users,
			    .owner = geteuid(),
			    .invoker = invoker__get().uid,
			    .is_loopback = address__is_loopback(&serving->address) },
		.private_metrics = settings->private_metrics,
		.keep_ns = settings->keep_ns,
		.keep_bytes = settings->sampling.limits.memory / MEMORY_SHARE,
	};
	int status = settings->token_file
			     ? access__read_token(&options.access, settings->token_file, error)
			     : 0;
	int socket = status ?: address__listen(&serving->address, error);

	if (socket < 0)
		return socket;
	if (!options.access.is_loopback && !settings->token_file)
		log__warning("without --token-file, other hosts get no report, profile%s",
			     settings->private_metrics ? ", recording or metric" : " or recording");
	serving->pipe.most = options.keep_bytes;
	return server_process__start(&serving->server, &serving->pipe.fd, &options,
				     &settings->push.plan, socket, error);
}

static int trace(struct serving *serving, struct live_run *run, struct error *error)
{
	int status;

	run->options.server_pid = serving->server;
	run->view = (struct live_view){ .update = update,
					.context = serving,
					.outlet = serving->pipe.fd };
	listeners__add(&run->listeners, event_pipe__listener(&serving->pipe));
	if (serving->rotation)
		listeners__add(&run->listeners, rotation__listener(serving->rotation));
	status = live_run__open(run, error) ?: live_run__trace(run, error);
	live_run__close(run);
	if (status || !serving->status)
		return status;
	*error = serving->failure;
	return serving->status;
}

static int run_serve(void *context, const struct arguments *arguments, struct error *error)
{
	struct serve_settings *settings = context;
	struct live_run run = { .options = { .no_titles = settings->no_titles,
					     .host = settings->host_name,
					     .part_ns = settings->part_ns,
					     .slow_ns = settings->slow_ns,
					     .subprocesses = true } };
	struct serving serving = { .pipe.fd = -1 };
	int status;

	log__set_level(settings->verbose ? LOG_DEBUG : LOG_NORMAL);
	status = check(settings, arguments, &serving.address, error);
	status = status ?: target_options__request(&settings->target, false, &run.request, error);
	status = status
			 ?: sampling_options__apply(&settings->sampling, arguments, &run.options,
						    error);
	/* Its own default would leave nothing for waits or allocations. */
	if (run.options.budget_is_for_all && (run.options.wall || run.options.allocations))
		run.options.budget = USUAL_BUDGET_PERCENT / 100.0;
	status = status ?: push_options__apply(&settings->push, arguments, error);
	status = status ?: start_server(&serving, settings, error);
	if (status == 0 && settings->dir)
		status = rotation__open(&serving.rotation, settings->dir, settings->dir_bytes,
					error);
	status = status ?: trace(&serving, &run, error);
	if (serving.server && !push_plan__is_empty(&settings->push.plan))
		event_pipe__flush(&serving.pipe, rotation__unsaved(serving.rotation));
	rotation__close(serving.rotation);
	event_pipe__close(&serving.pipe);
	server_process__finish(serving.server, &settings->push.plan);
	push_plan__free(&settings->push.plan);
	return status;
}

static int parse_user(const struct option_spec *option, const char *text, void *field,
		      struct error *error)
{
	(void)option;
	return user_list__add(field, text, error);
}

#define AT(field) offsetof(struct serve_settings, field)

static const struct option_spec server_options[] = {
	OPTION("listen", "ADDRESS", option__text, AT(listen),
	       "Where to listen (default 127.0.0.1:9436); :9436 is every address"),
	OPTION("allow-user", "NAME", parse_user, AT(users),
	       "Also give reports to this user, over loopback; repeat it for more", .is_list = true,
	       .repetition = REPETITION_ADDS),
	OPTION("token-file", "FILE", option__text, AT(token_file),
	       "Also give reports to whoever sends the token in this file, from any host"),
	FLAG("private-metrics", AT(private_metrics), "Give /metrics only to those who get reports"),
	OPTION("keep", "DURATION", option__duration, AT(keep_ns),
	       "How far back the reports go (default 10m)"),
	{ 0 },
};

static const struct option_spec recording_options[] = {
	OPTION("dir", "DIR", option__text, AT(dir), "Also keep the recordings in this folder"),
	OPTION("dir-size", "SIZE", option__size, AT(dir_bytes),
	       "Remove its oldest recordings beyond this size (default 1G)", .minimum = 16 * KIB,
	       .maximum = GIB * GIB),
	OPTION("rotate", "DURATION", option__duration, AT(part_ns),
	       "How long each recording and pushed profile is (default 1m)"),
	SLOW_OPTION(AT(slow_ns)),
	OPTION("host-name", "NAME", option__text, AT(host_name),
	       "What the recordings call this host"),
	FLAG("no-titles", AT(no_titles), "Leave out process titles and the names of threads"),
	FLAG("verbose", AT(verbose), "Also print what rbloupe finds, and the kernel's complaints"),
	{ 0 },
};

static const struct group_use groups[] = {
	{ &target_group, AT(target) },
	OWN_GROUP("Server", server_options),
	OWN_GROUP("Recordings", recording_options),
	{ &push_group, AT(push) },
	{ &sampling_group, AT(sampling) },
	{ 0 },
};

static const struct example examples[] = {
	{ "sudo rbloupe serve", "Every Ruby on the host, at http://127.0.0.1:9436/." },
	{ "sudo rbloupe serve --wall --slow 1s",
	  "Also waits, and what each request over a second was doing." },
	{ "sudo rbloupe serve --dir /var/lib/rbloupe --dir-size 2G",
	  "Also keep the newest two gigabytes of recordings." },
	{ "sudo rbloupe serve --listen :9436 --token-file /etc/rbloupe/token",
	  "Metrics for other hosts, and reports for those with the token." },
	{ "sudo rbloupe serve --pyroscope http://pyroscope:4040 --label env=production",
	  "Also push each minute's profiles to Pyroscope." },
	{ 0 },
};

const struct command serve_command = {
	.name = "serve",
	.summary = "Trace all the time, for Prometheus, pprof and a browser",
	.usage = "[TARGET] [OPTIONS]",
	.description =
		"Samples at 19 Hz until it is stopped or its target is gone. Over HTTP it gives "
		"/metrics for Prometheus, /debug/pprof/profile?seconds=N for pprof, Pyroscope and "
		"Parca, with --wall also /debug/pprof/wall, with --allocations also "
		"/debug/pprof/allocs, /healthz, and the last minutes as "
		"/report.html, /report.json and "
		"/recording.rbl. Profiles, reports, recordings and the metrics by endpoint hold "
		"names of code, so they are only for root, whoever started it, and those "
		"whom the options admit.\n"
		"With --otlp or --pyroscope it also pushes profiles as each recording ends. Both "
		"take labels from OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES. --otlp also "
		"reads OTEL_EXPORTER_OTLP_HEADERS, _TIMEOUT, _COMPRESSION, _CERTIFICATE, "
		"_CLIENT_CERTIFICATE and _CLIENT_KEY, and their PROFILES forms. Options come "
		"first, and no variable starts pushing.",
	.groups = groups,
	.examples = examples,
	.settings_size = sizeof(struct serve_settings),
	.defaults = &(struct serve_settings){ .sampling = SAMPLING_DEFAULTS_AT(19, 0.5),
					      .push = PUSH_DEFAULTS,
					      .listen = "127.0.0.1:9436",
					      .dir_bytes = GIB,
					      .slow_ns = DEFAULT_SLOW_NS,
					      .keep_ns = 600 * NS_PER_S,
					      .part_ns = 60 * NS_PER_S },
	.run = run_serve,
};
