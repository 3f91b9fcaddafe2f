#include "analysis/diff/matching.h"

#include <ctype.h>
#include <stdlib.h>

#include "profile/names.h"
#include "util/buffer.h"
#include "util/text.h"

#define SHORTEST_STAMP 7 /* a date, or a short commit id */

/* "3.4.0", "1.15.5-x86_64-linux", "v2.1" */
static bool is_version(const char *text)
{
	size_t digits;

	text += *text == 'v';
	digits = strspn(text, DIGITS);
	return digits && text[digits] == '.' && isdigit((unsigned char)text[digits + 1]);
}

/* "20261225093000", "2026-12-25", "5f3a9c1" */
static bool is_stamp(const char *text)
{
	return strlen(text) >= SHORTEST_STAMP && strpbrk(text, DIGITS) &&
	       !text[strspn(text, DIGITS "abcdef-_TZ")];
}

static void add_folder(struct buffer *stable, const char *folder, const char *parent)
{
	size_t kept = 0;

	/* "rack-3.1.8" keeps "rack-". */
	while (folder[kept] && strcmp(parent, "releases") != 0 && !is_version(folder + kept) &&
	       !is_stamp(folder + kept)) {
		kept += strcspn(folder + kept, "-@");
		kept += folder[kept] != '\0';
	}
	buffer__printf(stable, "%.*s%s/", (int)kept, folder, folder[kept] ? "*" : "");
}

char *matching__stable_path(const char *path)
{
	__cleanup(cleanup_free) char *copy = xstrdup(path);
	char *rest = copy, *part = strsep(&rest, "/");
	struct buffer stable = { 0 };

	for (const char *parent = ""; rest; parent = part, part = strsep(&rest, "/"))
		add_folder(&stable, part, parent);
	buffer__add(&stable, part);
	return buffer__take(&stable);
}

static uint32_t add_key(struct interner *keys, const struct profile *profile,
			const struct frame *frame, bool by_file_name)
{
	const char *label = profile__name(profile, frame->label);
	const char *path = frame->kind == FRAME_RUBY ? profile__name(profile, frame->path) : "";
	__cleanup(cleanup_free) char *stable =
		matching__stable_path(by_file_name ? basename(path) : path);
	__cleanup(buffer__free) struct buffer key = { 0 };

	buffer__printf(&key, "%d %s%c%s", frame->kind, label, '\0', stable);
	return interner__add(keys, key.bytes, key.length);
}

static void match_by_path(struct matching *matching, enum side side, struct interner *keys)
{
	const struct profile *profile = matching->profiles[side];
	uint32_t *of_frame = xcalloc(profile->frame_count, sizeof(*of_frame));

	for (size_t i = 0; i < profile->frame_count; i++) {
		const struct frame *frame = &profile->frames[i], **first;

		of_frame[i] = frame->method < i ? of_frame[frame->method]
						: add_key(keys, profile, frame, false);
		first = &matching->methods[of_frame[i]].frames[side];
		if (!*first || frame->first_line < (*first)->first_line)
			*first = frame;
	}
	matching->of_frame[side] = of_frame;
	matching->count = keys->count;
}

/* A method in a file that has moved still matches, if its name and file name are unique. */
static void match_by_file_name(struct matching *matching)
{
	struct namesakes {
		uint32_t count[SIDE_COUNT], method[SIDE_COUNT];
	} *groups = xcalloc(matching->count, sizeof(*groups));
	__cleanup(cleanup_free) uint32_t *target = xcalloc(matching->count, sizeof(*target));
	__cleanup(interner__free) struct interner keys = { 0 };
	struct matched_method *methods = matching->methods;

	for (uint32_t method = 0; method < matching->count; method++) {
		enum side named = matching__naming_side(matching, method);
		struct namesakes *group = &groups[add_key(&keys, matching->profiles[named],
							  methods[method].frames[named], true)];

		target[method] = method;
		FOR_EACH_SIDE(side)
			if (methods[method].frames[side]) {
				group->count[side]++;
				group->method[side] = method;
			}
	}
	for (size_t i = 0; i < keys.count; i++) {
		const uint32_t *pair = groups[i].method;

		if (groups[i].count[OLD] != 1 || groups[i].count[NEW] != 1 ||
		    pair[OLD] == pair[NEW])
			continue;
		methods[pair[OLD]].frames[NEW] = methods[pair[NEW]].frames[NEW];
		methods[pair[NEW]].frames[NEW] = NULL;
		target[pair[NEW]] = pair[OLD];
	}
	for (size_t i = 0; i < matching->profiles[NEW]->frame_count; i++)
		matching->of_frame[NEW][i] = target[matching->of_frame[NEW][i]];
	free(groups);
}

struct matching matching__of(const struct profile *before, const struct profile *after)
{
	struct matching matching = { .profiles = { before, after } };
	__cleanup(interner__free) struct interner keys = { 0 };

	matching.methods =
		xcalloc(before->frame_count + after->frame_count, sizeof(*matching.methods));
	FOR_EACH_SIDE(side)
		match_by_path(&matching, side, &keys);
	match_by_file_name(&matching);
	return matching;
}

void matching__free(struct matching *matching)
{
	FOR_EACH_SIDE(side)
		free(matching->of_frame[side]);
	free(matching->methods);
}

char *matching__name(const struct matching *matching, uint32_t method)
{
	enum side side = matching__naming_side(matching, method);

	return names__method(matching->profiles[side], matching->methods[method].frames[side]);
}
