#include "core/arrivals.h"

#include "core/entering.h"
#include "helpers/mappings.h"

/* From elf.h and link.h. */
#define AT_PHDR 3
#define AT_PHNUM 5
#define PT_DYNAMIC 2
#define PT_PHDR 6
#define DT_DEBUG 21
#define PROGRAM_HEADER_BYTES 56
#define RT_CONSISTENT 0

#define MAX_AUXILIARY_ENTRIES 16
#define MAX_PROGRAM_HEADERS 16
#define MAX_DYNAMIC_ENTRIES 256
#define MAX_LIBRARIES 512

struct tagged_word {
	__u64 tag, value;
};

/* The starts of Elf64_Phdr, struct r_debug and struct link_map. */
struct program_header {
	__u32 type, flags;
	__u64 offset, address;
};

struct linker_state {
	__u64 version, first, breakpoint;
	__u32 state, padding;
};

struct library {
	__u64 bias, name, dynamic, next;
};

struct library_search {
	__u64 cursor;
	__u64 bias, dynamic; /* of a library that may be a Ruby */
	__u64 key;	     /* of them all */
	__u64 inode;
	__u32 is_early; /* the process has yet to show what it is */
	__u32 linked;	/* `cursor` is the linker's state */
};

static __always_inline long take_program_header(__u32 index, struct library_search *search)
{
	struct program_header header;

	if (bpf_probe_read_user(&header, sizeof(header),
				(void *)search->cursor + (__u64)index * PROGRAM_HEADER_BYTES)) {
		search->is_early = true;
		return 1;
	}
	if (header.type == PT_PHDR)
		search->bias = search->cursor - header.address;
	if (header.type != PT_DYNAMIC)
		return 0;
	search->dynamic = search->bias + header.address;
	return 1;
}
DEFINE_LOOP(take_program_header)

static __always_inline long take_dynamic_entry(__u32 index, struct library_search *search)
{
	struct tagged_word entry;

	if (bpf_probe_read_user(&entry, sizeof(entry),
				(struct tagged_word *)search->dynamic + index))
		search->is_early = true;
	if (!entry.tag)
		return 1;
	if (entry.tag != DT_DEBUG)
		return 0;
	search->cursor = entry.value;
	search->linked = true;
	return 1;
}
DEFINE_LOOP(take_dynamic_entry)

static __always_inline long take_library(__u32 index __attribute__((unused)),
					 struct library_search *search)
{
	struct library library;

	if (bpf_probe_read_user(&library, sizeof(library), (void *)search->cursor))
		search->is_early = true;
	library.name = library.dynamic - library.bias;
	search->key = mix(search->key, library.name);
	search->cursor = library.next;
	if (!search->dynamic && bpf_map_lookup_elem(&ruby_files, &library.name)) {
		search->bias = library.bias;
		search->dynamic = library.dynamic;
	}
	if (!library.next)
		return 1;
	return 0;
}
DEFINE_LOOP(take_library)

/* Its frame is kept out from under enter_new_vm's, for which no stack is left. */
static __noinline int find_inode(struct library_search *search)
{
	struct mapped_area found = { 0 };
	int status = find_mapping(search->dynamic, &found);

	search->inode = found.inode;
	return status;
}

static __always_inline void find_linker(struct mm_struct *memory, struct library_search *search)
{
	struct tagged_word *vector = (void *)memory + bpf_core_field_offset(memory->saved_auxv);
	struct tagged_word entry = { 0 };

	for (int i = 0; i < MAX_AUXILIARY_ENTRIES && entry.tag != AT_PHNUM; i++) {
		bpf_probe_read_kernel(&entry, sizeof(entry), vector + i);
		if (entry.tag == AT_PHDR)
			search->cursor = entry.value;
	}
	RUN_LOOP(entry.value < MAX_PROGRAM_HEADERS ? entry.value : MAX_PROGRAM_HEADERS,
		 take_program_header, search);
	if (search->dynamic)
		RUN_LOOP(MAX_DYNAMIC_ENTRIES, take_dynamic_entry, search);
}

static __always_inline void read_libraries(struct library_search *search)
{
	struct linker_state linker;

	search->dynamic = 0;
	if (bpf_probe_read_user(&linker, sizeof(linker), (void *)search->cursor) ||
	    linker.state != RT_CONSISTENT) {
		search->is_early = true;
		return;
	}
	search->cursor = linker.first;
	RUN_LOOP(MAX_LIBRARIES, take_library, search);
}

static __always_inline struct arrival_record arrival_of(struct task_struct *task, __u32 type)
{
	struct inode *file = BPF_CORE_READ(task, mm, exe_file, f_inode);
	__u64 size = BPF_CORE_READ(file, i_size);

	return (struct arrival_record){ .type = type,
					.pid = task_pid(task),
					.key = mix(mix(settings.seed, BPF_CORE_READ(file, i_ino)),
						   size),
					.size = size };
}

/* A Ruby that is no target matters only to probes that could reach it. */
static __always_inline bool may_matter(__u32 pid)
{
	return pid && (settings.has_wide_probes || may_be_target(pid));
}

/* Each set is reported once. User space takes back the entry of one that has a Ruby in it. */
__noinline int report_libraries(__u64 libraries)
{
	struct arrival_record record = arrival_of(bpf_get_current_task_btf(), RECORD_LIBRARIES);
	__u64 key = record.key = mix(record.key, libraries);
	__u32 kind = PROGRAM_OTHER;

	if (!bpf_map_lookup_elem(&programs_seen, &key) &&
	    !bpf_map_update_elem(&programs_seen, &key, &kind, BPF_NOEXIST) &&
	    bpf_ringbuf_output(&records, &record, sizeof(record), BPF_RB_FORCE_WAKEUP))
		bpf_map_delete_elem(&programs_seen, &key);
	return 0;
}

/* A process is not read again until the size of its code changes. */
__noinline int look_for_vm(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct library_search search = { .key = settings.seed };
	struct mm_struct *memory = task->mm;
	__u32 pid = task_pid(task), look, *binary;
	__u32 *last = &shared.fruitless_looks[pid % LOOK_SLOTS];

	if (!memory || (task->flags & PF_KTHREAD))
		return 0;
	look = mix(mix(mix(shared.binaries_era, pid), memory->start_stack), memory->exec_vm);
	if (*last == look || !may_matter(pid))
		return 0;
	find_linker(BPF_CORE_READ(task, mm), &search);
	if (search.linked)
		read_libraries(&search);
	if (search.is_early || (search.linked && search.dynamic && find_inode(&search)))
		return 0;
	binary = bpf_map_lookup_elem(&ruby_files, &search.inode);
	if (binary)
		return enter_new_vm(*binary, search.bias);
	*last = look;
	return search.linked && may_be_target(pid) ? report_libraries(search.key) : 0;
}

__noinline int report_exec(void)
{
	struct arrival_record record = arrival_of(bpf_get_current_task_btf(), RECORD_EXEC);
	__u32 *kind = bpf_map_lookup_elem(&programs_seen, &record.key);

	record.kind = kind ? *kind : PROGRAM_UNKNOWN;
	if (record.kind != PROGRAM_OTHER && may_matter(record.pid))
		bpf_ringbuf_output(&records, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
	return 0;
}
