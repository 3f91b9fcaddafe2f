/* The jobs that read an iseq: its parameters, instructions and operands. */
#pragma once

#include "compiles/replay/items.h"

/* Each of these does reader->job. */
int do_code(struct walk *walk, struct step_reader *reader);
int do_instruction(struct walk *walk, struct step_reader *reader);
int do_operand(struct walk *walk, struct step_reader *reader);
int do_known_calls(struct walk *walk, struct step_reader *reader);
int do_list(struct walk *walk, struct step_reader *reader);
