/*
 * Every event and its fields. The structs, the binary and JSON codecs and the listener interface
 * are generated from this table.
 *
 * Recordings outlive releases: an event keeps its number, and fields are only ever appended. A
 * reader takes a field that a recording lacks as zero or empty.
 *
 * Field types:
 *   uint, sint   64 bits, unsigned or signed
 *   flag         a boolean
 *   text         any bytes
 *   time         a uint: nanoseconds since the recording's start
 *   id(KIND)     a uint: the id that this event defines. Each kind's ids count up from 1
 *   ref(KIND)    a uint: an id that an earlier event has defined, or 0 for none
 *
 * Merging and filtering rewrite the last three, so a time or an id must never be a plain uint.
 */
#pragma once

#include "kinds.h"

#define WHOLE_WEIGHT_PPM 1000000

/* clang-format off */

/* X(name, number) */
#define EVENTS(X)		\
	X(start, 1)		\
	X(end, 2)		\
	X(clock, 3)		\
	X(notice, 4)		\
	X(lost, 5)		\
	X(string, 6)		\
	X(frame, 7)		\
	X(stack, 8)		\
	X(process, 9)		\
	X(title, 10)		\
	X(jit, 11)		\
	X(process_end, 12)	\
	X(thread, 13)		\
	X(samples, 14)		\
	X(waits, 15)		\
	X(exit_counting, 16)	\
	X(exits, 17)		\
	X(stats_reading, 18)	\
	X(stat, 19)		\
	X(invalidation_counting, 20)	\
	X(invalidations, 21)	\
	X(dispatches, 22)	\
	X(compile_recording, 23)	\
	X(instruction, 24)	\
	X(compile, 25)		\
	X(compile_counter, 26)	\
	X(compile_invalidated, 27)	\
	X(futile_stubs, 28)	\
	X(ingredient, 29)	\
	X(exit_windows, 30)	\
	X(cpu_time, 31)		\
	X(moment, 32)		\
	X(request, 33)		\
	X(request_step, 34)	\
	X(cpu_limit, 35)	\
	X(memory, 36)		\
	X(calls, 37)		\
	X(allocations, 38)	\
	X(error, 40)		\
	X(result, 41)		\
	X(result_line, 42)	\
	X(command_failed, 44)	\
	X(crash, 45)		\
	X(failure, 46)		\
	X(failure_input, 47)	\
	X(failure_bytes, 48)	\
	X(failures_left_out, 49)	\
	X(cost, 50)		\
	X(upkeep, 51)

/*
 * The events that only add an amount of some kind to a thread's stack. A profile takes these in
 * with no code of their own: X(name, NAME, the amount's field, the kind's field, how many kinds).
 */
#define PLAIN_COUNTS(X)								\
	X(waits, WAITS, ns, wait, WAIT_COUNT)					\
	X(invalidations, INVALIDATIONS, count, kind, INVALIDATION_KIND_COUNT)

/*
 * The options that add to what is counted. Each is a flag of the same name in `start`, in the
 * tracer's options and in a profile. Recordings that differ in one cannot be merged.
 */
#define COUNTING_OPTIONS(X) X(wall) X(allocations) X(native)
#define AS_OPTION_FLAG(name) bool name;

/* The first event of a recording. */
#define EVENT_FIELDS_start(F)								\
	F(uint, unix_ns)								\
	F(uint, rate_hz)								\
	F(text, version)	/* of rbloupe */					\
	F(text, host)									\
	F(text, kernel)									\
	F(text, target)		/* as words: "every Ruby", "pid 12", "container web" */	\
	F(text, exits)		/* "auto", "exact" or "off" */				\
	F(flag, wall)									\
	F(flag, native)									\
	F(uint, budget_ppm)	/* --budget, in millionths */				\
	F(uint, limit_ns)	/* --duration; 0 without one */				\
	F(flag, subprocesses)								\
	F(flag, keep_root)								\
	F(flag, no_titles)								\
	F(flag, diagnose)								\
	F(text, compiles)	/* the filter; empty without the option */		\
	F(text, event_names)								\
	F(uint, run)		/* random; the same in the parts of one `serve`, else 0 */	\
	F(uint, part)		/* from 1; each begins at the last clock of the one before */ \
	F(flag, for_replay)								\
	F(flag, some_threads)	/* a filter has left the others out */		\
	F(uint, slow_ns)	/* --slow; 0 if it has no moments and no requests */	\
	F(flag, wait_kinds)	/* none of its waits is only known to be blocked */	\
	F(flag, allocations)

