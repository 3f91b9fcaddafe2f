/*
 * A thread that takes out probes whose budget is spent when the tracer does not, as while it
 * analyses a binary, loads symbols or waits for a disk. It holds each account's probes.
 */
#pragma once

#include "trace/probes.h"
#include "trace/programs.h"

struct guard;

/* NULL if the thread cannot be started. `programs` must outlive it. */
struct guard *guard__start(const struct programs *programs);
void guard__stop(struct guard *guard);

/* Takes over the probes of an account, which are in the process with this pid. */
void guard__hold(struct guard *guard, uint8_t account, struct probe_set *probes, pid_t pid);
/* Gives them back, or NULL if it has taken them out. */
struct probe_set *guard__release(struct guard *guard, uint8_t account);

/* Gives an account a new limit. False if it has stopped counting, which is for good. */
bool guard__extend(struct guard *guard, uint8_t account, uint64_t limit_ns);

/* The process's CPU clock when the guard took the probes out, or 0. */
uint64_t guard__stopped_at(struct guard *guard, uint8_t account);
