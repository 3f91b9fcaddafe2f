/*
 * A static glibc still loads the host's shared objects for users, host names and character sets,
 * and crashes if they belong to another release. The files here take the place of those functions
 * in `make static`, through the linker's --wrap. No other build links them.
 */
#pragma once

/* Declares `replacement` as what the static binary calls for `function`. */
#define REPLACES(function, replacement) \
	__typeof__(function)(replacement) __asm__("__wrap_" #function)

/* Declares `original` as glibc's own `function`. */
#define ORIGINAL(function, original) __typeof__(function)(original) __asm__("__real_" #function)
