/* Findings on lines that keep the VM or its GC busy. */
#pragma once

#include "analysis/findings/finding.h"

void line_findings__of_dispatch(struct finding_search *search);
/* Lines that define methods or classes, or make garbage, and the GC's time beyond theirs. */
void line_findings__of_upkeep(struct finding_search *search);
