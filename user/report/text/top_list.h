/* The processes of `top` in the order that the user chose. */
#pragma once

#include "report/text/top.h"

struct top_list {
	struct recent_row *rows;
	size_t count;
	size_t selected; /* the first row, if the selected process is gone */
	bool has_selected;
};

struct top_list top_list__of(const struct top_state *state, const struct recent *recent);
/* It suits __cleanup(). */
void top_list__free(struct top_list *list);

/* Of its samples, from 0 to 1; negative if they are too few to say. */
double top_list__share(const struct process *process, enum place place);
