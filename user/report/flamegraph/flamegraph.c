#include "report/flamegraph/flamegraph.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/caveats.h"
#include "analysis/place_share.h"
#include "profile/names.h"
#include "report/flamegraph/captions.h"
#include "report/stacks.h"
#include "report/web/web_page.h"
#include "util/escape.h"

EMBED(flamegraph_style, BUNDLED("report/flamegraph/style.css"));
EMBED(flamegraph_script, BUNDLED("report/flamegraph/main.js"));

/* In pixels. The script reads those that it needs from the SVG. */
#define IMAGE_WIDTH 1200
#define MARGIN 10
#define GRAPH_WIDTH (IMAGE_WIDTH - 2 * MARGIN)
#define ROW_HEIGHT 17
#define TEXT_INSET 3
#define CHARACTER_WIDTH 6.7 /* of an 11-pixel monospace font */
#define LINE_HEIGHT 18

#define DEFAULT_MIN_WIDTH 0.01 /* percent */
#define GAP_SHARE 0.15	       /* of a box, up to a pixel, sets it apart from the next */
#define FEWEST_COLUMNS 3
#define ALL_KEY UINT32_MAX

const struct flamegraph_colour flamegraph_colours[SHARE_COUNT] = {
	[PLACE_JIT] = { "jit", "JIT code" },
	[PLACE_INTERPRETER] = { "interpreter", "interpreter" },
	[PLACE_NATIVE] = { "native", "native" },
	[PLACE_GC] = { "gc", "GC" },
	[PLACE_JIT_COMPILE] = { "compile", "JIT compile" },
	[PLACE_KERNEL] = { "kernel", "kernel" },
	[SHARE_WAITING] = { "waiting", "waiting" },
	[SHARE_EXITS] = { "exits", "side exits" },
};

struct box {
	struct tree_node node; /* its depth is the row */
	uint64_t start;
};

struct flamegraph {
	const struct profile *profile;
	const struct flamegraph_paint *paint; /* or NULL */
	struct measurement measured;
	struct stacks *stacks;
	struct tree_node all;
	double least; /* the smallest total that is drawn */
	bool grouped, left_out;
	uint32_t rows;
	struct box *boxes;
	size_t box_count, box_capacity;
	uint64_t next_start[MAX_PROFILE_DEPTH + 3]; /* by depth */
	uint32_t *caption_numbers;		    /* by key; 0 until it has captions */
	struct captions *captions;
	size_t caption_count, caption_capacity;
	FILE *out;
};

static void enter(void *context, const struct tree_node *node)
{
	struct flamegraph *graph = context;

	if (!node->depth)
		graph->grouped = stacks__label(graph->stacks, node->key).text != NULL;
	graph->next_start[node->depth + 1] = graph->next_start[node->depth];
}

static void leave(void *context, const struct tree_node *node)
{
	struct flamegraph *graph = context;
	struct box box = { *node, graph->next_start[node->depth] };

	graph->next_start[node->depth] += node->total;
	if (!node->depth) {
		graph->all.total += node->total;
		for (size_t i = 0; i < SHARE_COUNT; i++)
			graph->all.shares[i] += node->shares[i];
	}
	box.node.depth += graph->grouped;
	if (!box.node.depth || !node->total)
		return;
	if ((double)node->total < graph->least) {
		graph->left_out = true;
		return;
	}
	if (box.node.depth >= graph->rows)
		graph->rows = box.node.depth + 1;
	ARRAY_PUSH(graph->boxes, graph->box_count, graph->box_capacity, box);
}

static uint32_t caption_number(struct flamegraph *graph, uint32_t key)
{
	if (key == ALL_KEY)
		return 0;
	if (!graph->caption_numbers[key]) {
		graph->caption_numbers[key] = (uint32_t)graph->caption_count;
		ARRAY_PUSH(graph->captions, graph->caption_count, graph->caption_capacity,
			   captions__of(graph->profile, stacks__label(graph->stacks, key)));
	}
	return graph->caption_numbers[key];
}

static void put_part(FILE *out, const char *text, size_t length)
{
	__cleanup(buffer__free) struct buffer xml = { 0 };

	escape__xml(&xml, text, length);
	fputs(buffer__string(&xml), out);
}

static void put_text(FILE *out, const char *text)
{
	put_part(out, text, strlen(text));
}

/* The longest caption that fits, else the start of the shortest. */
static void put_caption(FILE *out, const struct captions *captions, double width)
{
	double room = (width - 2 * TEXT_INSET) / CHARACTER_WIDTH;
	const char *text = "";

	if (room < FEWEST_COLUMNS)
		return;
	for (size_t i = 0; i < CAPTION_COUNT && captions->texts[i]; i++) {
		text = captions->texts[i];
		if (text__columns(text) <= (size_t)room) {
			put_text(out, text);
			return;
		}
	}
	put_part(out, text, text__fitting(text, (size_t)room - 1));
	fputs("&#8230;", out);
}

