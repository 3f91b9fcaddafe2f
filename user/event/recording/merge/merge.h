/* Plays several recordings, of one host or of many, as one. */
#pragma once

#include "event/listener.h"
#include "event/recording/merge/inputs.h"
#include "util/error.h"

/*
 * The inputs may come in any order. If they cannot be merged it fails before the first event. The
 * end event is withheld unless every input is whole.
 */
int merge__play(const struct merge_input *inputs, size_t count, const struct listeners *out,
		struct error *error);