/* The last event of a recording that was not cut short. */
#define EVENT_FIELDS_end(F)								\
	F(uint, user_cpu_ns)	/* rbloupe's own user and system time */		\
	F(sint, bpf_cpu_ns)	/* -1 when it could not be measured */			\
	F(uint, max_rss_bytes)								\
	F(uint, trap_ns)	/* uprobes' hits, times the measured cost of a trap */	\
	F(flag, has_traps)

/* In a run of parts, the last event of each clock: the tracer's cost since the part's start. */
#define EVENT_FIELDS_cost(F)								\
	F(uint, user_cpu_ns)								\
	F(sint, bpf_cpu_ns)								\
	F(uint, rss_bytes)								\
	F(uint, trap_ns)								\
	F(flag, has_traps)

/* What `serve` tells its server alone: the parts since it began that are not whole somewhere. */
#define EVENT_FIELDS_upkeep(F)								\
	F(uint, unsaved_parts)	/* in --dir */						\
	F(uint, unsent_parts)	/* in the server */

/*
 * The time since the start. It holds for the events up to the next clock; counts cover the time
 * since the clock before. The last clock is the recording's duration.
 */
#define EVENT_FIELDS_clock(F)								\
	F(time, elapsed_ns)

/* Something that a reader of the results should know, such as a Ruby that could not be traced. */
#define EVENT_FIELDS_notice(F)								\
	F(ref(PROCESS), process)							\
	F(text, message)

/* What ended the run, as it was printed. */
#define EVENT_FIELDS_error(F)								\
	F(text, message)								\
	F(text, cure)

/* The command that rbloupe started has ended, and not with 0. */
#define EVENT_FIELDS_command_failed(F)							\
	F(uint, status)		/* as a shell gives it */

/* Begins a section of the canonical result, which the live profile gave just before the end. */
#define EVENT_FIELDS_result(F)								\
	F(text, section)

#define EVENT_FIELDS_result_line(F)							\
	F(text, key)									\
	F(text, value)

#define EVENT_FIELDS_lost(F)								\
	F(ref(PROCESS), process)	/* 0 when it is not known whose they were */	\
	F(uint, what)		/* enum loss */						\
	F(uint, count)

#define EVENT_FIELDS_string(F)								\
	F(id(STRING), id)								\
	F(text, bytes)

/* A position in code. A FRAME_STATE or FRAME_UNKNOWN label is stored without its brackets. */
#define EVENT_FIELDS_frame(F)								\
	F(id(FRAME), id)								\
	F(uint, kind)		/* enum frame_kind */					\
	F(ref(STRING), label)	/* "block in Cart#total" */				\
	F(ref(STRING), path)								\
	F(sint, line)		/* 0 when not known: a C method, or a leaf in JIT code */ \
	F(sint, first_line)	/* where the method or block begins */

/* Stacks form a tree: each is one frame on top of a shorter stack. */
#define EVENT_FIELDS_stack(F)								\
	F(id(STACK), id)								\
	F(ref(STACK), caller)	/* 0 when `frame` is the root */			\
	F(ref(FRAME), frame)

/* One Ruby VM. A pid that executes another Ruby becomes a new process. */
#define EVENT_FIELDS_process(F)								\
	F(id(PROCESS), id)								\
	F(ref(PROCESS), parent)	/* the process that it was forked from */		\
	F(uint, pid)		/* in rbloupe's pid namespace */			\
	F(uint, ns_pid)		/* in its own */					\
	F(text, ruby)		/* "3.4.8" */						\
	F(text, binary)		/* the file with the VM in it, as the process sees it */ \
	F(text, container_id)	/* empty outside a container */				\
	F(text, container_name)								\
	F(text, pod)		/* "namespace/name"; an ECS family or a Nomad job */	\
	F(time, since_ns)	/* when it entered the recording */			\
	F(flag, from_birth)	/* followed since its VM started, or since its fork */ \
	F(uint, key)		/* the same in every part of a run that has it, else 0 */ \
	F(text, host)		/* in a merge of several hosts; empty for the recording's own */ \
	F(flag, has_cpu_time)	/* cpu_time events give all that it uses */		\
	F(flag, hides_gc)	/* its GC cannot be seen at work, so no sample has that place */ \
	F(flag, is_stripped)	/* only the functions that its binary exports have names */ \
	F(flag, has_endpoints)	/* its requests and jobs can be told */			\
	F(text, cpu)		/* "arm64"; "x86-64" or empty */

