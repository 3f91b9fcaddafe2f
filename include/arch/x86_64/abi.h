/* What Linux and its C libraries do in their own way on x86-64. */
#pragma once

#define MULTIARCH "x86_64-linux-gnu" /* Debian's folder for libraries */

/* Under a probe, the kernel emulates the first, and single-steps the second. */
#define JUMP_INSTRUCTION "jmp"
#define MOVE_INSTRUCTION "mov %rdi, %rax"

/* Where glibc and musl keep the dynamic thread vector, from the thread pointer. */
#define TCB_DTV(is_musl) 8
/* Thread-locals are below the thread pointer. */
#define IS_TLS_OFFSET(word) ((__s64)(word) < 0)
#define IS_PTHREAD_OF(pthread, thread_pointer) ((pthread) == (thread_pointer))

/* An unwind rule's `saved` is one of these, or how many words below the CFA the caller's rbp is. */
#define FP_UNCHANGED 0
#define FP_AT_FP 254
#define FP_LOST 255
