/*
 * An invented VM with the names that the layout reader looks for, in an order of its own. OLD gives
 * it the shape of the oldest series, and NEW that of the development branch. The other macros, set
 * by the test, each spoil one thing.
 */
typedef unsigned long word;

#ifndef MENT
#define MENT 6
#endif
#ifndef GAP
#define GAP 24
#endif
#ifndef LENGTH_TYPE
#define LENGTH_TYPE unsigned int
#endif
#ifndef GC_BITS
#define GC_BITS 3
#endif

enum numbers {
	RUBY_Qnil = 12,
	RUBY_Qundef = 200,
	tLAST_OP_ID = 170,
	RUBY_FL_SINGLETON = 1 << 15,
	RARRAY_EMBED_LEN_MASK = 7 << 15,
	RSTRING_NOEMBED = 1 << 13,
	imemo_ment = MENT,
#ifdef OLD
	RSTRING_EMBED_LEN_MASK = 3 << 14,
#else
	BUILTIN_ATTR_LEAF = 1,
	BUILTIN_ATTR_C_TRACE = 16,
#endif
};

struct link {
	struct link *next, *previous;
};

struct rb_execution_context_struct {
	char gap[GAP];
	void *thread_ptr, *cfp, *fiber_ptr, *vm_stack;
	word vm_stack_size;
};

struct rb_control_frame_struct {
#ifdef NEW
	word self, ep, sp, _iseq, pc;
#else
	word self, ep, sp, iseq, pc;
#endif
};

struct rb_iseq_struct {
	word flags;
	struct rb_iseq_constant_body *body;
};

typedef struct {
	word label, pathobj;
#ifdef OLD
	word first_lineno;
#else
	int first_lineno;
#endif
} location;

struct rb_iseq_constant_body {
	word local_iseq, parent_iseq, iseq_encoded;
	const volatile location location;
	int type;
	LENGTH_TYPE iseq_size;
#ifdef OLD
	void *insns_info;
	int insns_info_size;
#else
	struct {
		int size;
		void *succ_index_table, *body;
	} insns_info;
	int builtin_attrs;
	void (*jit_entry)(void);
#endif
#ifdef NEW
	void *zjit_payload;
#endif
};

struct iseq_insn_info_entry {
	int events, line_no;
#ifdef OLD
	int position;
#endif
};

struct rb_callable_method_entry_struct {
	word owner, def;
};

struct rb_method_definition_struct {
	word type, original_id;
#ifdef NEW
	word original_module;
#endif
	word method_serial;
};

struct vm_svar {
	word flags, cref_or_me;
};

struct RString {
	word flags;
	union {
		struct {
			word len, ptr;
		} heap;
		char ary[16];
	} as;
};

struct RArray {
	word flags;
	union {
		struct {
			word ptr, len;
		} heap;
		word ary[2];
	} as;
};

struct RClass {
	word flags, klass, other;
#ifdef OLD
	word super;
#endif
};

struct rb_classext_struct {
	word super, classpath;
	union {
		struct {
			word attached_object;
		} singleton_class;
	} as;
	char count;
	_Bool cloned : 1, permanent_classpath : 1;
};

typedef struct {
	word last_id, ids;
} rb_symbols_t;

struct rb_thread_struct {
	unsigned int before : 11, status : 2;
	word vm, ec, root_fiber, blocking_region_buffer;
#ifndef NAMELESS
	word name;
#endif
	struct {
		void *argument, *func;
	} unblock;
#ifdef OLD
	struct link vmlt_node;
	word thread_id;
#else
	word ractor, nt;
	struct link lt_node;
#endif
};

struct rb_native_thread {
	int tid;
	word thread_id;
};

struct rb_ractor_struct {
	struct link vmlr_node;
	word name;
#ifdef NEW
	void *objspace;
#endif
	struct {
		int id;
	} pub;
	struct {
		struct link set;
	} threads;
};

struct rb_vm_struct {
	word self;
#ifdef OLD
	word main_thread;
	struct link living_threads;
#else
	struct {
		struct link set;
		word main_thread;
	} ractor;
#endif
};

struct rb_objspace {
	word limit;
	struct {
		unsigned int mode : 2, others : GC_BITS, during_gc : 1;
	} flags;
	struct {
		word minor_gc_count, other, count, major_gc_count;
	} profile;
};

#ifdef NEW
#ifndef RECORDLESS
struct zjit_jit_frame {
	word size, iseq, pc;
};
#endif

struct rb_callinfo {
	word flags, kwarg, mid;
	unsigned int flag, argc;
};

struct id_entry_dir {
	word entries, capa;
};

struct sym_id_entry {
	word sym, str;
};

struct RTypedData {
	word flags, klass, data;
};

struct rb_fiber_struct {
	struct {
		word jit_cont;
	} cont;
	word first_proc, prev, resuming_fiber;
	unsigned int status : 2;
};
#endif
