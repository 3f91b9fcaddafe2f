/* The profile's handlers of the events that say when things happened: moments and requests. */
#pragma once

#include "profile/model.h"

void moments__on_moment(void *context, const struct event_moment *event);
void moments__on_request(void *context, const struct event_request *event);
void moments__on_step(void *context, const struct event_request_step *event);

void moments__free(struct profile *profile);
