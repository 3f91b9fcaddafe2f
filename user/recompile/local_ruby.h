/* A Ruby of this machine that the user has chosen, and what it needs to run. */
#pragma once

#include "util/error.h"

struct local_ruby {
	char *given;	  /* as the user named it */
	char *executable; /* behind any shim or link */
	char *version;
	bool has_yjit, has_zjit;
	char *gem_path;
	char **paths; /* the files and folders that it reads */
	size_t path_count, path_capacity;
};

/* Runs it once, on nothing from a recording, to ask. A name without a slash is found on PATH. */
int local_ruby__find(struct local_ruby *ruby, const char *name, struct error *error);
void local_ruby__free(struct local_ruby *ruby);