/* Sent when a process is first seen, and when its title changes. */
#define EVENT_FIELDS_title(F)								\
	F(ref(PROCESS), process)							\
	F(text, title)

/* Sent when a process's JIT is first looked at, and when it turns one on. */
#define EVENT_FIELDS_jit(F)								\
	F(ref(PROCESS), process)							\
	F(text, name)		/* "yjit", "zjit", or empty while none is on */		\
	F(flag, built_in)	/* the binary has YJIT or ZJIT */			\
	F(flag, full_stats)	/* it runs with --yjit-stats or --zjit-stats */	\
	F(flag, unknown)	/* it could not be read, and an earlier "off" no longer holds */

#define EVENT_FIELDS_process_end(F)							\
	F(ref(PROCESS), process)							\
	F(time, until_ns)								\
	F(flag, executed)	/* it became another program */				\
	F(uint, status)									\
	F(uint, signal)		/* 0 unless a signal ended it */			\
	F(flag, outlived)	/* in a merge: it did not end, but its own recording did */ \
	F(flag, unseen)		/* it ended by until_ns, and how is not known */

/*
 * A thread under one name, in one endpoint or in none. Its non-root fibers count as a second
 * thread, with `fiber` set.
 */
#define EVENT_FIELDS_thread(F)								\
	F(id(THREAD), id)								\
	F(ref(PROCESS), process)							\
	F(uint, tid)		/* 0 for an M:N thread, which has no native thread */	\
	F(text, name)		/* Thread#name; "main" for the unnamed main thread */	\
	F(text, ractor)		/* its name, else "#2"; empty for the main Ractor */	\
	F(flag, fiber)								\
	F(text, endpoint)	/* "OrdersController#index", or a job's class */	\
	F(uint, endpoint_kind)

#define EVENT_FIELDS_samples(F)								\
	F(ref(THREAD), thread)								\
	F(ref(STACK), stack)								\
	F(uint, place)		/* enum place */					\
	F(uint, count)									\
	F(uint, detail)		/* by the place: enum interpreter_sign, native_kind or gc_work */

/* What the kernel has accounted to a process since the event before. It follows the samples. */
#define EVENT_FIELDS_cpu_time(F)							\
	F(ref(PROCESS), process)							\
	F(uint, ns)									\
	F(uint, tracer_samples)	/* in rbloupe's probes; no `samples` event has them */

/* Time off the CPU. The stack ends in a FRAME_STATE frame that names the wait. */
#define EVENT_FIELDS_waits(F)								\
	F(ref(THREAD), thread)								\
	F(ref(STACK), stack)								\
	F(uint, wait)		/* enum wait */						\
	F(uint, ns)

/*
 * When one sample was taken, or when a piece of a wait passed. It follows the count that has it.
 * Where waits are estimated, only some have moments.
 */
#define EVENT_FIELDS_moment(F)								\
	F(ref(THREAD), thread)								\
	F(ref(STACK), stack)								\
	F(time, at_ns)									\
	F(uint, state)		/* enum place, or for a wait enum wait */		\
	F(uint, wait_ns)	/* 0 for a sample */					\
	F(uint, gvl_waiters)	/* the threads that waited for it, times its samples */	\
	F(uint, waits)		/* how many waits that end with it it stands for */

/*
 * A request or job that has a moment. It was surely going on for `ns`, up to `until_ns`, and may
 * have begun before the recording.
 */
#define EVENT_FIELDS_request(F)								\
	F(ref(THREAD), thread)								\
	F(time, until_ns)								\
	F(uint, ns)									\
	F(uint, cpu_ns)		/* in that time; 0 if it is not known */		\
	F(flag, has_start)	/* it began at most before_ns earlier */		\
	F(uint, before_ns)								\
	F(flag, has_end)	/* and ended at most after_ns later */			\
	F(uint, after_ns)								\
	F(flag, is_slow)	/* its steps follow */

/* The moments of a slow request once more, in order, since they may be in an earlier part. */
#define EVENT_FIELDS_request_step(F)							\
	F(ref(THREAD), thread)	/* the request's */					\
	F(ref(STACK), stack)								\
	F(uint, offset_ns)	/* from the start of the request's `ns` */		\
	F(uint, ns)									\
	F(flag, is_wait)								\
	F(uint, state)		/* as in `moment` */

