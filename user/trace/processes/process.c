#include "trace/processes/process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/target_file.h"
#include "host/title.h"
#include "map_entries.h"
#include "util/clock.h"

/* A VM turns its JIT on some time after it starts, so "off" says little before this age. */
#define BOOT_NS NS_PER_S
#define BUSY_NS (20 * NS_PER_MS)
#define LONGEST_UNSEEN_BOOT_NS (500 * NS_PER_MS)

struct copied_memory {
	struct copied_memory *next;
	uint64_t address, size;
	uint8_t bytes[];
};

struct ruby_process *process__new(uint32_t id, pid_t pid, struct known_binary *binary,
				  uint64_t bias)
{
	struct ruby_process *process = xcalloc(1, sizeof(*process));

	process->id = id;
	process->pid = process->ns_pid = pid;
	process->binary = binary;
	process->bias = bias;
	process->memory_fd = -1;
	process->remote = (struct remote_pages){ pid, binary, .pagemap = -1 };
	process->is_remote = target_file__is_remote(binary->fd);
	process->jit_pending = !binary->ruby->has_jit;
	return process;
}

static void free_copies(struct copied_memory **copies)
{
	while (*copies) {
		struct copied_memory *next = (*copies)->next;

		free(*copies);
		*copies = next;
	}
}

void process__free(struct ruby_process *process)
{
	if (!process)
		return;
	free_copies(&process->last_memory);
	free_copies(&process->fork_memory);
	cleanup_fd(&process->memory_fd);
	cleanup_fd(&process->remote.pagemap);
	thread_table__free(&process->threads);
	free(process->frames);
	free(process->states);
	free(process->readings.values);
	free(process->readings.emitted);
	free(process->readings.inherited);
	free(process->title);
	free(process->arguments);
	free(process);
}

static bool read_at(int fd, uint64_t address, void *to, size_t size)
{
	return address <= INT64_MAX && pread(fd, to, size, (off_t)address) == (ssize_t)size;
}

/* For the VM's variables, and what it has allocated. */
static bool read_own(struct ruby_process *process, int fd, uint64_t address, void *to, size_t size)
{
	return process->is_remote ? remote_pages__read(&process->remote, fd, address, to, size)
				  : read_at(fd, address, to, size);
}

/* The descriptor stays with the address space that it was opened on, so that is checked once. */
static bool open_memory(struct ruby_process *process)
{
	const struct ruby_binary *ruby = process->binary->ruby;
	size_t size = strlen(ruby->version) + 1;
	char version[sizeof(ruby->version)];
	int fd;

	if (process->memory_fd >= 0)
		return true;
	fd = proc__open(process->pid, "mem", O_RDONLY);
	if (fd >= 0 &&
	    read_own(process, fd, process->bias + ruby->version_address, version, size) &&
	    memcmp(version, ruby->version, size) == 0)
		process->memory_fd = fd;
	else
		cleanup_fd(&fd);
	return process->memory_fd >= 0;
}

static bool read_copies(void *copies, uint64_t address, void *to, size_t size)
{
	for (const struct copied_memory *copy = copies; copy; copy = copy->next) {
		if (address >= copy->address && size <= copy->size &&
		    address - copy->address <= copy->size - size) {
			memcpy(to, copy->bytes + (address - copy->address), size);
			return true;
		}
	}
	return false;
}

static bool read_memory(void *context, uint64_t address, void *to, size_t size)
{
	struct ruby_process *process = context;

	if (!process->ended)
		return open_memory(process) &&
		       read_own(process, process->memory_fd, address, to, size);
	return read_copies(process->last_memory, address, to, size);
}

/* A name may be a constant in any extension's file. */
static bool read_anywhere(void *context, uint64_t address, void *to, size_t size)
{
	struct ruby_process *process = context;

	if (process->ended)
		return read_copies(process->last_memory, address, to, size);
	return open_memory(process) &&
	       remote_pages__read(&process->remote, process->memory_fd, address, to, size);
}

struct memory process__memory(struct ruby_process *process)
{
	return (struct memory){ read_memory, process };
}

struct live_vm process__own_vm(struct ruby_process *process)
{
	return (struct live_vm){ &process->binary->ruby->vm, process->bias,
				 process__memory(process) };
}

struct live_vm process__vm(struct ruby_process *process)
{
	return (struct live_vm){ &process->binary->ruby->vm,
				 process->bias,
				 { read_anywhere, process } };
}

uint64_t process__cpu_ns(const struct ruby_process *process)
{
	return process->ended ? process->end.cpu_ns : clock__cpu_of(process->pid);
}

/* A Ruby is found some time after it was executed, and a short one perhaps only as it ends. */
void process__start_clock(struct ruby_process *process, uint64_t exec)
{
	uint64_t now_ns = process__cpu_ns(process), exec_ns = EXEC_MARK_CPU_NS(exec);
	bool is_new = EXEC_MARK_PID(exec) == (uint64_t)process->pid &&
		      (!now_ns || now_ns - exec_ns < LONGEST_UNSEEN_BOOT_NS);

	process->first_cpu_ns = is_new ? exec_ns : now_ns;
}

bool process__is_busy(const struct ruby_process *process)
{
	return process->span_used_ns > BUSY_NS;
}

