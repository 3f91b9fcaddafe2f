#include "frames/endpoints.h"

#include "frames/requests.h"

#define platform_learn_env learn_env
#include "walker/endpoints.h"

__noinline int add_endpoint(struct walk *walk, struct count_key *key)
{
	if (walk && key && find_endpoint(walk, key))
		follow_request(walk, key);
	return 0;
}

__noinline int add_request_place(struct walk *walk)
{
	return walk && find_request_place(walk);
}
