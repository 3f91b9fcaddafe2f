#include "report/export/callgrind.h"

#include <inttypes.h>
#include <stdlib.h>

#include "profile/tally.h"
#include "report/exports.h"
#include "util/buffer.h"

#define NO_FILE "???"
#define ROOT_NAME "[all]"

/* The parts of a cost's key. Both functions are activations, and there is no callee for self. */
enum {
	COST_FUNCTION,
	COST_LINE,
	COST_CALLEE
};

/* A function's number, and which of its calls on a stack this is, from 1. It is never 0. */
#define ACTIVATION(function, level) ((uint64_t)(function) << 32 | (level))
#define FUNCTION_OF(activation) ((activation) >> 32)
#define LEVEL_OF(activation) ((uint32_t)(activation))

struct graph_function {
	uint32_t file, name;
	int32_t first_line;
	uint32_t active; /* how often it is on the current path */
};

/* What a key of the stacks stands for. */
struct position {
	bool known;
	uint32_t function;
	int32_t line;
};

struct call {
	uint64_t activation;
	int32_t line;
};

struct callgrind {
	const struct profile *profile;
	struct stacks *stacks;
	struct interner texts, function_keys, cost_keys;
	struct graph_function *functions;
	size_t function_count, function_capacity;
	struct position *positions, root;
	struct call *path;
	size_t depth, path_capacity;
	struct tally costs; /* in the order of cost_keys, until they are sorted */
	uint64_t total;
	struct interner files_written, names_written;
	FILE *out;
};

/* Readers drop the spaces that start a name, and an apostrophe starts a function's level. */
static uint32_t add_text(struct callgrind *graph, const char *text, const char *special)
{
	__cleanup(buffer__free) struct buffer escaped = { 0 };

	for (const char *at = text; *at; at++)
		if (strchr(special, *at) || (at == text && *at == ' '))
			buffer__printf(&escaped, "\\x%02X", (unsigned char)*at);
		else
			buffer__append(&escaped, at, 1);
	return interner__add_string(&graph->texts, buffer__string(&escaped));
}

/* Readers know a function by its file and name alone, so blocks that share both are one. */
static struct position new_position(struct callgrind *graph, struct stack_label label)
{
	__cleanup(export_frame__free) struct export_frame frame =
		export_frame__of(graph->profile, label);
	uint32_t file = add_text(graph, frame.path[0] ? frame.path : NO_FILE, "");
	uint32_t name = add_text(graph, frame.name, "'");
	uint32_t key[] = { file, name };
	uint32_t function = interner__add(&graph->function_keys, key, sizeof(key));

	if (function == graph->function_count)
		ARRAY_PUSH(graph->functions, graph->function_count, graph->function_capacity,
			   (struct graph_function){ file, name, frame.first_line, 0 });
	return (struct position){ true, function, frame.line };
}

static struct position position_of(struct callgrind *graph, uint32_t key)
{
	struct stack_label label = stacks__label(graph->stacks, key);

	if (!label.text)
		return graph->root;
	if (!graph->positions[key].known)
		graph->positions[key] = new_position(graph, label);
	return graph->positions[key];
}

static void add_cost(struct callgrind *graph, const struct call *at, uint64_t callee, uint64_t cost)
{
	struct tally_row row = { .key = { at->activation, (uint64_t)at->line, callee } };
	uint32_t number;

	if (!cost)
		return;
	number = interner__add(&graph->cost_keys, row.key, sizeof(row.key));
	if (number == graph->costs.count)
		tally__add(&graph->costs, row);
	graph->costs.rows[number].count += cost;
}

static void enter(void *context, const struct tree_node *node)
{
	struct callgrind *graph = context;
	struct position position = position_of(graph, node->key);
	uint32_t level = ++graph->functions[position.function].active;
	struct call call = { ACTIVATION(position.function, level), position.line };

	ARRAY_PUSH(graph->path, graph->depth, graph->path_capacity, call);
	add_cost(graph, &call, 0, node->self);
	graph->total += node->self;
}

static void leave(void *context, const struct tree_node *node)
{
	struct callgrind *graph = context;
	uint64_t callee = graph->path[--graph->depth].activation;

	graph->functions[FUNCTION_OF(callee)].active--;
	if (graph->depth)
		add_cost(graph, &graph->path[graph->depth - 1], callee, node->total);
}

