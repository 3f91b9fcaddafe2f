/* The emulator's vector instructions: those with which compilers copy, clear and add integers. */
#pragma once

#include "ruby/arch/arm64/operation.h"
#include "ruby/arch/cpu.h"

/* Any other fails. */
void vectors__execute(struct cpu *cpu, uint32_t word);
