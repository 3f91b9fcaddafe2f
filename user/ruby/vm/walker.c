#include "ruby/vm/walker.h"

#include <stdlib.h>
#include <string.h>

#include "walker/walk.h"

#define CACHED_FRAMES 4096

struct frame_cache {
	struct cached_frame slots[CACHED_FRAMES];
	uint64_t walks;
};

struct walker {
	struct walk walk;     /* first, so that the platform finds the rest */
	struct memory memory; /* the live one, or a copy of a stack over it */
	struct live_vm live;
	struct walker_output output;
	struct walk_log *log;
	struct frame_cache *cache, *own_cache;
};

#define WALK_FUNCTION static __attribute__((unused))
#define WALK_BOUND(variable) ((void)(variable))
#define WALK_LOOP(name, step)                                               \
	static void name(struct walk *walk, __u32 count)                    \
	{                                                                   \
		for (__u32 index = 0; index < count && !step(walk, index);) \
			index++;                                            \
	}

/* As in the kernel, a read that fails gives zeros. */
static int platform_read(struct walk *walk, void *to, size_t size, uint64_t address)
{
	if (memory__read(&((struct walker *)walk)->memory, address, to, size))
		return 0;
	memset(to, 0, size);
	return 1;
}

static __u64 platform_read_number(struct walk *walk, uint64_t address, size_t size)
{
	__u64 value = 0;

	if (platform_read(walk, &value, size, address))
		walk->failed = walk->missed = 1;
	return value;
}

static int platform_send(struct walk *walk, const void *record, size_t size)
{
	const struct walker_output *output = &((struct walker *)walk)->output;

	(void)size;
	output->send(record, output->context);
	return 0;
}

#define platform_frame_slot(walk, index) \
	(&((struct walker *)(walk))->cache->slots[(index) % CACHED_FRAMES])
#define platform_last_slot(walk, index) ((void)(index), NULL)
#define platform_takes_shortcuts(walk) false
#define platform_keeps_borders(walk) false
#define platform_endpoints(walk) (&((const struct walker *)(walk))->output.endpoints)
#define platform_learn_env(walk, self, action) ((void)(self))
#define platform_sent_slot(walk, index) NULL
#define platform_log(walk) (((struct walker *)(walk))->log)
#define platform_copy memcpy

#include "walker/stack.h"
#include "walker/waiting.h"

#include "walker/endpoints.h"

struct frame_cache *frame_cache__new(void)
{
	return xcalloc(1, sizeof(struct frame_cache));
}

struct walker *walker__new(const struct live_vm *vm, const struct walker_output *output)
{
	struct walker *walker = xcalloc(1, sizeof(*walker));

	walker->memory = vm->memory;
	walker->output = *output;
	walker->walk.vm = *vm->vm;
	walker->live = *vm;
	walker->live.vm = &walker->walk.vm;
	walker->walk.bias = vm->bias;
	walker->walk.seed = output->seed;
	walker->walk.cache_seed = mix(output->seed, output->era);
	walker->cache = output->cache ?: (walker->own_cache = frame_cache__new());
	walker->walk.process = walker->walk.address_space = output->process;
	walker->walk.leaf_position = LEAF_STALE_IF_JIT;
	return walker;
}

void cleanup_walker(struct walker **walker)
{
	if (*walker)
		free((*walker)->own_cache);
	free(*walker);
}

static uint64_t read_epoch(struct walk *walk)
{
	walk->unique = ++((struct walker *)walk)->cache->walks;
	walk_read_gc(walk);
	return walk->young_epoch;
}

static void walk_frames(struct walker *walker, struct stack_copy *copy)
{
	walker->memory = stack_copy__memory(copy);
	walker->walk.failed = 0;
	walk_stack(&walker->walk);
	/* The locals of a stack that moves may be anything. */
	if (copy->moved)
		walker->walk.landmark_count = 0;
	find_endpoint(&walker->walk, &walker->walk.key);
	walker->memory = copy->live;
}

static bool still_has_resumers(struct walk *walk, struct stack_copy *copy)
{
	uint64_t resumer = walk->resumers[0], frames = walk->resumer_frames;

	walk->failed = 0;
	walk_find_resumers(walk);
	return walk->resumers[0] == resumer && walk->resumer_frames == frames &&
	       stack_copy__confirm(copy) && !copy->moved;
}

/* The resumers' stacks are read in place, so they count only under a fiber that stays still. */
static void walk_copy(struct walker *walker, struct stack_copy *copy, bool is_parked)
{
	struct walk *walk = &walker->walk;

	walk->failed = walk->resumer_count = 0;
	if (!copy->moved && !is_parked)
		walk_find_resumers(walk);
	walk_frames(walker, copy);
	if (walk->resumer_count && !still_has_resumers(walk, copy)) {
		walk->resumer_count = 0;
		walk_frames(walker, copy);
	}
}

static struct thread_copy begin_copy(struct walker *walker, const struct vm_thread *thread)
{
	struct walk *walk = &walker->walk;

	return (struct thread_copy){ .thread = thread->address,
				     .epoch = read_epoch(walk),
				     .context = memory__word(&walker->memory,
							     thread->address +
								     walk->vm.layout.thread_ec) };
}

void walker__copy_sleeper(struct walker *walker, const struct vm_thread *thread,
			  struct thread_copy *copy)
{
	*copy = begin_copy(walker, thread);
	stack_copy__take_once(&copy->stack, &walker->live, copy->context);
}

