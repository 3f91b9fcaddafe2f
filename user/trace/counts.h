/*
 * The kernel side counts in two maps by turns. This empties the one that it has just left, names
 * each count, and hands it to the feature whose kind it is. It also counts what was lost.
 */
#pragma once

#include "trace/processes/process_table.h"

struct counts;

struct counts *counts__new(const struct trace *trace);
void counts__free(struct counts *counts);

/* The thread and the stack are ids in the recording, and have been emitted. */
struct named_count {
	const struct count_key *key;
	struct ruby_process *process;
	uint32_t thread, stack;
	uint64_t amount;
	uint32_t detail; /* the key's, unless its handler knows better */
	const struct endpoint_label *endpoint;
};

struct count_handler {
	void (*emit)(void *state, const struct named_count *count);
	void *state;
	enum loss loss;	    /* what one that cannot be named is lost as */
	bool is_time;	    /* in nanoseconds, which do not show that a process is busy */
	bool is_of_process; /* it has no thread and no stack, so it needs no verified layout */
	bool may_lack_stack;
	bool rules_out_spawn; /* a fork that has one is a Ruby program of its own */
	/* Sets the stack and the detail, where those are not just the key's. It may be NULL. */
	void (*name_stack)(void *state, struct named_count *count);
};

void counts__handle(struct counts *counts, enum count_kind kind, struct count_handler handler);

/* Gives the endpoint of a count, or NULL. What it gives lasts until the next record is taken. */
typedef const struct endpoint_label *count_labeller(void *state, const struct count_key *key);
void counts__label_by(struct counts *counts, count_labeller *label, void *state);

/* For a count that was made in user space: emits it now, or keeps it for the next drain. */
void counts__emit(struct counts *counts, const struct count_key *key, uint64_t amount);
void counts__hold(struct counts *counts, const struct count_key *key, uint64_t amount);
/* Names the key as a count would be, and emits none. False if it cannot be named. */
bool counts__name(const struct counts *counts, const struct count_key *key,
		  struct named_count *named);
/* Keeps its names for the next part of a run, though the kernel side will not send them again. */
void counts__keep_names(const struct counts *counts, const struct count_key *key);
/* Whether data of an unverified binary can wait for the next drain. If not, it tells the user. */
bool counts__can_wait(struct counts *counts, struct ruby_process *process);

void counts__lose(struct counts *counts, enum loss what, uint64_t amount);
/* So far, on both sides. */
uint64_t counts__lost(const struct counts *counts, enum loss what);

/* The steps of a drain, in order. Before the recording starts, a span's counts are dropped. */
void counts__switch(struct counts *counts);
void counts__await_walks(const struct counts *counts);
void counts__emit_held(struct counts *counts);
void counts__emit_span(struct counts *counts);
void counts__emit_losses(struct counts *counts);
