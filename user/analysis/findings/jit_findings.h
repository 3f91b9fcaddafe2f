/* Findings on code that the JIT does not run, or keeps compiling. */
#pragma once

#include "analysis/findings/finding.h"

void jit_findings__of_exits(struct finding_search *search);
void jit_findings__of_methods(struct finding_search *search);
void jit_findings__of_processes(struct finding_search *search);
void jit_findings__of_compiling(struct finding_search *search);
/* Interpreted time that none of those explains. */
void jit_findings__of_the_rest(struct finding_search *search);

/* Whether the GC's marking of JIT code is mostly of discarded blocks, and enough for a finding. */
bool jit_findings__marks_discarded_code(const struct finding_search *search);
