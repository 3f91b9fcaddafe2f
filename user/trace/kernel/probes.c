#include "trace/kernel/probes.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/files/descriptors.h"
#include "util/log.h"

/* Its slowest order, to take out every probe, takes a few seconds. */
#define KEEPER_TIMEOUT_S 30

struct probes {
	struct keeper_options options;
	int socket;
	pid_t keeper;
	uint64_t last_set;
	uint64_t removal_ns;
	uint64_t site_ns[OTHER_FILE + 1];
};

struct probe_set {
	struct probes *probes;
	uint64_t number;
	uint64_t removal_ns;
};

int probes__open(struct probes **opened, struct keeper_options options)
{
	const struct timeval timeout = { .tv_sec = KEEPER_TIMEOUT_S };
	pid_t tracer = getpid(),
	      keeper = descriptors__fork_with_socket(SOCK_SEQPACKET, &options.socket);

	if (keeper < 0)
		return keeper;
	if (keeper == 0) {
		options.tracer = tracer;
		probe_keeper__run(&options);
		_exit(0);
	}
	setsockopt(options.socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	setsockopt(options.socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	*opened = COPY_OF(
		(struct probes){ .options = options, .socket = options.socket, .keeper = keeper });
	return 0;
}

void probes__close(struct probes *probes)
{
	if (!probes)
		return;
	/* A fork of the tracer may have the descriptor too. */
	shutdown(probes->socket, SHUT_RDWR);
	cleanup_fd(&probes->socket);
	waitpid(probes->keeper, NULL, 0);
	free(probes);
}

int probes__fd(const struct probes *probes)
{
	return probes->socket;
}

void probes__lose_keeper(struct probes *probes)
{
	struct shared_state *shared = probes->options.shared;

	cleanup_fd(&probes->socket);
	shared->dropped_ns = clock__now();
	for (size_t i = 1; i < MAX_ACCOUNTS; i++) {
		shared->accounts[i].counting = false;
		shared->accounts[i].passed_ns = shared->accounts[i].passed_ns ?: shared->dropped_ns;
	}
}

uint64_t probes__keeper_cpu_ns(const struct probes *probes)
{
	return clock__cpu_of(probes->keeper);
}

uint64_t probes__removal_ns(const struct probes *probes)
{
	return probes->removal_ns;
}

uint64_t probes__site_ns(const struct probes *probes, const struct known_binary *binary)
{
	return probes->site_ns[binary->id];
}

/* A keeper that does not answer cannot guard its probes. They come out when it is killed. */
static bool got_through(struct probes *probes, ssize_t length)
{
	if (length < 0 && errno == EAGAIN) {
		log__warning("probe-keeper has not answered for %d s", KEEPER_TIMEOUT_S);
		kill(probes->keeper, SIGKILL);
		shutdown(probes->socket, SHUT_RDWR);
	}
	return length > 0;
}

static bool tell(struct probes *probes, struct keeper_request *request, int file)
{
	return got_through(probes,
			   descriptors__send(probes->socket, request, sizeof(*request), file));
}

static struct keeper_answer ask(struct probes *probes, struct keeper_request *request, int file)
{
	struct keeper_answer answer;

	if (tell(probes, request, file) &&
	    got_through(probes,
			TEMP_FAILURE_RETRY(recv(probes->socket, &answer, sizeof(answer), 0))))
		return answer;
	return (struct keeper_answer){ .status = -ECHILD };
}

static int attach(struct probe_set **set, struct probes *probes, struct keeper_request *request,
		  int file)
{
	struct keeper_answer answer;

	request->order = ORDER_ATTACH;
	request->set = ++probes->last_set;
	answer = ask(probes, request, file);
	if (answer.status)
		return answer.status;
	*set = COPY_OF((struct probe_set){ probes, request->set, answer.cpu_ns });
	probes->removal_ns += answer.cpu_ns;
	probes->site_ns[request->file] = answer.cpu_ns / (request->places.count ?: 1);
	return 0;
}

int probe_set__attach(struct probe_set **set, struct probes *probes,
		      const struct probe_request *request)
{
	const struct known_binary *binary = request->binary;
	struct keeper_request order = {
		.file = binary->id,
		.account = request->account,
		.is_on_credit = request->is_on_credit,
		.places = { .program = probes->options.programs[request->program],
			    .pid = request->pid,
			    .count = request->sites->count }
	};
	union probe_cookie cookie = { .binary = binary->id,
				      .reach = request->pid ? REACH_PROCESS : REACH_BINARY };

	if (request->counts_nothing)
		cookie.reach = REACH_NONE;
	if (!probes->options.by_trace_events) {
		cookie.account = request->account;
		cookie.opening = request->opening;
	}
	for (size_t i = 0; i < order.places.count; i++) {
		const struct probe_site *site = &request->sites->sites[i];

		cookie.role = site->role;
		cookie.detail = site->detail;
		cookie.stepped = site->stepped;
		order.places.cookies[i] = cookie.bits;
		if (!ruby_binary__file_offset(binary->ruby, site->address,
					      &order.places.offsets[i]))
			return -ERANGE;
	}
	return page_cache__fetch(&binary->pages, order.places.offsets, order.places.count)
		       ?: attach(set, probes, &order, binary->fd);
}

int probe_set__attach_blank(struct probe_set **set, struct probes *probes, int file,
			    uint64_t offset, pid_t pid)
{
	struct keeper_request order = {
		.file = OTHER_FILE,
		.places = { .program = probes->options.programs[PROGRAM_JIT_RETURN],
			    .pid = pid,
			    .count = 1,
			    .offsets = { offset } }
	};

	return attach(set, probes, &order, file);
}

static void detach(struct probe_set **set, enum keeper_order order)
{
	struct keeper_request request = { .order = order };

	if (!*set)
		return;
	request.set = (*set)->number;
	(*set)->probes->removal_ns -= (*set)->removal_ns;
	if (order == ORDER_DETACH)
		tell((*set)->probes, &request, -1);
	else
		ask((*set)->probes, &request, -1);
	free(*set);
	*set = NULL;
}

void probe_set__detach(struct probe_set **set)
{
	detach(set, ORDER_DETACH);
}

void probe_set__detach_now(struct probe_set **set)
{
	detach(set, ORDER_DETACH_NOW);
}

void probes__drop_all(struct probes *probes)
{
	ask(probes, &(struct keeper_request){ .order = ORDER_DROP_ALL }, -1);
}

void probes__forget_file(struct probes *probes, uint32_t file)
{
	tell(probes, &(struct keeper_request){ .order = ORDER_FORGET_FILE, .file = file }, -1);
}
