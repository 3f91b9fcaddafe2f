/* Decides whether a binary's layout is to be trusted, from one of its processes. */
#pragma once

#include "ruby/layout/layout_check.h"
#include "trace/processes/process.h"

/*
 * A right layout sets binary->verified, corrects the binary's thread fields, and fills
 * binary->caveat if some were not found. A wrong one fills binary->refusal. Anything but a plain
 * pass is looked at again and again, which takes a fraction of a second.
 */
enum layout_verdict verification__run(struct ruby_process *process);

/*
 * Any process can map a real Ruby and fill its variables with garbage. So a binary that was refused
 * for its layout is trusted after all, and not installed yet, if this process passes in one look.
 */
void verification__appeal(struct known_binary *binary, pid_t pid, uint64_t bias);
