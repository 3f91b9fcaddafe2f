/* Adds the events of --compiles to a profile, which is the handlers' context. */
#pragma once

#include "event/event.h"

void compilations__on_recording(void *context, const struct event_compile_recording *event);
void compilations__on_instruction(void *context, const struct event_instruction *event);
void compilations__on_compile(void *context, const struct event_compile *event);
void compilations__on_counter(void *context, const struct event_compile_counter *event);
void compilations__on_invalidated(void *context, const struct event_compile_invalidated *event);
void compilations__on_futile(void *context, const struct event_futile_stubs *event);
