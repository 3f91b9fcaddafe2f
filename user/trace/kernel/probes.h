/* Puts uprobes in and takes them out, through the keeper: see probe_keeper.h. */
#pragma once

#include "trace/binaries/catalog.h"
#include "trace/kernel/probe_keeper.h"

struct probes;
struct probe_set;

/* Starts the keeper. It fills in the options' socket and tracer. Returns 0 or a negative errno. */
int probes__open(struct probes **opened, struct keeper_options options);
/* Returns when every probe is out and the keeper has ended. Accepts NULL. */
void probes__close(struct probes *probes);

/* It hangs up if the keeper ends. Call the second then, which counts as a drop of all probes. */
int probes__fd(const struct probes *probes);
void probes__lose_keeper(struct probes *probes);

uint64_t probes__keeper_cpu_ns(const struct probes *probes);
/*
 * About how long it would take to remove all that are in. The kernel visits every process that has
 * the file mapped, for each probe, so this is what limits their number.
 */
uint64_t probes__removal_ns(const struct probes *probes);
/* What one probe in this binary last took to put in. */
uint64_t probes__site_ns(const struct probes *probes, const struct known_binary *binary);

struct probe_request {
	enum probe_program program;
	const struct known_binary *binary;
	const struct probe_sites *sites;
	pid_t pid;	 /* 0 for every process that maps the binary */
	uint8_t account; /* that hits are charged to, or 0; with trace events, a map must say it */
	uint16_t opening;
	bool is_on_credit;
	bool counts_nothing;
};

/* These return 0 or a negative errno, and then leave no probe behind. */
int probe_set__attach(struct probe_set **set, struct probes *probes,
		      const struct probe_request *request);
/* A probe that counts nothing, in a file that is no Ruby. */
int probe_set__attach_blank(struct probe_set **set, struct probes *probes, int file,
			    uint64_t offset, pid_t pid);

/* Has them taken out at once, unless the keeper has done so. Accepts NULL. */
void probe_set__detach(struct probe_set **set);
/* Returns once the kernel has finished. */
void probe_set__detach_now(struct probe_set **set);

/* Takes them all out, as a stop would. Their sets must still be detached. */
void probes__drop_all(struct probes *probes);
/* For a binary's id, or OTHER_FILE, once its sets have been detached. */
void probes__forget_file(struct probes *probes, uint32_t file);
