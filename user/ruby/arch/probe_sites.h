/*
 * What a Ruby binary's machine code gives away, so that none of it needs a symbol table. This is
 * the interface of the folder for one CPU architecture. Addresses are the file's own.
 */
#pragma once

#include "map_entries.h"
#include "ruby/elf/image.h"

#define MAX_LOAD_CHAIN 4
/* The start of a reason for having no sites that is a failure to understand the code. */
#define NO_SAFE_PLACE "no safe place for the probes in this binary: "

#define MAX_EXIT_PROBES 64
#define MAX_ENTRY_POINTS INVALIDATION_KIND_COUNT

/* A value that is found by following pointers from a global: *(*(global) + offsets[0])... */
struct load_chain {
	uint64_t global;
	int64_t offsets[MAX_LOAD_CHAIN];
	size_t count;
	uint64_t mask; /* the bits of the last value that are used */
};

/* What a short function with no arguments returns, when none of its pointers is NULL. */
bool globals__returned_value(const struct image *image, uint64_t function,
			     struct load_chain *chain);

/* How a function reaches the first thread-local that it uses. Leaves dtv_entry_size alone. */
bool globals__first_thread_local(const struct image *image, uint64_t function,
				 struct vm_context *context);

/*
 * Calls `visit` with each global that a function names, and those that it leads to within `depth`
 * calls, until it returns true. Returns whether it did.
 */
bool globals__search(const struct image *image, uint64_t function, int depth,
		     bool (*visit)(uint64_t address, void *context), void *context);

/* The first global that a function names, or 0. */
uint64_t globals__first(const struct image *image, uint64_t function);

/* The boolean global that is all that one of a function's callees returns, or 0. */
uint64_t globals__flag_read_by_callee(const struct image *image, uint64_t function);

/* The ranges that a function clears with memset, in order. Returns how many. */
size_t globals__cleared_ranges(const struct image *image, uint64_t function,
			       struct address_range *ranges, size_t capacity);

/* The global that the code at `address` increments before its first jump, or 0. */
uint64_t globals__incremented(const struct image *image, uint64_t address);

struct probe_site {
	uint64_t address;
	enum probe_role role;
	int detail;
	bool stepped; /* the kernel cannot emulate its instruction */
};

struct probe_sites {
	struct probe_site sites[MAX_EXIT_PROBES];
	size_t count;
};

bool probe_sites__has(const struct probe_sites *sites, uint64_t address);
/* False if there is no room. An address that is there already keeps its site. */
bool probe_sites__add(struct probe_sites *sites, struct probe_site site);

/* Two ways to see every exit. Which costs less depends on how many calls of JIT code exit. */
enum site_choice {
	SITES_RARELY_HIT, /* where only exits come, though the kernel may have to single-step it */
	SITES_EMULATED,	  /* where a trap is cheap, though every return from JIT code may pass */
	SITE_CHOICES,
};

struct exit_sites {
	struct probe_sites choices[SITE_CHOICES];
	uint32_t jit_returns[MAX_JIT_CALLS]; /* where the VM's calls of JIT code return to */
};

struct exit_search {
	uint64_t interpreter; /* vm_exec_core */
	uint64_t qundef;
	/*
	 * The returns of the function that serves YJIT's branch stubs, if they are known. They are
	 * added where a site comes too late for the registers to tell a stub's exit from a side
	 * exit.
	 */
	struct probe_sites stub_returns;
};

/*
 * Finds sites at which every Qundef from JIT code is seen exactly once. Fails, saying why, unless
 * that can be proved.
 */
int exit_sites__find(const struct image *image, const struct exit_search *search,
		     struct exit_sites *found, struct error *error);

/* A function of rbloupe's own that has one instruction of each kind, to time a probe on. */
void probe_target__run(void);
extern const char probe_target__emulated_site[], probe_target__stepped_site[];

/* Adds the returns of the one function in `range` that names the constant at `address`. */
int call_sites__add_namer_returns(const struct image *image, struct address_range range,
				  uint64_t address, enum probe_role role, struct probe_sites *sites,
				  struct error *error);

/* The same for the function that generated code calls, and that leads to that one. */
int call_sites__add_outer_returns(const struct image *image, struct address_range range,
				  uint64_t address, enum probe_role role, struct probe_sites *sites,
				  struct error *error);

/* Adds the returns of the function that has `address` in it. */
int call_sites__add_returns(const struct image *image, uint64_t address, enum probe_role role,
			    struct probe_sites *sites, struct error *error);

/*
 * Adds the entry and the returns of each function in `range` through which a JIT is asked to
 * compile: the entry points, either of which may be 0, and those of the stubs.
 */
int compiler_calls__add_entries(const struct image *image, struct address_range range,
				uint64_t yjit_entry, uint64_t zjit_entry, struct probe_sites *sites,
				struct error *error);

/* Rust's `call().expect(message)`, in the functions in `range` that also name another address. */
struct expectation {
	struct address_range range;
	uint64_t message, also_named;
	enum probe_role role;
};

/* Adds those calls. */
int compiler_calls__add_expected(const struct image *image, const struct expectation *expectation,
				 struct probe_sites *sites, struct error *error);

struct call_search {
	struct address_range range; /* no call is followed out of it */
	uint64_t named; /* the calls wanted are of the functions that name this address */
	uint64_t entry_points[MAX_ENTRY_POINTS]; /* 0 for none; the index is the sites' detail */
	enum probe_role role;
};

/* Adds the calls that each entry point leads to. Fails if it has none, or shares one. */
int call_sites__add_calls(const struct image *image, const struct call_search *search,
			  struct probe_sites *sites, struct error *error);

/* Whether generated code at `code` leaves for the interpreter, by returning Qundef. */
bool generated_code__is_exit(const char *code, size_t length);

/* Whether a probe there is single-stepped. What does not decode is taken to be. */
bool call_sites__is_stepped(const struct image *image, uint64_t address);

/* Adds a site, if a function starts there. */
int call_sites__add_entry(const struct image *image, struct probe_site site,
			  struct probe_sites *sites, struct error *error);
