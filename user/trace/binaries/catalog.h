/* The Ruby binaries on the host. Each is analysed once, however many processes map it. */
#pragma once

#include "host/page_cache.h"
#include "host/proc.h"
#include "ruby/binary.h"

/* The id of the refused binaries that each stand for many, and were never analysed. */
#define STAND_IN_ID (MAX_BINARIES - 1)
/* With more processes than this, a binary gets no budgeted probes: see crowds.h. */
#define CROWD 512

struct known_binary {
	uint32_t id;
	int fd;	      /* for probes and its status; may be an O_PATH one: see host/target_file.h */
	int contents; /* for reading */
	struct page_cache pages;
	char *path; /* as the first process that had it sees it */
	uint64_t identity[4];
	uint64_t used_ns;	  /* when a process was last seen to have it */
	struct ruby_binary *ruby; /* NULL if it could not be analysed */
	uint64_t rest_until_ns;	  /* until then, a check of its layout is a single look */
	bool refused;		  /* its processes cannot be traced */
	struct error refusal;
	bool verified;	  /* its layout has been checked against a live process */
	char caveat[512]; /* what that check could not find, or empty */

	/* The rest is for a trace. */
	bool installed;
	bool modified; /* in place, so its probes have been taken out */
	bool seems_idle;
	bool was_not_idle;    /* when it last seemed to be */
	uint64_t scanned_ns;  /* when the first scan after its installation ended, or 0 */
	const char *advice;   /* a clause on reporting what it failed at */
	char *refusal_notice; /* for each part of the run */
	size_t processes, processes_at_shed; /* traced and alive */
	size_t bystanders;
	uint64_t recount_ns; /* of those, at the earliest */
	bool said_unverified, said_crowded;
};

/* Gives a number for the inode under a file, where stat cannot tell, or 0. */
typedef uint64_t inode_identifier(int fd, void *context);

struct catalog;

/* `identify` may be NULL. One refused binary stands for all those past `limit`. */
struct catalog *catalog__new(size_t limit, inode_identifier *identify, void *context);
void catalog__free(struct catalog *catalog);

/* The catalog owns the binaries. NULL if `fd`, a target_file that the caller holds, is no Ruby. */
struct known_binary *catalog__add(struct catalog *catalog, int fd, const char *path);
/* NULL after the last, and for an id that is not in use. */
struct known_binary *catalog__at(const struct catalog *catalog, size_t index);
struct known_binary *catalog__by_id(const struct catalog *catalog, uint32_t id);

size_t catalog__room(const struct catalog *catalog);
/* For a feature whose data refers to binaries: after the first call, none may be removed. */
void catalog__keep_all(struct catalog *catalog);
bool catalog__may_remove(const struct catalog *catalog);
/* Frees a binary that nothing refers to. The last one takes its index. */
void catalog__remove(struct catalog *catalog, size_t index);

/*
 * Finds the Ruby that a process has mapped, and its load bias. Returns 1, or 0 if it has none, or a
 * negative errno if that cannot be told.
 */
int catalog__find_in(struct catalog *catalog, pid_t pid, struct known_binary **binary,
		     uint64_t *bias);

/* The number that the inode_identifier gave for it, or 0. */
uint64_t known_binary__inode(const struct known_binary *binary);

/* Whether the file has been written to since it was analysed. */
bool known_binary__has_changed(const struct known_binary *binary);

static inline bool known_binary__is_crowded(const struct known_binary *binary)
{
	return binary->processes + binary->bystanders > CROWD;
}
