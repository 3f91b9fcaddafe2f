/*
 * Before Linux 5.17 there is no bpf_find_vma, and the kernel's tree of mappings is searched here.
 * That takes no lock. A change on the way can lead anywhere, so what it finds is checked last.
 */
#include "helpers/mappings.h"

#include "helpers/loops.h"

#define MAX_TREE_DEPTH 48

/* From the kernel's maple_tree.h. The low byte of a pointer to a node has the node's type. */
#define MAPLE_TAG_MASK 0xffULL
#define MAPLE_TYPE(node) ((node) >> 3 & 0xf)
#define MAPLE_LEAF_64 1
#define MAPLE_ARANGE_64 3
#define MAPLE_RANGE64_SLOTS 16
#define MAPLE_ARANGE64_SLOTS 10

struct tree_search {
	__u64 address, node;
	struct vm_area_struct *area;
};

static __always_inline __u64 kernel_word(const __u64 *address)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}

static __always_inline long descend_red_black(struct tree_search *search)
{
	struct rb_node *node = (void *)search->node;
	struct vm_area_struct *area =
		(void *)node - bpf_core_field_offset(struct vm_area_struct, vm_rb);

	if (search->address < BPF_CORE_READ(area, vm_start))
		search->node = (__u64)BPF_CORE_READ(node, rb_left);
	else if (search->address >= BPF_CORE_READ(area, vm_end))
		search->node = (__u64)BPF_CORE_READ(node, rb_right);
	else
		search->area = area;
	return search->area ? 1 : 0;
}

/* A node has its parent, the last address of each slot but the last, and then the slots. */
static __always_inline long descend_maple(struct tree_search *search)
{
	const __u64 *words = (void *)(search->node & ~MAPLE_TAG_MASK);
	__u64 type = MAPLE_TYPE(search->node), slot = 0;
	__u64 slots = type == MAPLE_ARANGE_64 ? MAPLE_ARANGE64_SLOTS : MAPLE_RANGE64_SLOTS;

	for (; slot < slots - 1; slot++) {
		__u64 last = kernel_word(words + 1 + slot);

		if (!last || search->address <= last)
			break;
	}
	search->node = kernel_word(words + slots + slot);
	if (type != MAPLE_LEAF_64)
		return 0;
	search->area = (void *)search->node;
	return 1;
}

/* From Linux 6.1 it is a maple tree. Those kernels come here only if the helper is withheld. */
#define has_red_black_tree() bpf_core_field_exists(struct mm_struct, mm_rb)

static __always_inline long descend(__u32 depth __attribute__((unused)), struct tree_search *search)
{
	if (!search->node)
		return 1;
	return has_red_black_tree() ? descend_red_black(search) : descend_maple(search);
}
DEFINE_LOOP(descend)

static __always_inline void describe_area(struct vm_area_struct *area, struct mapped_area *found)
{
	struct file *file = BPF_CORE_READ(area, vm_file);

	found->start = BPF_CORE_READ(area, vm_start);
	found->end = BPF_CORE_READ(area, vm_end);
	found->inode = file ? (__u64)BPF_CORE_READ(file, f_inode) : 0;
	found->is_anonymous = !file && !BPF_CORE_READ(area, vm_ops);
}

static __always_inline bool search_tree(__u64 address, struct mapped_area *found)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct mm_struct *memory = BPF_CORE_READ(task, mm);
	struct tree_search search = { .address = address };
	struct vm_area_struct *area;

	search.node = has_red_black_tree() ? (__u64)BPF_CORE_READ(memory, mm_rb.rb_node)
					   : (__u64)BPF_CORE_READ(memory, mm_mt.ma_root);
	RUN_LOOP(MAX_TREE_DEPTH, descend, &search);
	area = search.area;
	if (!area)
		return false;
	describe_area(area, found);
	return found->start <= address && address < found->end &&
	       BPF_CORE_READ(area, vm_mm) == memory;
}

static long take_area(struct task_struct *task __attribute__((unused)), struct vm_area_struct *area,
		      struct mapped_area **found)
{
	describe_area(area, *found);
	return 0;
}

__noinline int find_mapping(__u64 address, struct mapped_area *found)
{
	struct mapped_area *to = found;

	if (!found)
		return -1;
	if (kernel_has_helper(find_vma))
		return (int)bpf_find_vma(bpf_get_current_task_btf(), address, take_area, &to, 0);
	return search_tree(address, found) ? 0 : -1;
}
