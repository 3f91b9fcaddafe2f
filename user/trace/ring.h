/* Takes the ring buffer's records to the modules that they are for, and to the features. */
#pragma once

#include "trace/processes/discovery.h"

struct ring;

/* The ring must be closed even if this fails. The other arguments must outlive it. */
int ring__open(struct ring **opened, const struct trace *trace, struct admission *admission,
	       struct discovery *discovery, struct error *error);
/* Accepts NULL. */
void ring__close(struct ring *ring);

/* It is readable from a record that was sent with a wake-up until the second is called. */
int ring__fd(const struct ring *ring);
void ring__clear_wakeup(struct ring *ring);

void ring__consume(struct ring *ring);
