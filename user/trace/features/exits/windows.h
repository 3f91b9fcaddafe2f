/*
 * --exits auto: arms each process's own exit probes for as long as its budget allows, and reports
 * how much of its time they saw.
 */
#pragma once

#include "trace/processes/process_table.h"

#define WAS_STOPPED "rbloupe was stopped"
#define RAN_BEFORE_PROBES "its JIT code ran before its probes were in"

struct windows;

/* The state of that feature, which must have been opened. */
struct windows *windows__of(const struct trace *trace);

/* Says whether a new binary's processes are to get windows. Returns 0 or a negative errno. */
int windows__set_binary(struct windows *windows, const struct known_binary *binary, bool is_wanted);

/* How many exits one stands for that was counted in this sample of the time. */
double windows__weight(const struct windows *windows, const struct ruby_process *process,
		       uint32_t sample);
