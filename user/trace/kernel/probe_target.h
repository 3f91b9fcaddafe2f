/* A function of rbloupe's own, on which it measures what a probe costs. */
#pragma once

void probe_target__run(void);

/* Its two instructions: the kernel emulates the first under a probe, and single-steps the other. */
extern const char probe_target__emulated_site[], probe_target__stepped_site[];
