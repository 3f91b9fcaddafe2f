/*
 * Fills the kernel side's map of rows with the tables of native files. It reads one file at a time,
 * in slices, so that the tracer's loop goes on.
 */
#pragma once

#include "trace/features/native/native_files.h"
#include "unwinding.h"

struct unwind_tables {
	struct native_files *files;
	struct unwind_row *rows; /* the map's memory, which is the caller's */
	size_t capacity;

	struct native_file *file; /* that is being read, and held meanwhile */
	struct unwind_reader *reader;
	uint64_t spent_ns; /* on it */
	bool was_full;
};

void unwind_tables__close(struct unwind_tables *tables);

bool unwind_tables__have_work(const struct unwind_tables *tables);
/* Works until about that time. Returns whether any file has gained its table. */
bool unwind_tables__work(struct unwind_tables *tables, uint64_t until_ns);
