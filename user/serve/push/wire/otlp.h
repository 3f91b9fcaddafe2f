/* OpenTelemetry's protocol for profiles, as protocol buffers over HTTP. */
#pragma once

#include "serve/push/wire/protocol.h"

extern const struct protocol otlp_protocol;
