/* Reads the blocks of a binary recording, and finds its way past those that are damaged. */
#pragma once

#include "event/recording/scanner.h"

int binary_reader__read(struct scanner *scanner, struct error *error);