static void copy_thread(struct walker *walker, const struct vm_thread *thread,
			struct thread_copy *copy)
{
	*copy = begin_copy(walker, thread);
	stack_copy__take(&copy->stack, &walker->live, copy->context);
}

struct stack_motion walker__walk_copy(struct walker *walker, struct thread_copy *taken)
{
	__cleanup(stack_copy__free) struct stack_copy copy = taken->stack;
	struct walk *walk = &walker->walk;
	uint64_t epoch = taken->epoch;

	walk->thread = taken->thread;
	walk->ec = taken->context;
	walk_copy(walker, &copy, taken->is_parked);
	/* After a GC, only a frame that is still on the stack was surely named from live code. */
	if (read_epoch(walk) != epoch && !stack_copy__confirm(&copy)) {
		do {
			memset(walker->cache->slots, 0, sizeof(walker->cache->slots));
			walk_copy(walker, &copy, taken->is_parked);
		} while (!stack_copy__confirm(&copy));
	}
	return (struct stack_motion){ copy.moved, copy.partial };
}

struct stack_motion walker__walk(struct walker *walker, const struct vm_thread *thread)
{
	struct thread_copy copy;

	copy_thread(walker, thread, &copy);
	return walker__walk_copy(walker, &copy);
}

bool walker__walk_parked(struct walker *walker, uint64_t thread, uint64_t fiber)
{
	struct thread_copy copy = { .thread = thread,
				    .context = fiber,
				    .epoch = read_epoch(&walker->walk),
				    .is_parked = true };

	stack_copy__take(&copy.stack, &walker->live, fiber);
	return !walker__walk_copy(walker, &copy).moved && walker->walk.frame_count;
}

struct stack_motion walker__walk_callers(struct walker *walker, const struct vm_thread *thread)
{
	struct thread_copy copy;

	copy_thread(walker, thread, &copy);
	if (!copy.stack.moved && copy.stack.count > 1) {
		copy.stack.count--;
		copy.stack.partial = true;
	}
	return walker__walk_copy(walker, &copy);
}

struct walk_failure walker__try_frame(struct walker *walker, const struct walk_inputs *inputs)
{
	__cleanup(cleanup_free) struct walk_log *log = xreallocarray(NULL, 1, sizeof(*log));
	uint64_t first = inputs->frame - inputs->frame % FRAMES_PER_READ;
	struct walk *walk = &walker->walk;

	walker->log = log;
	walk->thread_pointer = inputs->thread_pointer;
	walk->leaf_position = inputs->leaf_position;
	walk->vm.fiber_resumer = 0; /* a log has no reads of resumers */
	walk_find_context(walk);
	walk_find_resumers(walk);
	walk_begin_stack(walk);
	if (walk_begin_fiber(walk) && inputs->frame < walk->frame_count) {
		if (first != inputs->frame)
			read_frames(walk, first, size_of_frames(walk, first));
		walk_step_frame(walk, inputs->frame);
	}
	walker->log = NULL;
	return (struct walk_failure){ log->stage, log->error, inputs->frame };
}

bool walker__request_place(struct walker *walker, struct request_place *place)
{
	bool is_found = find_request_place(&walker->walk);

	*place = walker->walk.request_place;
	return is_found;
}

uint64_t walker__endpoint(const struct walker *walker)
{
	return walker->walk.key.endpoint;
}

uint64_t walker__send_stack(struct walker *walker)
{
	return walk_send_stack(&walker->walk);
}

uint64_t walker__send_thread(struct walker *walker, uint32_t tid)
{
	walker->walk.tid = tid;
	return walk_send_thread(&walker->walk);
}

enum wait walker__wait(struct walker *walker, const struct vm_thread *thread, uint64_t futex)
{
	walker->walk.thread = thread->address;
	return wait_of_sleeper(&walker->walk, futex);
}

bool walker__may_be_queued(const struct walker *walker)
{
	return queues_sleepers(&walker->walk.vm.layout);
}

bool walker__thread_has_ended(struct walker *walker, uint64_t thread)
{
	walker->walk.thread = thread;
	return has_ended(&walker->walk);
}

static bool last_string_is(const struct walk *walk, uint64_t id, const char *text)
{
	return id && !walk->failed && walk->string.id == id &&
	       walk->string.length == strlen(text) &&
	       memcmp(walk->string.bytes, text, strlen(text)) == 0;
}

bool walker__id_is(struct walker *walker, uint64_t id, const char *name)
{
	struct walk *walk = &walker->walk;

	walk->failed = 0;
	return last_string_is(walk, walk_send_string(walk, id_name(walk, id)), name);
}

bool walker__class_is(struct walker *walker, uint64_t class, const char *name)
{
	struct walk *walk = &walker->walk;
	uint64_t singleton;

	walk->failed = 0;
	singleton = read_word(walk, class + RUBY_BASIC_CLASS);
	return is_singleton_class(walk, object_flags(walk, singleton)) &&
	       read_word(walk, singleton + walk->vm.layout.class_attached) == class &&
	       last_string_is(walk, walk_send_class_name(walk, class), name);
}

char *walker__class_name(struct walker *walker, uint64_t class)
{
	struct walk *walk = &walker->walk;
	uint64_t id;

	walk->failed = 0;
	id = walk_send_class_name(walk, class);
	return id && id == walk->string.id
		       ? xstrndup((const char *)walk->string.bytes, walk->string.length)
		       : NULL;
}

unsigned int walker__type_of(struct walker *walker, uint64_t value)
{
	return object_flags(&walker->walk, value) & RUBY_T_MASK;
}
