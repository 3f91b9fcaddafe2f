/* Every Prometheus metric. Scripts rely on these names and labels. */
#pragma once

/* clang-format off */

/* X(ID, name after "rbloupe_", type, its own label or NULL, help) */
#define CONTAINER_METRICS(X)									\
	X(PROCESSES, "processes", "gauge", "jit", "Ruby processes that are alive.")		\
	X(CPU, "cpu_seconds_total", "counter", "tier",						\
	  "CPU time as the kernel accounts it, by where the samples found it.")			\
	X(SAMPLES, "samples_total", "counter", NULL, "Samples taken.")				\
	X(INCOMPLETE_SAMPLES, "incomplete_samples_total", "counter", NULL,			\
	  "Samples whose stack was cut, unreadable or dropped at a limit.")			\
	X(WAITS, "wait_seconds_total", "counter", "kind",					\
	  "Time off the CPU under --wall, summed over threads.")				\
	X(SLOW_REQUESTS, "slow_requests_total", "counter", NULL,				\
	  "Requests and jobs that were seen to take longer than --slow.")			\
	X(RESIDENT, "resident_bytes", "gauge", NULL,						\
	  "Resident memory, summed over the processes; forks may share it.")			\
	X(HEAP, "heap_bytes", "gauge", NULL, "Memory in the pages that hold Ruby's objects.")	\
	X(LIVE_OBJECTS, "heap_live_objects", "gauge", NULL, "Objects that are not yet freed.")	\
	X(ALLOCATED, "allocated_objects_total", "counter", NULL, "Objects that were allocated.")	\
	X(GCS, "gcs_total", "counter", "kind", "Garbage collections, minor and major.")		\
	X(CRASHES, "crashes_total", "counter", "cause", "Processes that a fault or SIGKILL ended.")	\
	X(EXITS_SEEN, "side_exits_seen_total", "counter", "insn",				\
	  "Side exits that the probes saw while they were in; not scaled.")			\
	X(EXITS, "side_exits_total", "counter", "accuracy",					\
	  "All side exits: exact, an estimate or a lower bound. Grows as each part ends.")	\
	X(EXITS_INTERVAL, "side_exits_interval_total", "counter", "bound",			\
	  "The ends of the 95% intervals of the exact counts and the estimates, added up.")	\
	X(WATCHED, "exit_watch_cpu_seconds_total", "counter", "probes",				\
	  "CPU time under --exits auto with a JIT on, by whether the probes were in or out.")	\
	X(PROBE_COST, "exit_probe_cpu_seconds_total", "counter", NULL,				\
	  "CPU time that the exit probes cost the processes under --exits auto.")		\
	X(INVALIDATIONS, "jit_invalidations_total", "counter", "kind",				\
	  "Invalidations of JIT code that the probes saw, by cause.")				\
	X(COMPILED_ISEQS, "jit_compiled_iseqs_total", "counter", "jit",				\
	  "Methods and blocks that the JIT took on.")						\
	X(COMPILED_BLOCKS, "jit_compiled_blocks_total", "counter", "jit",			\
	  "Basic blocks that YJIT compiled.")							\
	X(INVALIDATED_BLOCKS, "jit_invalidated_blocks_total", "counter", "jit",			\
	  "Basic blocks that YJIT discarded.")							\
	X(COMPILE_FAILURES, "jit_compile_failures_total", "counter", "jit",			\
	  "Compilations that failed.")								\
	X(COMPILE_TIME, "jit_compile_seconds_total", "counter", "jit",				\
	  "Time that the JIT spent compiling, by its own clock.")				\
	X(CODE_GCS, "jit_code_gcs_total", "counter", "jit", "Times that YJIT freed all its code.") \
	X(CODE_BYTES, "jit_code_bytes", "gauge", "jit",						\
	  "Memory for JIT code, summed over the processes; forks may share it.")		\
	X(METADATA_BYTES, "jit_metadata_bytes", "gauge", "jit",					\
	  "Memory for the JIT's own data, summed over the processes; forks may share it.")	\
	X(OUT_OF_MEMORY, "jit_out_of_memory_processes", "gauge", "jit",				\
	  "Processes whose JIT has no room for more code.")

/* These hold names of code, so only those who may read reports get them. */
#define ENDPOINT_METRICS(X)									\
	X(ENDPOINT_CPU, "endpoint_cpu_seconds_total", "counter", "endpoint",			\
	  "CPU time as the kernel accounts it, by the request or job that samples found.")	\
	X(ENDPOINT_GC, "endpoint_gc_seconds_total", "counter", "endpoint",			\
	  "The part of an endpoint's CPU time that went to the GC.")				\
	X(ENDPOINT_WAITS, "endpoint_wait_seconds_total", "counter", "endpoint",			\
	  "An endpoint's time off the CPU under --wall.")					\
	X(ENDPOINT_EXITS_SEEN, "endpoint_side_exits_seen_total", "counter", "endpoint",		\
	  "Side exits that the probes saw in an endpoint while they were in; not scaled.")

#define HOST_METRICS(X)										\
	X(BUILD, "build_info", "gauge", "version", "The version of rbloupe; always 1.")		\
	X(RATE, "sample_rate_hertz", "gauge", NULL, "Samples a second on each CPU.")		\
	X(OWN_CPU, "own_cpu_seconds_total", "counter", "component", "CPU time of rbloupe itself.") \
	X(OWN_MEMORY, "own_resident_bytes", "gauge", "component",				\
	  "Resident memory of rbloupe itself, without its BPF maps.")				\
	X(LOST, "lost_total", "counter", "what", "What was seen and could not be kept.")	\
	X(LOST_PARTS, "lost_parts_total", "counter", "where",					\
	  "Parts of the run that are cut short or missing in --dir, or in the server.")

/* These also have the label `to`, which is the protocol. */
#define PUSH_METRICS(X)										\
	X(PUSH_SAMPLES, "push_samples_total", "counter", "outcome",				\
	  "CPU samples that were delivered, or dropped and why.")				\
	X(PUSH_BATCHES, "push_batches_total", "counter", "outcome",				\
	  "Requests and whole parts, of any profiles, that were delivered or dropped.")		\
	X(PUSH_REQUESTS, "push_requests_total", "counter", "status",				\
	  "Requests with their retries, by the class of their answer.")				\
	X(PUSH_BYTES, "push_sent_bytes_total", "counter", NULL,					\
	  "Bytes in the bodies of the requests that were answered.")				\
	X(PUSH_WAITING, "push_waiting_samples", "gauge", NULL,					\
	  "CPU samples that are neither delivered nor dropped yet.")				\
	X(PUSH_QUEUE, "push_queue_bytes", "gauge", NULL, "How much of --push-queue is in use.")

#define AS_METRIC(id, name, type, label, help) METRIC_##id,

enum metric {
	CONTAINER_METRICS(AS_METRIC)
	ENDPOINT_METRICS(AS_METRIC)
	HOST_METRICS(AS_METRIC)
	PUSH_METRICS(AS_METRIC)
	METRIC_COUNT
};

#define FIRST_ENDPOINT_METRIC METRIC_ENDPOINT_CPU
#define ENDPOINT_METRIC_COUNT (METRIC_BUILD - FIRST_ENDPOINT_METRIC)

/* clang-format on */
