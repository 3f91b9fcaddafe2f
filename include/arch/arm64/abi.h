/* What Linux and its C libraries do in their own way on arm64. */
#pragma once

#define MULTIARCH "aarch64-linux-gnu" /* Debian's folder for libraries */

/* Under a probe, the kernel emulates the first, and single-steps the second. */
#define JUMP_INSTRUCTION "b"
#define MOVE_INSTRUCTION "mov x1, x0"

/* Where the dynamic thread vector is: at the thread pointer, or for musl just below. */
#define TCB_DTV(is_musl) ((is_musl) ? -8 : 0)
/* Thread-locals are just above the thread pointer, and no program is loaded as low as this. */
#define IS_TLS_OFFSET(word) ((word) < 0x400000)
/* A thread's `struct pthread` ends at its thread pointer. */
#define IS_PTHREAD_OF(pthread, thread_pointer) ((thread_pointer) - (pthread) < 4096)

/*
 * An unwind rule's `saved` is LINK_UNSAVED, or says where the return address is: so many words
 * below the CFA, or one fewer above the rule's base register.
 */
#define LINK_UNSAVED 0
#define LINK_WORDS_MASK 0x3f
#define LINK_BELOW_CFA 0x40
#define LINK_AFTER_FP 0x80 /* the word before it has the caller's frame pointer */
