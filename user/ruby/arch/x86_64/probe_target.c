#include "ruby/arch/probe_target.h"

__asm__(".pushsection .text\n"
	".globl probe_target__run, probe_target__emulated_site, probe_target__stepped_site\n"
	".hidden probe_target__run, probe_target__emulated_site, probe_target__stepped_site\n"
	".type probe_target__run, @function\n"
	"probe_target__run:\n"
	"probe_target__emulated_site:\n"
	"	jmp probe_target__stepped_site\n"
	"probe_target__stepped_site:\n"
	"	mov %rdi, %rax\n"
	"	ret\n"
	".size probe_target__run, . - probe_target__run\n"
	".popsection\n");
