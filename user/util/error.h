/* An error that carries what failed and what to do next, up to the one place that prints it. */
#pragma once

#include "util/common.h"

struct error {
	char what[512];
	char cure[512]; /* empty when there is no advice */
	int code;
};

/* Sets what failed, clears the cure, and returns `code`, a negative errno. */
int error__set(struct error *error, int code, const char *format, ...) __printf(3, 4);

/* As error__set, with ": " and the text of the negative errno `code` appended. */
int error__system(struct error *error, int code, const char *format, ...) __printf(3, 4);

/* Adds what to do next, as whole sentences. Returns the code that the error was set with. */
int error__cure(struct error *error, const char *format, ...) __printf(2, 3);

/* Puts "SOURCE: " before what failed, and keeps the cure. Returns the code as well. */
int error__blame(struct error *error, const char *source);
