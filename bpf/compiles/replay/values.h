/* The jobs that read values, and their classes, shapes, methods and blocks. */
#pragma once

#include "compiles/replay/items.h"

__u64 class_of(struct walk *walk, struct step_reader *reader, __u64 value);

/* Each of these does reader->job. */
int do_value(struct walk *walk, struct step_reader *reader);
int do_class(struct walk *walk, struct step_reader *reader);
int do_shape(struct walk *walk, struct step_reader *reader);
int do_method(struct walk *walk, struct step_reader *reader);
int do_block(struct walk *walk, struct step_reader *reader);
