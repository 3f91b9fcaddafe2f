/* Reads a recording in JSON Lines, as rbloupe writes it or as an editor saves it. */
#pragma once

#include "event/recording/scanner.h"

/* Returns -ENOEXEC, and sets no error, if the input does not begin like JSON Lines. */
int json_reader__read(struct scanner *scanner, struct error *error);
