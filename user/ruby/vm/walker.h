/* The stack walker of bpf/walker/, compiled for user space. It sends the same records. */
#pragma once

#include "records/endpoint.h"
#include "records/failure.h"
#include "records/moment.h"
#include "ruby/vm/stack_copy.h"
#include "ruby/vm/threads.h"

struct walker;

/* The frames that walkers of one process have sent, and need not again. Free it with free(). */
struct frame_cache *frame_cache__new(void);

struct walker_output {
	void (*send)(const void *record, void *context); /* the record lasts for the call */
	void *context;
	uint64_t seed; /* of the ids */
	uint32_t process;
	struct endpoint_settings endpoints; /* zeroed for none */
	struct frame_cache *cache;	    /* may be NULL */
	uint64_t era;			    /* what that holds from another one is sent again */
};

struct walker *walker__new(const struct live_vm *vm, const struct walker_output *output);
void cleanup_walker(struct walker **walker);

struct stack_motion {
	bool moved;   /* it changed while it was read */
	bool partial; /* its deepest frames are left out for that reason */
};

struct thread_copy {
	struct stack_copy stack;
	uint64_t thread, context, epoch;
	bool is_parked; /* a fiber that none waits for */
};

/*
 * The two steps of a walk, for a caller that checks that the thread has not run during the first.
 * That takes microseconds. The second frees the copy.
 */
void walker__copy_sleeper(struct walker *walker, const struct vm_thread *thread,
			  struct thread_copy *copy);
struct stack_motion walker__walk_copy(struct walker *walker, struct thread_copy *taken);

/* Walks a thread's stack, and sends its frames. The functions below are about this thread. */
struct stack_motion walker__walk(struct walker *walker, const struct vm_thread *thread);
/* The same for one of its parked fibers. False if that has no frames, or has begun to run. */
bool walker__walk_parked(struct walker *walker, uint64_t thread, uint64_t fiber);
/* The same without the innermost frame, unless the stack is seen to move. */
struct stack_motion walker__walk_callers(struct walker *walker, const struct vm_thread *thread);
/* False unless its stack has a request or job that can be followed. */
bool walker__request_place(struct walker *walker, struct request_place *place);
/* The id of the record that has been sent for its request or job, or 0. */
uint64_t walker__endpoint(const struct walker *walker);
/* Each sends a record, and gives its id. */
uint64_t walker__send_stack(struct walker *walker);
uint64_t walker__send_thread(struct walker *walker, uint32_t tid);
/* `futex` is the address that its native thread sleeps on, or 0. */
enum wait walker__wait(struct walker *walker, const struct vm_thread *thread, uint64_t futex);
/* Whether it could come to wait for the GVL without running first. */
bool walker__may_be_queued(const struct walker *walker);

/* What a walk in the kernel began with, beside its VM, and the control frame to look at. */
struct walk_inputs {
	uint64_t thread_pointer;
	uint32_t leaf_position;
	uint32_t frame;
};

struct walk_failure {
	enum walk_stage stage; /* WALK_STAGE_NONE if nothing failed */
	enum walk_error error;
	uint32_t frame;
};

/* On a new walker: finds the thread's context as the kernel side does, and names that one frame. */
struct walk_failure walker__try_frame(struct walker *walker, const struct walk_inputs *inputs);

bool walker__thread_has_ended(struct walker *walker, uint64_t thread);
bool walker__id_is(struct walker *walker, uint64_t id, const char *name);
/* Whether the class has this name, and a singleton class that is attached to it. */
bool walker__class_is(struct walker *walker, uint64_t class, const char *name);
/* NULL for an anonymous class. The caller frees it. */
char *walker__class_name(struct walker *walker, uint64_t class);
/* RUBY_T_STRING and so on; 0 for what is no heap object. */
unsigned int walker__type_of(struct walker *walker, uint64_t value);