/* A wait in a request, picked by chance, and how many calls that wait the request made there. */
#define EVENT_FIELDS_calls(F)								\
	F(ref(THREAD), thread)								\
	F(ref(STACK), stack)								\
	F(uint, site)		/* stacks of one size share it, and so their calls */	\
	F(uint, count)

/* What a CPU limit has done since the event before, to the cgroup that a process runs in. */
#define EVENT_FIELDS_cpu_limit(F)							\
	F(ref(PROCESS), process)							\
	F(uint, cores_ppm)	/* the limit */						\
	F(uint, periods)	/* in which the cgroup ran */				\
	F(uint, throttled_periods)

/*
 * Whether a process's exits are counted. It is sent when the process is first seen and at each
 * change; counts are exact only if `counting` held from the process's `since_ns` on.
 */
#define EVENT_FIELDS_exit_counting(F)							\
	F(ref(PROCESS), process)							\
	F(flag, counting)								\
	F(time, at_ns)									\
	F(flag, missed)		/* the VM ran uncounted in the recording before now */	\
	F(text, reason)		/* why they are not, or were not, counted */

/*
 * Under --exits auto, how much of a process's time its probes saw since the event before. It comes
 * before the `exits` of that time. Of the counted time, all but the whole part is a sample, and
 * stands for the skipped time too. CPU times are the process's own, without the probes'. The time
 * without probes is skipped + unknown + pending.
 */
#define EVENT_FIELDS_exit_windows(F)							\
	F(ref(PROCESS), process)							\
	F(uint, counted_cpu_ns)								\
	F(uint, skipped_cpu_ns)								\
	F(uint, unknown_cpu_ns)	/* skipped, with no window to stand for it */		\
	F(uint, probe_ns)	/* what the probes cost it */				\
	F(uint, windows)	/* that were opened after a time without probes */	\
	F(uint, heavy_windows)	/* in which exits made the probes take over half of the time */ \
	F(uint, overruns)	/* probes still in 20 ms after the budget was spent */	\
	F(uint, burst_windows)	/* that a burst of such exits closed */			\
	F(sint, pending_cpu_ns)	/* the change in the skipped time that awaits a window */ \
	F(uint, whole_cpu_ns)	/* counted, with the probes meant to stay in */		\
	F(uint, doubtful_exits)	/* at most, in what was left of slower bursts */	\
	F(flag, has_insns)	/* the VM counts the instructions that it interprets */	\
	F(uint, expected_insns)	/* in the skipped time, going by the sample */		\
	F(uint, unwatched_insns)	/* that it did interpret without probes */	\
	F(uint, barred_cpu_ns)	/* without probes, while it could have none, as in a crowd */

/* The leaf of the stack is the site: its line is that of the instruction that exited. */
#define EVENT_FIELDS_exits(F)								\
	F(ref(THREAD), thread)								\
	F(ref(STACK), stack)								\
	F(uint, kind)		/* enum exit_kind */					\
	F(ref(STRING), insn)	/* "opt_plus"; 0 when it could not be read */		\
	F(uint, count)									\
	F(ref(STRING), receiver)	/* the class of its first operand, or of self */ \
	F(ref(STRING), argument)	/* the class of its second operand */		\
	F(ref(STRING), call)	/* the method that it calls */				\
	F(uint, call_traits)	/* enum call_trait */					\
	F(uint, weight_ppm)	/* what each stands for, in millionths; 0 for that of the time */ \
	F(uint, evidence)	/* enum exit_evidence */

/* In some of a stack's samples, this was the innermost call through dynamic dispatch. */
#define EVENT_FIELDS_dispatches(F)							\
	F(ref(THREAD), thread)								\
	F(ref(STACK), stack)	/* the samples' */					\
	F(uint, depth)		/* the frame that made the call; the root is 1 */	\
	F(ref(STRING), receiver)	/* a class */					\
	F(ref(STRING), call)	/* the method that it calls */				\
	F(uint, count)

/* An estimate. Those of a process add up to the VM's own count. */
#define EVENT_FIELDS_allocations(F)							\
	F(ref(THREAD), thread)								\
	F(ref(STACK), stack)								\
	F(ref(STRING), class)	/* 0 for objects that no sample stands for */		\
	F(uint, count)									\
	F(uint, slot_bytes)	/* of each */						\
	F(uint, deviation)	/* the standard one, of the count */		\
	F(flag, is_hidden)	/* those are of lines that never begin a page */

