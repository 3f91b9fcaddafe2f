/* Two instructions on which rbloupe times its own probes: see machine__probe_target. */
#include "ruby/machine.h"

__asm__(".pushsection .text\n"
	".globl machine__probe_target, machine__emulated_site, machine__stepped_site\n"
	".hidden machine__probe_target, machine__emulated_site, machine__stepped_site\n"
	".type machine__probe_target, @function\n"
	"machine__probe_target:\n"
	"machine__emulated_site:\n"
	"	jmp machine__stepped_site\n"
	"machine__stepped_site:\n"
	"	mov %rdi, %rax\n"
	"	ret\n"
	".size machine__probe_target, . - machine__probe_target\n"
	".popsection\n");
