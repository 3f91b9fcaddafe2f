/* The kernel maps the same vDSO into every process, so rbloupe's own serves for all. */
#pragma once

/* A new descriptor of a copy of it, or a negative number. */
int vdso__copy(void);