/* The keys of GC.stat, in any Ruby from 3.1 on. */
#define GC_STAT_FIELDS(F) \
	F(uint, count) F(uint, time) F(uint, marking_time) F(uint, sweeping_time) \
	F(uint, heap_allocated_pages) F(uint, heap_sorted_length) \
	F(uint, heap_allocatable_pages) F(uint, heap_empty_pages) \
	F(uint, heap_allocatable_slots) F(uint, heap_available_slots) \
	F(uint, heap_live_slots) F(uint, heap_free_slots) F(uint, heap_final_slots) \
	F(uint, heap_marked_slots) F(uint, heap_eden_pages) F(uint, heap_tomb_pages) \
	F(uint, total_allocated_pages) F(uint, total_freed_pages) \
	F(uint, total_allocated_objects) F(uint, total_freed_objects) \
	F(uint, malloc_increase_bytes) F(uint, malloc_increase_bytes_limit) \
	F(uint, minor_gc_count) F(uint, major_gc_count) F(uint, compact_count) \
	F(uint, read_barrier_faults) F(uint, total_moved_objects) \
	F(uint, remembered_wb_unprotected_objects) \
	F(uint, remembered_wb_unprotected_objects_limit) F(uint, old_objects) \
	F(uint, old_objects_limit) F(uint, oldmalloc_increase_bytes) \
	F(uint, oldmalloc_increase_bytes_limit)

#define AS_GC_STAT(type, name) GC_STAT_##name,
enum gc_stat { GC_STAT_FIELDS(AS_GC_STAT) GC_STAT_COUNT };
#define GC_STAT_IN(event, stat) (&(event)->count + (stat))
#define MAX_GC_STAT (1ULL << 53)

/* A reading of a process's memory. */
#define EVENT_FIELDS_memory(F)								\
	F(ref(PROCESS), process)							\
	F(time, at_ns)									\
	F(uint, resident_bytes)								\
	F(uint, anonymous_bytes)	/* the part of those that is no file's */	\
	F(uint, heap_bytes)	/* the pages that hold Ruby's objects */		\
	F(uint, known)		/* a bit for each counter, from the lowest */		\
	GC_STAT_FIELDS(F)								\
	F(flag, is_marking)	/* so old_objects is not yet whole */			\
	F(uint, age_ns)

/* The JIT's counters were read. A `stat` follows for each that is new or has changed. */
#define EVENT_FIELDS_stats_reading(F)							\
	F(ref(PROCESS), process)							\
	F(flag, at_exit)								\
	F(flag, at_fork)	/* the values that it inherited; only ever the first reading */ \
	F(flag, after_reset)	/* a probe saw reset_stats! since the reading before */

#define EVENT_FIELDS_stat(F)								\
	F(ref(PROCESS), process)							\
	F(ref(STRING), name)	/* a key of RubyVM::YJIT.runtime_stats */		\
	F(uint, value)									\
	F(flag, withdrawn)	/* it had a value, and this reading could not give one */

/* Sent when a process is first seen, and whenever some of its invalidations were not counted. */
#define EVENT_FIELDS_invalidation_counting(F)						\
	F(ref(PROCESS), process)							\
	F(flag, missed)		/* the VM ran uncounted in the recording before now */	\
	F(text, yjit_reason)	/* why YJIT's are not counted; empty if they are */	\
	F(text, zjit_reason)								\
	F(flag, unwatched)	/* for a while, so a TracePoint may have gone unseen */

/* The stack is that of the Ruby code that caused them. */
#define EVENT_FIELDS_invalidations(F)							\
	F(ref(THREAD), thread)								\
	F(ref(STACK), stack)								\
	F(uint, kind)		/* enum invalidation_kind */				\
	F(uint, count)

/* The signal that led to a process's death, as the thread that it struck took it. */
#define EVENT_FIELDS_crash(F)								\
	F(ref(PROCESS), process)							\
	F(time, at_ns)									\
	F(uint, signal)		/* the first: a handler may have raised another */	\
	F(ref(THREAD), thread)	/* 0 when it is not known, as is the stack */		\
	F(ref(STACK), stack)								\
	F(uint, compiler)	/* enum compiler_verdict */

