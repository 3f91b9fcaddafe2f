/* The part of loading the BPF programs that is for --compiles and --event-names. */
#pragma once

#include "trace/kernel/programs.h"

/* Before they are loaded, and after. */
void compile_programs__configure(struct rbloupe_bpf *skeleton,
				 const struct programs_options *options);
int compile_programs__start(struct programs *programs, const struct programs_options *options,
			    struct error *error);
