/*
 * Names the request or job that a stack is part of, from the landmarks that its walk has met.
 * requests.h does so for the time that a request spends outside its action.
 */
#pragma once

#include "core/walking.h"

/* Sets the key's endpoint and request, and what find_endpoint does. It uses walk->frames. */
int add_endpoint(struct walk *walk, struct count_key *key);
/* After that: sets walk->request_place, and returns whether there is one. */
int add_request_place(struct walk *walk);
