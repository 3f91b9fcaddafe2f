/*
 * LD_PRELOAD=faulty_callbacks.so rbloupe ...
 *
 * Gives the trial of callbacks the result that it has on Linux 5.15.53.
 */
#include <bpf/bpf.h>

int bpf_prog_test_run_opts(int prog_fd, struct bpf_test_run_opts *opts)
{
	(void)prog_fd;
	opts->retval = 1;
	return 0;
}