/* KCachegrind ignores a file's folder, and would merge `<top (required)>` of every base.rb. */
static void tell_namesakes_apart(struct callgrind *graph)
{
	__cleanup(cleanup_free) uint32_t *groups = xcalloc(graph->function_count, sizeof(*groups));
	__cleanup(cleanup_free) uint32_t *sizes = xcalloc(graph->function_count, sizeof(*sizes));
	struct interner keys = { 0 };

	for (size_t i = 0; i < graph->function_count; i++) {
		const struct graph_function *function = &graph->functions[i];
		__cleanup(cleanup_free) char *key =
			xasprintf("%s%s", interner__at(&graph->texts, function->name),
				  basename(interner__at(&graph->texts, function->file)));

		groups[i] = interner__add_string(&keys, key);
		sizes[groups[i]]++;
	}
	interner__free(&keys);
	for (size_t i = 0; i < graph->function_count; i++) {
		struct graph_function *function = &graph->functions[i];
		__cleanup(cleanup_free) char *name = NULL;

		if (sizes[groups[i]] == 1)
			continue;
		name = xasprintf("%s - %s", interner__at(&graph->texts, function->name),
				 interner__at(&graph->texts, function->file));
		function->name = add_text(graph, name, "'");
	}
}

/* Writes "tag=(id)", and returns whether the id is new, so that its text must follow. */
static bool put_id(FILE *out, const char *tag, struct interner *written, uint64_t key)
{
	size_t known = written->count;
	uint32_t number = interner__add(written, &key, sizeof(key));

	fprintf(out, "%s=(%" PRIu32 ")", tag, number + 1);
	return number == known;
}

static void put_file(struct callgrind *graph, const char *tag, uint32_t file)
{
	if (put_id(graph->out, tag, &graph->files_written, file))
		fprintf(graph->out, " %s", interner__at(&graph->texts, file));
	fputc('\n', graph->out);
}

static void put_name(struct callgrind *graph, const char *tag, uint64_t activation)
{
	uint32_t name = graph->functions[FUNCTION_OF(activation)].name;

	if (put_id(graph->out, tag, &graph->names_written, activation)) {
		fprintf(graph->out, " %s", interner__at(&graph->texts, name));
		if (LEVEL_OF(activation) > 1)
			fprintf(graph->out, "'%" PRIu32, LEVEL_OF(activation));
	}
	fputc('\n', graph->out);
}

static void put_costs(struct callgrind *graph)
{
	for (size_t i = 0; i < graph->costs.count; i++) {
		const struct tally_row *row = &graph->costs.rows[i];
		const uint64_t *key = row->key;
		const struct graph_function *caller =
			&graph->functions[FUNCTION_OF(key[COST_FUNCTION])];
		const struct graph_function *callee =
			&graph->functions[FUNCTION_OF(key[COST_CALLEE])];

		if (!i || row[-1].key[COST_FUNCTION] != key[COST_FUNCTION]) {
			fputc('\n', graph->out);
			put_file(graph, "fl", caller->file);
			put_name(graph, "fn", key[COST_FUNCTION]);
		}
		if (key[COST_CALLEE]) {
			if (callee->file != caller->file)
				put_file(graph, "cfl", callee->file);
			put_name(graph, "cfn", key[COST_CALLEE]);
			fprintf(graph->out, "calls=%" PRIu64 " %" PRId32 "\n", row->count,
				callee->first_line);
		}
		fprintf(graph->out, "%" PRIu64 " %" PRIu64 "\n", key[COST_LINE], row->count);
	}
}

static void put_header(const struct callgrind *graph, enum measure_id source)
{
	__cleanup(export_notes__free) struct export_notes notes =
		export_notes__of(graph->profile, source);

	fprintf(graph->out,
		"# callgrind format\nversion: 1\ncreator: rbloupe " RBLOUPE_VERSION "\ncmd: %s\n",
		notes.title);
	for (size_t i = 0; i < notes.remarks.count; i++)
		fprintf(graph->out, "desc: Note: %s\n", notes.remarks.lines[i]);
	fprintf(graph->out,
		"desc: Note: Calls were not counted: the count of a call repeats its cost.\n"
		"positions: line\nevents: %s\nsummary: %" PRIu64 "\n",
		measures[source].callgrind_event, graph->total);
}

void callgrind__write(const struct profile *profile, const struct report_options *options,
		      FILE *out)
{
	struct callgrind graph = { .profile = profile, .out = out };

	graph.stacks = stacks__new(profile, options, false);
	graph.positions = xcalloc(graph.stacks->key_count, sizeof(*graph.positions));
	graph.root = new_position(&graph, (struct stack_label){ .text = ROOT_NAME });
	stacks__walk(graph.stacks, &(struct tree_visitor){ enter, leave, &graph });
	interner__free(&graph.cost_keys);
	tally__merge(&graph.costs);
	tell_namesakes_apart(&graph);
	put_header(&graph, options->source);
	put_costs(&graph);

	stacks__free(graph.stacks);
	interner__free(&graph.texts);
	interner__free(&graph.function_keys);
	interner__free(&graph.files_written);
	interner__free(&graph.names_written);
	tally__free(&graph.costs);
	free(graph.functions);
	free(graph.positions);
	free(graph.path);
}