static void put_amounts(const struct flamegraph *graph, const struct tree_node *node)
{
	const char *separator = "\n";
	FILE *out = graph->out;

	fprintf(out, "\n%s, ", measure__words(graph->measured.measure, node->total).text);
	put_text(out, words__percent(node->total, graph->all.total, 2).text);
	if (node->self)
		fprintf(out, ", %s of them here", words__number(node->self).text);
	for (size_t i = 0; i < SHARE_EXITS; i++) {
		if (!node->shares[i])
			continue;
		fprintf(out, "%s%s ", separator, flamegraph_colours[i].name);
		put_text(out, words__percent(node->shares[i], node->total, 1).text);
		separator = ", ";
	}
}

/* Returns the box's class. */
static const char *class_of(const struct flamegraph *graph, const struct tree_node *node,
			    struct buffer *tooltip)
{
	size_t largest = 0;

	if (graph->paint)
		return graph->paint->box(graph->paint->context, node->depth,
					 node->depth ? stacks__label(graph->stacks, node->key).frame
						     : NULL,
					 tooltip);
	for (size_t i = 1; i < SHARE_COUNT; i++)
		if (node->shares[i] > node->shares[largest])
			largest = i;
	return flamegraph_colours[largest].class;
}

static void put_box(struct flamegraph *graph, const struct box *box)
{
	const struct tree_node *node = &box->node;
	double scale = GRAPH_WIDTH / (double)graph->all.total;
	double x = MARGIN + (double)box->start * scale, width = (double)node->total * scale;
	uint32_t number = caption_number(graph, node->key), y = node->depth * ROW_HEIGHT;
	__cleanup(buffer__free) struct buffer tooltip = { 0 };

	fprintf(graph->out,
		"<g class=\"%s\" data-box=\"%" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRIu32 "\">",
		class_of(graph, node, &tooltip), node->depth, box->start, node->total, number);
	fputs("<title>", graph->out);
	put_text(graph->out, graph->captions[number].full);
	for (char *rest = tooltip.bytes, *line; (line = strsep(&rest, "\n"));) {
		fputc('\n', graph->out);
		put_text(graph->out, line);
	}
	if (!graph->paint)
		put_amounts(graph, node);
	fputs("</title>", graph->out);
	fprintf(graph->out,
		"<rect x=\"%.2f\" y=\"%" PRIu32
		"\" width=\"%.2f\" height=\"%d\"/><text x=\"%.1f\" y=\"%" PRIu32 "\">",
		x, y, width - fmin(width * GAP_SHARE, 1), ROW_HEIGHT - 1, x + TEXT_INSET, y + 12);
	put_caption(graph->out, &graph->captions[number], width);
	fputs("</text></g>\n", graph->out);
}

/* For the script: a line for each caption number, with tabs between the captions. */
static void put_captions(const struct flamegraph *graph)
{
	fputs("<metadata id=\"captions\">", graph->out);
	for (size_t number = 0; number < graph->caption_count; number++) {
		char *const *texts = graph->captions[number].texts;

		for (size_t i = 0; i < CAPTION_COUNT && texts[i]; i++) {
			fputs(i ? "\t" : "", graph->out);
			put_text(graph->out, texts[i]);
		}
		fputc('\n', graph->out);
	}
	fputs("</metadata>\n", graph->out);
}

static void put_line(FILE *out, const char *class, int y, const char *text)
{
	fprintf(out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", class, MARGIN, y);
	put_text(out, text);
	fputs("</text>\n", out);
}

/* Returns where the next begins. */
static double put_swatch(FILE *out, struct flamegraph_colour colour, const char *share, double x,
			 int y)
{
	fprintf(out,
		"<g class=\"%s\"><rect x=\"%.0f\" y=\"%d\" width=\"12\" "
		"height=\"12\"/><text x=\"%.0f\" y=\"%d\">%s ",
		colour.class, x, y - 10, x + 16, y, colour.name);
	put_text(out, share);
	fputs("</text></g>\n", out);
	return x + 40 + CHARACTER_WIDTH * (double)(strlen(colour.name) + strlen(share));
}

static void put_legend(const struct flamegraph *graph, int y)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(graph->profile);
	double x = MARGIN;

	for (size_t i = 0; graph->all.total && i < graph->measured.measure->time_shares; i++) {
		struct words share = words__percent(graph->all.shares[i], graph->all.total, 1);

		if (i < PLACE_COUNT && place_share__why_unknown_in(&all, i))
			share = (struct words){ "n/a" };
		x = put_swatch(graph->out, flamegraph_colours[i], share.text, x, y);
	}
}

