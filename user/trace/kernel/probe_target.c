#include "trace/kernel/probe_target.h"

#include "abi.h"

__asm__(".pushsection .text\n"
	".balign 4\n"
	".globl probe_target__run, probe_target__emulated_site, probe_target__stepped_site\n"
	".hidden probe_target__run, probe_target__emulated_site, probe_target__stepped_site\n"
	".type probe_target__run, %function\n"
	"probe_target__run:\n"
	"probe_target__emulated_site:\n" JUMP_INSTRUCTION " probe_target__stepped_site\n"
	"probe_target__stepped_site:\n" MOVE_INSTRUCTION "\n"
	"	ret\n"
	".size probe_target__run, . - probe_target__run\n"
	".popsection\n");
