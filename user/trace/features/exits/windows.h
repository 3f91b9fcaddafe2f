/*
 * --exits auto: arms each process's own exit probes for as long as its budget allows, and reports
 * how much of its time they saw.
 */
#pragma once

#include "trace/processes/process_table.h"

#define WAS_STOPPED "rbloupe was stopped"
#define RAN_BEFORE_PROBES "its JIT code ran before its probes were in"

struct windows;

/* Free it with free(). */
struct windows *windows__new(const struct trace *trace);

/* Says whether a new binary's processes are to get windows. Returns 0 or a negative errno. */
int windows__set_binary(struct windows *windows, const struct known_binary *binary, bool is_wanted);

/* Arms the processes that are known. Before that, a window would spend credit on dropped counts. */
void windows__start(struct windows *windows);
/* For a process that is new, or whose JIT is on or is about to be. */
void windows__follow(struct windows *windows, struct ruby_process *process, bool jit_coming);
/* A sample has found the process where an exit leaves it. */
void windows__take_hint(struct windows *windows, struct ruby_process *process);

/* The second closes the windows whose time or credit is spent, and opens those that are due. */
uint64_t windows__next_ns(const struct windows *windows);
void windows__update(struct windows *windows);

/* Emits what the probes have seen. It goes before the counts of that time. */
void windows__report(struct windows *windows, struct ruby_process *process, bool last);
/* How many exits one stands for that was counted in this sample of the time. */
double windows__weight(const struct windows *windows, const struct ruby_process *process,
		       uint32_t sample);
/* Takes what its invalidations and waits have cost from its budget. */
void windows__charge_debts(struct windows *windows, struct ruby_process *process);
/* Says again, in the next part of a run, that its count has been interrupted. */
void windows__carry_over(struct windows *windows, struct ruby_process *process);

/* Takes a process's probes out, for a reason that it keeps. */
void windows__disarm(struct windows *windows, struct ruby_process *process, const char *reason);
/* For a process that has ended. */
void windows__end(struct windows *windows, struct ruby_process *process);
