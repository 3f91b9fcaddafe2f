/*
 * Where one Ruby binary keeps the things that the kernel side reads. Addresses are the file's own:
 * a process adds its load bias. An address of 0 means that the binary has no such thing.
 */
#pragma once

#include "bounds.h"
#include "layout.h"

/* How a thread finds its execution context. */
enum context_access {
	CONTEXT_GLOBAL,	   /* `address` holds the context of whichever thread has the GVL */
	CONTEXT_TLS_FIXED, /* at `offset` from the thread pointer */
	CONTEXT_TLS_SLOT,  /* `address` holds an offset from it, or points to a tls_index */
	CONTEXT_TLS_INDEX, /* `address` is a tls_index: a module and an offset */
};

struct vm_context {
	__u64 address;
	__s64 offset; /* added last, in every kind of access */
	__u32 access;
	__u32 dtv_entry_size; /* 16 with glibc, 8 with musl */
};

struct vm_gc {
	__u32 known;	/* without these, no frame is cached and no sample counts as GC */
	__u32 objspace; /* offset in rb_vm_t */
	__u32 flags;	/* offset in rb_objspace_t, as is count */
	__u32 count;
	__u32 during_gc_mask;
	__u32 old_mask; /* the flags that an object in the old generation has */
};

struct address_range {
	__u64 start;
	__u64 end;
};

/* What can be left out by itself, on a series that is newer than the table of layouts. */
enum vm_feature {
	VM_EXITS = 1 << 0,
	VM_OPERANDS = 1 << 1,
	VM_REASONS = 1 << 2, /* why a method is interpreted */
	VM_FIBERS = 1 << 3,
	VM_GC = 1 << 4,
	VM_HEAP = 1 << 5, /* and allocations */
	VM_COMPILES = 1 << 6,
	VM_ENDPOINTS = 1 << 7,
};

struct ruby_vm {
	struct ruby_layout layout;
	struct vm_context context;
	struct vm_gc gc;
	__u64 vm_pointer;	   /* ruby_current_vm_ptr */
	__u64 id_table;		   /* ruby_global_symbols.ids */
	__u64 yjit_enabled;	   /* rb_yjit_enabled_p */
	__u64 zjit_entry;	   /* rb_zjit_entry, which is set while ZJIT is on */
	__u64 single_ractor;	   /* ruby_single_main_ractor: NULL once there was a second */
	__u64 call_thresholds[2];  /* rb_zjit_call_threshold, rb_yjit_call_threshold */
	__u64 iseq_trace_events;   /* no address: the offset of aux.exec.global_trace_events */
	__u64 fiber_resumer;	   /* no address, but the offset of `prev` in rb_fiber_t, or 0 */
	__u64 unverified;	   /* bits of enum vm_feature */
	struct address_range code; /* all of the binary's machine code */
	struct address_range interpreter; /* vm_exec_core */
	struct address_range compiler;	  /* YJIT's and ZJIT's own code */
};

static inline int ruby_vm__is_on_musl(const struct ruby_vm *vm)
{
	return vm->context.dtv_entry_size == 8;
}

/* It has them while ZJIT is on. */
static inline int ruby_vm__may_have_zjit_records(const struct ruby_vm *vm)
{
	return vm->layout.zjit_frame_pc != LAYOUT_ABSENT && vm->zjit_entry;
}

static inline int ruby_vm__has_endpoints(const struct ruby_vm *vm)
{
	return vm->layout.class_path != LAYOUT_ABSENT && !(vm->unverified & VM_ENDPOINTS);
}

enum last_range_use {
	LAST_RANGE_ALWAYS,
	LAST_RANGE_WITH_YJIT,
	LAST_RANGE_WITH_ZJIT,
};

/* Memory to copy out as a process ends: `offset` past `address`, or past the pointer there. */
struct last_range {
	__u64 address;
	__u16 offset;
	__u16 size;
	__u16 indirect;
	__u16 use;
};

/* The value of the `binaries` map. */
struct binary_entry {
	struct ruby_vm vm;
	__u32 jit_returns[MAX_JIT_CALLS]; /* where its calls of JIT code return to, then zeros */
	struct last_range last[MAX_LAST_RANGES];
};

_Static_assert(sizeof(struct vm_context) == 24, "no hidden padding");
_Static_assert(sizeof(struct vm_gc) == 24, "no hidden padding");
_Static_assert(sizeof(struct last_range) == 16, "no hidden padding");
