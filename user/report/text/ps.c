#include "report/text/ps.h"

#include <inttypes.h>

#include "profile/names.h"
#include "report/table.h"
#include "report/values.h"

static int by_pid(const void *left, const void *right)
{
	const struct process *const *a = left, *const *b = right;

	return (*a)->pid != (*b)->pid ? COMPARE((*a)->pid, (*b)->pid) : COMPARE(*a, *b);
}

static struct process_list processes_by_pid(const struct profile *profile)
{
	struct process_list all = profile__processes(profile);

	SORT(all.items, all.count, by_pid);
	return all;
}

void ps__write(const struct profile *profile, FILE *out)
{
	__cleanup(process_list__free) struct process_list all = processes_by_pid(profile);
	struct table table = { .width = SIZE_MAX };

	table__column(&table, "PID", COLUMN_NUMBER);
	table__columns(&table, WORDS("RUBY", "JIT", "CONTAINER", "TITLE"), COLUMN_TEXT);
	FOR_EACH_PROCESS(process, &all) {
		__cleanup(cleanup_free) char *container = names__container(process);

		table__take_cell(&table, xasprintf("%" PRIu64, process->pid));
		table__cell(&table, process->ruby[0] ? process->ruby : "n/a");
		table__cell(&table, names__jit(process));
		table__cell(&table, container[0] ? container : "-");
		table__cell(&table, process->title ? process->title : "");
	}
	table__finish(&table, out);
}

void ps__write_json(const struct profile *profile, FILE *out)
{
	__cleanup(process_list__free) struct process_list all = processes_by_pid(profile);
	json_t *array = json_array();

	FOR_EACH_PROCESS(process, &all)
		json_array_append_new(array, values__process(profile, process));
	values__print(array, out);
}
