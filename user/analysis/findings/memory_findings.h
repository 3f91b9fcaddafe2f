/* Major GCs that repeat, and memory that keeps growing. */
#pragma once

#include "analysis/findings/finding.h"

void memory_findings__add(struct finding_search *search);
