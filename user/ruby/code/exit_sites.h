/* Finds where to probe for the Qundef with which JIT code returns to the interpreter. */
#pragma once

#include "ruby/code/probe_sites.h"
#include "ruby/elf/image.h"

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

/* Fails, saying why, unless it can prove that the sites see every such Qundef exactly once. */
int exit_sites__find(const struct image *image, const struct exit_search *search,
		     struct exit_sites *found, struct error *error);
