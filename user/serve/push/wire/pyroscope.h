/* Pyroscope's push API: a pprof file with the labels of its series, in a Connect request. */
#pragma once

#include "serve/push/wire/protocol.h"

extern const struct protocol pyroscope_protocol;
