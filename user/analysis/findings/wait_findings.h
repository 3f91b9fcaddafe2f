/* Findings on waits: lines that block, the GVL, and a lack of CPU. */
#pragma once

#include "analysis/findings/finding.h"

/* For a recording that has the kinds of its waits. */
void wait_findings__add(struct finding_search *search);
