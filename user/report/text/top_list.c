#include "report/text/top_list.h"

#include <stdlib.h>

#include "analysis/place_share.h"

const char *const top_sort_names[TOP_SORT_COUNT + 1] = { "cpu", "jit", "gc", "exits", "pid" };

/* Negative if it is not known. */
static double sort_value(const struct recent_row *row, enum top_sort sort)
{
	switch (sort) {
	case TOP_BY_CPU:
		return row->cpu;
	case TOP_BY_JIT:
		return place_share__of(row->process, PLACE_JIT);
	case TOP_BY_GC:
		return place_share__of(row->process, PLACE_GC);
	case TOP_BY_EXITS:
		/* A lower bound may stand for any number, so those are last, unranked. */
		if (!side_exits__has_total(&row->exits))
			return row->exits.counted ? 0 : -1;
		return (double)row->exits.by_kind[EXIT_KIND_SIDE] / row->seconds;
	default:
		return (double)row->process->pid;
	}
}

/* What is not known comes last, either way round. */
static int in_order(const void *left, const void *right, void *context)
{
	const struct top_state *state = context;
	const struct recent_row *a = left, *b = right;
	double x = sort_value(a, state->sort), y = sort_value(b, state->sort);
	bool rising = (state->sort == TOP_BY_PID) != state->reversed;

	if ((x < 0) != (y < 0))
		return x < 0 ? 1 : -1;
	return (rising ? COMPARE(x, y) : COMPARE(y, x)) ?: COMPARE(a->id, b->id);
}

struct top_list top_list__of(const struct top_state *state, const struct recent *recent)
{
	struct top_state order = *state;
	struct top_list list = { 0 };

	list.rows = recent_rows__of(recent, &list.count);
	qsort_r(list.rows, list.count, sizeof(*list.rows), in_order, &order);
	for (size_t i = 0; i < list.count; i++)
		if (list.rows[i].id == state->selected) {
			list.selected = i;
			list.has_selected = true;
		}
	return list;
}

void top_list__free(struct top_list *list)
{
	free(list->rows);
}

/* Where a key moves a position. The result may be past the end. */
static size_t moved(size_t position, size_t page, int key)
{
	size_t step = (key == TOP_KEY_PAGE_UP || key == TOP_KEY_PAGE_DOWN) && page ? page : 1;

	switch (key) {
	case 'k':
	case TOP_KEY_UP:
	case TOP_KEY_PAGE_UP:
		return position > step ? position - step : 0;
	case TOP_KEY_DOWN:
	case TOP_KEY_PAGE_DOWN:
	case 'j':
		return position + step;
	case TOP_KEY_HOME:
		return 0;
	case TOP_KEY_END:
		return UINT32_MAX;
	default:
		return position;
	}
}

static void press_in_process(struct top_state *state, int key)
{
	state->first_method = moved(state->first_method, state->page, key);
	if (key == TOP_KEY_BACK || key == TOP_KEY_LEFT || key == TOP_KEY_ENTER)
		state->opened = false;
	if (key == 's') {
		state->by_total = !state->by_total;
		state->first_method = 0;
	}
}

static void press_in_list(struct top_state *state, const struct recent *recent, int key)
{
	__cleanup(top_list__free) struct top_list list = top_list__of(state, recent);
	size_t to = moved(list.selected, state->page, key);

	if (list.count && (to != list.selected || key == TOP_KEY_ENTER))
		state->selected = list.rows[to < list.count ? to : list.count - 1].id;
	if (key == TOP_KEY_ENTER) {
		state->opened = list.count > 0;
		state->first_method = 0;
	} else if (key == 's' || key == '>' || key == TOP_KEY_RIGHT) {
		state->sort = (state->sort + 1) % TOP_SORT_COUNT;
	} else if (key == '<' || key == TOP_KEY_LEFT) {
		state->sort = (state->sort + TOP_SORT_COUNT - 1) % TOP_SORT_COUNT;
	} else if (key == 'r') {
		state->reversed = !state->reversed;
	}
}

bool top_list__press(struct top_state *state, const struct recent *recent, int key)
{
	if (state->opened)
		press_in_process(state, key);
	else
		press_in_list(state, recent, key);
	return key != 'q';
}