/* Returns where the graph begins. */
static int put_header(const struct flamegraph *graph, const struct sentences *caveats)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(graph->profile);
	__cleanup(cleanup_free) char *recording = names__recording(graph->profile);
	__cleanup(cleanup_free) char *subtitle = xasprintf(
		"%s of %s", measure__words(graph->measured.measure, graph->all.total).text,
		recording);
	int y = 26;

	put_line(graph->out, "title", y, graph->measured.measure->title);
	put_line(graph->out, "subtitle", y += LINE_HEIGHT + 2, subtitle);
	put_legend(graph, y += LINE_HEIGHT + 2);
	if (graph->measured.sentence)
		put_line(graph->out, graph->measured.doubt ? "caveat" : "subtitle", y,
			 graph->measured.sentence);
	else if (!graph->all.total)
		put_line(graph->out, "caveat", y,
			 all.count ? "No samples: no traced Ruby was caught running."
				   : "No Ruby process was traced.");
	for (size_t i = 0; i < caveats->count; i++)
		put_line(graph->out, "caveat", y += LINE_HEIGHT, caveats->lines[i]);
	return y + 12;
}

static int put_painted_header(const struct flamegraph_paint *paint, FILE *out)
{
	double x = MARGIN;
	int y = 26;

	put_line(out, "title", y, paint->title);
	for (const char *const *line = paint->subtitles; *line; line++)
		put_line(out, "subtitle", y += LINE_HEIGHT, *line);
	y += LINE_HEIGHT + 4;
	for (const struct flamegraph_colour *colour = paint->legend; colour->class; colour++)
		x = put_swatch(out, *colour, "", x, y);
	for (size_t i = 0; i < paint->caveat_count; i++)
		put_line(out, "caveat", y += LINE_HEIGHT, paint->caveats[i]);
	return y + 12;
}

static void put_image(struct flamegraph *graph)
{
	__cleanup(sentences__free) struct sentences caveats = caveats__of(graph->profile);
	size_t lines = graph->paint ? graph->paint->caveat_count + 2 : caveats.count;
	size_t height = 80 + lines * LINE_HEIGHT + (size_t)(graph->rows + 2) * ROW_HEIGHT;
	FILE *out = graph->out;
	int top;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\">\n"
		"<style><![CDATA[\n%s]]></style>\n"
		"<rect class=\"background\" width=\"100%%\" height=\"100%%\"/>\n",
		IMAGE_WIDTH, height, flamegraph_style);
	top = graph->paint ? put_painted_header(graph->paint, out) : put_header(graph, &caveats);
	fprintf(out,
		"<g id=\"frames\" transform=\"translate(0 %d)\" data-left-out=\"%d\" data-layout='{"
		"\"margin\":%d,\"inset\":%d,\"characterWidth\":%.1f,\"fewestColumns\":%d,"
		"\"gapShare\":%.2f}'>\n",
		top, graph->left_out, MARGIN, TEXT_INSET, CHARACTER_WIDTH, FEWEST_COLUMNS,
		GAP_SHARE);
	if (graph->all.total)
		put_box(graph, &(struct box){ graph->all, 0 });
	for (size_t i = graph->box_count; i-- > 0;)
		put_box(graph, &graph->boxes[i]);
	fputs("</g>\n", out);
	put_captions(graph);
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flamegraph_script);
}

static void draw(const struct profile *profile, const struct report_options *options,
		 const struct flamegraph_paint *paint, FILE *out)
{
	double min_width =
		options->flame_min_width > 0 ? options->flame_min_width : DEFAULT_MIN_WIDTH;
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	struct flamegraph *graph = xcalloc(1, sizeof(*graph));

	graph->profile = profile;
	graph->paint = paint;
	graph->measured = measurement__of(options->source, profile, &all);
	graph->stacks = stacks__new(profile, options, false);
	graph->all.key = ALL_KEY;
	/* The total is known ahead of the walk, so that narrow boxes need never be stored. */
	graph->least = graph->measured.total * min_width / 100;
	graph->caption_numbers = xcalloc(graph->stacks->key_count, sizeof(uint32_t));
	graph->out = out;
	ARRAY_PUSH(graph->captions, graph->caption_count, graph->caption_capacity,
		   (struct captions){ "all", { xstrdup("all") } });
	stacks__walk(graph->stacks, &(struct tree_visitor){ enter, leave, graph });
	put_image(graph);

	for (size_t number = 0; number < graph->caption_count; number++)
		for (size_t i = 0; i < CAPTION_COUNT; i++)
			free(graph->captions[number].texts[i]);
	free(graph->captions);
	free(graph->caption_numbers);
	free(graph->boxes);
	stacks__free(graph->stacks);
	measurement__free(&graph->measured);
	free(graph);
}

void flamegraph__write(const struct profile *profile, const struct report_options *options,
		       FILE *out)
{
	draw(profile, options, NULL, out);
}

void flamegraph__write_painted(const struct profile *profile, const struct flamegraph_paint *paint,
			       FILE *out)
{
	draw(profile, &(struct report_options){ .source = MEASURE_CPU, .group_by = LABEL_NONE },
	     paint, out);
}
