/* rbloupe's place in the scheduler's queue. */
#pragma once

/* Probes stay in until rbloupe runs, so it must not queue behind the processes that it slows. */
void scheduling__ask_to_run_promptly(void);
