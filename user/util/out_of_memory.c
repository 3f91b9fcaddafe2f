#include "util/out_of_memory.h"

#include <alloca.h>
#include <errno.h>
#include <limits.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/log.h"

#define STACK_BYTES (1 << 20)
#define MESSAGE_BYTES (256 << 10) /* malloc grows its heap by 128 KiB and more */
/* Only a damaged file asks for this much at once, and that is for its reader to refuse. */
#define ABSURD_BYTES ((size_t)UINT32_MAX)

static struct rescue *rescues;
static void *spare;
static size_t spare_bytes;
static char recording[PATH_MAX];
static bool left_to_parent;
static _Thread_local bool exiting;
static jmp_buf give_up;

void rescue__add(struct rescue *rescue)
{
	rescue->process = getpid();
	rescue->next = rescues;
	rescues = rescue;
}

void rescue__remove(struct rescue *rescue)
{
	struct rescue **link = &rescues;

	while (*link && *link != rescue)
		link = &(*link)->next;
	if (*link)
		*link = rescue->next;
}

static rlim_t limit_of(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) ? RLIM_INFINITY : limit.rlim_cur;
}

static void release_spare(void)
{
	if (spare)
		munmap(spare, spare_bytes);
	spare = NULL;
	spare_bytes = 0;
}

void out_of_memory__set_aside(size_t bytes)
{
	void *room;

	if (bytes <= spare_bytes)
		return;
	room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (room == MAP_FAILED)
		out_of_memory__exit();
	release_spare();
	spare = room;
	spare_bytes = bytes;
}

static __attribute__((noinline)) void grow_stack(size_t bytes)
{
	*(volatile char *)alloca(bytes) = 0;
}

void out_of_memory__prepare(void)
{
	on_failed_allocation = out_of_memory__exit;
	/* Without room, growing it would be a SIGSEGV. */
	out_of_memory__set_aside(STACK_BYTES + MESSAGE_BYTES);
	release_spare();
	if (limit_of(RLIMIT_AS) != RLIM_INFINITY)
		grow_stack(MIN(STACK_BYTES, limit_of(RLIMIT_STACK) / 2));
	out_of_memory__set_aside(MESSAGE_BYTES);
}

void out_of_memory__name_recording(const char *path)
{
	snprintf(recording, sizeof(recording), "%s", path);
}

void out_of_memory__leave_to_parent(void)
{
	left_to_parent = true;
}

bool out_of_memory__describe(struct error *error)
{
	rlim_t space = limit_of(RLIMIT_AS), data = limit_of(RLIMIT_DATA);

	if (space == RLIM_INFINITY && data == RLIM_INFINITY) {
		error__set(error, -ENOMEM, "out of memory");
		error__cure(error, "Free some, or raise the limit of the container or unit.");
		return false;
	}
	error__set(error, -ENOMEM, "out of memory, under a limit of %llu KiB of %s",
		   (unsigned long long)MIN(space, data) >> 10,
		   space <= data ? "address space" : "data");
	error__cure(error, "Raise it with `ulimit -%c`, or with the unit's %s.",
		    space <= data ? 'v' : 'd', space <= data ? "LimitAS" : "LimitDATA");
	return true;
}

/* False if it ran out of memory. */
static bool attempt(void (*step)(void *context), void *context)
{
	if (setjmp(give_up))
		return false;
	if (step)
		step(context);
	return true;
}

static void print(void *error)
{
	log__error(error);
}

static void print_recording(void *unused)
{
	(void)unused;
	log__always("What was recorded is in %s", recording);
}

static void say_so(void)
{
	struct error error;

	log__divert((struct log_sink){ 0 });
	out_of_memory__describe(&error);
	if (!attempt(print, &error))
		fprintf(stderr, "rbloupe: %s\n  %s\n", error.what, error.cure);
	if (recording[0] && !attempt(print_recording, NULL))
		fprintf(stderr, "What was recorded is in %s\n", recording);
}

void out_of_memory__exit(void)
{
	static bool taken;

	if (exiting)
		longjmp(give_up, 1);
	/* Another thread is ending the process. */
	while (__atomic_test_and_set(&taken, __ATOMIC_SEQ_CST))
		pause();
	exiting = true;
	release_spare();
	for (struct rescue *at = rescues; at && at->process == getpid(); at = at->next)
		attempt(at->save, at->context);
	if (left_to_parent)
		_exit(STATUS_OUT_OF_MEMORY);
	say_so();
	for (struct rescue *at = rescues; at && at->process == getpid(); at = at->next)
		attempt(at->finish, at->context);
	_exit(EXIT_FAILURE);
}

/*
 * The program and all its libraries call these for malloc and its kin: see CHECKED in the Makefile.
 * On NULL, a library would exit, crash, blame its input, or leave something out in silence.
 */
void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *memory, size_t size) __asm__("__libc_realloc");

void *checked_malloc(size_t size) __asm__("__wrap_malloc");
void *checked_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *checked_realloc(void *memory, size_t size) __asm__("__wrap_realloc");

static void *checked(void *memory, size_t count, size_t size)
{
	if (!memory && count && size && count <= ABSURD_BYTES / size)
		out_of_memory__exit();
	return memory;
}

void *checked_malloc(size_t size)
{
	return checked(glibc_malloc(size), 1, size);
}

void *checked_calloc(size_t count, size_t size)
{
	return checked(glibc_calloc(count, size), count, size);
}

void *checked_realloc(void *memory, size_t size)
{
	return checked(glibc_realloc(memory, size), 1, size);
}
