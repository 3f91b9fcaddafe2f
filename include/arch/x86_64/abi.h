/* What Linux and its C libraries do in their own way on x86-64. */
#pragma once

#define TCB_DTV 8		     /* where glibc and musl keep the dynamic thread vector */
#define MULTIARCH "x86_64-linux-gnu" /* Debian's folder for libraries */

/* A thread's pthread_t is its thread pointer. */
#define PTHREAD_OF(thread_pointer) (thread_pointer)
