/*
 * Middleware runs before and after a request's action, with no frame that names that. But the
 * request's env stays in place until the next GC, so its address stands for the request: a later
 * sample may find it inside an action, and Rails leaves the controller and the route in it.
 */
#pragma once

#include "core/walking.h"

/* These are about walk->rack_env, and use walk->frames. The first finds where Rails keeps those
 * two. */
int learn_env(struct walk *walk, __u64 controller, __u64 action);
/* Gives a key in middleware its action's endpoint, or else a number under which that may follow. */
int follow_request(struct walk *walk, struct count_key *key);
/* Sends the endpoints that can now be told of the process's numbered requests. */
int settle_requests(struct walk *walk);