/* While a library is being loaded, its variables briefly hold other bytes of its file. */
bool process__has_vm(struct ruby_process *process)
{
	uint64_t vm = 0;

	return read_memory(process, process->bias + process->binary->ruby->vm.vm_pointer, &vm,
			   sizeof(vm)) &&
	       vm && read_memory(process, vm, &vm, sizeof(vm));
}

static bool holds_constants(const struct mapping *mapping, void *context)
{
	const struct address_range *wanted = context;

	return mapping->inode && !mapping->writable && mapping->start <= wanted->start &&
	       wanted->start <= wanted->end && wanted->end <= mapping->end;
}

bool process__read_constant(struct ruby_process *process, uint64_t address, void *to, size_t size)
{
	struct address_range wanted = { address, address + size };
	uint64_t offset;

	if (ruby_binary__file_offset(process->binary->ruby, address - process->bias, &offset))
		return read_at(process->binary->contents, offset, to, size);
	return !process->ended && proc__each_mapping(process->pid, holds_constants, &wanted) == 1 &&
	       read_anywhere(process, address, to, size);
}

static void replace_title(struct ruby_process *process, char *title)
{
	if (process->title && strcmp(process->title, title) == 0) {
		free(title);
		return;
	}
	free(process->title);
	process->title = title;
	process->title_pending = true;
}

void process__set_title(struct ruby_process *process, const struct title_record *record)
{
	size_t length = proc__title_length(record->bytes, record->length, record->argument_bytes);

	replace_title(process, title__reduce(record->bytes, length, &process->arguments));
}

void process__keep_memory(struct ruby_process *process, const struct last_memory_record *record)
{
	struct copied_memory **copies =
		record->type == RECORD_FORK_MEMORY ? &process->fork_memory : &process->last_memory;
	struct copied_memory *copy = xcalloc(1, sizeof(*copy) + record->size);

	*copy = (struct copied_memory){ *copies, record->address, record->size };
	memcpy(copy->bytes, record->bytes, record->size);
	*copies = copy;
}

void process__read_title(struct ruby_process *process)
{
	__cleanup(cleanup_free) char *words = NULL;
	size_t length;
	char *title;

	if (process->ended || !open_memory(process))
		return;
	words = proc__read(process->pid, "cmdline", MAX_TITLE_BYTES, &length);
	title = words && length ? title__reduce(words, length, &process->arguments) : NULL;
	/* If the VM is still there, the title was not that of a program that it has executed. */
	if (title && (!process->title || strcmp(title, process->title) != 0) &&
	    process__has_vm(process))
		replace_title(process, title);
	else
		free(title);
}

/* A process that ended unread may have turned its JIT on since a reading in its first moments. */
static void doubt_early_reading(struct ruby_process *process)
{
	if (!process->ended || !process->jit_read || process->jit.jit ||
	    process->jit_read_ns - process->since_ns >= BOOT_NS)
		return;
	process->jit_read = false;
	process->jit_pending = true;
}

void process__read_jit(struct ruby_process *process)
{
	const struct jit_counters *counters = process->binary->ruby->counters;
	struct memory memory = process__memory(process);
	struct counter_readings *readings = &process->readings;
	struct counter_values *values;
	struct jit_state state;

	if (!process->binary->ruby->has_jit)
		return;
	if (!jit_counters__read_state(counters, &memory, process->bias, &state)) {
		doubt_early_reading(process);
		return;
	}
	process->jit_pending |= !process->jit_read || state.jit != process->jit.jit ||
				state.full_stats != process->jit.full_stats;
	process->jit = state;
	process->jit_read = true;
	process->jit_read_ns = clock__now();
	values = jit_counters__read(counters, &memory, process->bias, state);
	if (!values)
		return;
	free(readings->values);
	readings->values = values;
	readings->pending = true;
	readings->at_exit = process->ended;
}

void process__read_inherited(struct ruby_process *process)
{
	const struct jit_counters *counters = process->binary->ruby->counters;
	struct memory memory = { read_copies, process->fork_memory };
	struct jit_state state;

	/* It must be the first reading in the recording. */
	if (process->binary->ruby->has_jit && !process->readings.emitted &&
	    jit_counters__read_state(counters, &memory, process->bias, &state)) {
		process->readings.off_at_fork = !state.jit;
		process->jit_pending = true;
		/* A JIT that is on stays on. One that is off is for a later reading to tell. */
		if (state.jit && !process->jit_read) {
			process->jit = state;
			process->jit_read = true;
		}
		process->readings.inherited =
			jit_counters__read(counters, &memory, process->bias, state);
	}
	free_copies(&process->fork_memory);
}

uint64_t process__counter(const struct ruby_process *process, const struct counter_values *values,
			  const char *name)
{
	const struct jit_counters *counters = process->binary->ruby->counters;

	for (size_t i = 0; values && i < values->count; i++)
		if (strcmp(jit_counters__name(counters, values->items[i].number), name) == 0)
			return values->items[i].value;
	return COUNTER_NOT_KEPT;
}

bool process__has_jit_code(struct ruby_process *process)
{
	process__read_jit(process);
	if (!process__has_vm(process))
		return true;
	return process->jit.jit &&
	       process__counter(process, process->readings.values, "compiled_iseq_count") != 0;
}
