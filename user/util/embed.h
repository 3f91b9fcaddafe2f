/* Puts a file into the program at build time. */
#pragma once

/*
 * Declares `const char name[]` with the file's bytes and a NUL. The path is from the top of the
 * source tree. The compiler does not report it as a dependency, so the Makefile has to.
 */
#define EMBED(name, path)                            \
	__asm__(".pushsection .rodata\n" #name ":\n" \
		".incbin \"" path "\"\n"             \
		".byte 0\n"                          \
		".popsection");                      \
	extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(*-parentheses) */