/* Under --diagnose, something that could not be read. Its inputs and bytes come right after it. */
#define EVENT_FIELDS_failure(F)								\
	F(uint, kind)		/* enum failure_kind */					\
	F(uint, parts)		/* how many events those are */				\
	F(text, error)									\
	F(text, binary)									\
	F(uint, pid)		/* 0 if it is about the binary alone */			\
	F(ref(STACK), stack)	/* of a failed walk, with its unreadable frames */

#define EVENT_FIELDS_failure_input(F)							\
	F(text, name)		/* "vm.layout.frame_pc" */				\
	F(sint, value)

#define EVENT_FIELDS_failure_bytes(F)							\
	F(uint, address)	/* in the process; or, for a binary, in the file */	\
	F(text, bytes)									\
	F(flag, unreadable)	/* a read here failed */

#define EVENT_FIELDS_failures_left_out(F)						\
	F(uint, count)

/* Under --compiles: sent when a process is first seen, and if they stop being recorded. */
#define EVENT_FIELDS_compile_recording(F)						\
	F(ref(PROCESS), process)							\
	F(flag, missed)		/* its JIT ran unrecorded in the recording before now */	\
	F(text, reason)		/* why they are not recorded; empty if they are */	\
	F(text, yjit_invalidations_reason)	/* likewise for their invalidations */	\
	F(text, zjit_invalidations_reason)

/* The next instruction of a listing. The first defines the listing's id. */
#define EVENT_FIELDS_instruction(F)							\
	F(id(LISTING), listing)								\
	F(uint, position)	/* in words */						\
	F(ref(STRING), name)	/* 0 says that the rest is missing */			\
	F(ref(STRING), operands)	/* with literals by class only */

/* One call of the JIT compiler. The leaf of the stack is the method that it compiled. */
#define EVENT_FIELDS_compile(F)								\
	F(id(COMPILE), id)								\
	F(ref(THREAD), thread)								\
	F(ref(STACK), stack)								\
	F(time, at_ns)									\
	F(uint, trigger)	/* enum compile_trigger */				\
	F(ref(LISTING), listing)							\
	F(sint, position)	/* of the first instruction compiled; -1 if not known */	\
	F(ref(STRING), insn)	/* that instruction */					\
	F(ref(STRING), self)	/* a class, as the next two are in `exits` */		\
	F(ref(STRING), receiver)							\
	F(ref(STRING), argument)							\
	F(ref(STRING), call)								\
	F(uint, outcome)	/* enum compile_outcome */				\
	F(flag, has_counters)	/* time_ns and the counters' changes are known */	\
	F(sint, time_ns)								\
	F(flag, has_bytes)								\
	F(sint, inline_bytes)								\
	F(sint, outlined_bytes)

/* These follow their `compile`: one for each counter that changed, and for each perf event. */
#define EVENT_FIELDS_compile_counter(F)							\
	F(ref(COMPILE), compile)							\
	F(ref(STRING), name)								\
	F(sint, change)									\
	F(flag, is_perf)

/* Code that a compilation wrote was discarded, in its process or in a fork. */
#define EVENT_FIELDS_compile_invalidated(F)						\
	F(ref(COMPILE), compile)							\
	F(ref(PROCESS), process)							\
	F(time, at_ns)									\
	F(uint, kind)		/* enum invalidation_kind */

/* Calls of the compiler that found their code there already, or no room for it, in any method. */
#define EVENT_FIELDS_futile_stubs(F)							\
	F(ref(PROCESS), process)							\
	F(uint, count)									\
	F(uint, ns)

/*
 * Under --for-replay: a step of the JIT's, or something that steps refer to. It is a JSON object,
 * in which {"id":NUMBER} stands for another. Steps happened in the order of their numbers.
 *
 * - A "step" that is a trigger compiles "code" at "at", follows the steps in "after", "sees" a
 *   frame, and may have the "result".
 * - The steps "profile", "constant_cached", "constant_changed", "method_changed", "escape",
 *   "singleton" and "all_discarded" are other things that the JIT was told.
 * - An object that "is" a "sight" is a frame's "self", "stack", "block" and "calls". One that is
 *   "code" or a "part" is bytecode.
 * - The others are a "class", "module", "metaclass", "singleton", "method", "object", "symbol",
 *   "flonum" or "undef".
 */
#define EVENT_FIELDS_ingredient(F)							\
	F(uint, number)									\
	F(ref(PROCESS), process)	/* of a compilation that the filter picked; else 0 */ \
	F(text, json)

/* clang-format on */
