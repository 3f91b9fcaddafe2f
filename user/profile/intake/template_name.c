#include "profile/intake/template_name.h"

#include <string.h>

#include "util/common.h"
#include "util/text.h"

#define VIEWS "/views/"
/* A String's hash has about 18. This keeps a method such as _step__1_2 as it is. */
#define FEWEST_HASH_DIGITS 6

static bool is_number(const char *text, const char *characters)
{
	return text[0] && !text[strspn(text, characters)];
}

/* "_app_views_carts_show_html_erb__HASH_ID", where a minus sign has become a third "_". */
static bool is_action_views(const char *method)
{
	size_t file = strspn(method, "_abcdefghijklmnopqrstuvwxyz");
	size_t hash = strspn(method + file, DIGITS);

	return method[0] == '_' && file > 2 && strncmp(method + file - 2, "__", 2) == 0 &&
	       hash >= FEWEST_HASH_DIGITS && method[file + hash] == '_' &&
	       is_number(method + file + hash + 1, DIGITS);
}

/* "__tilt_ID", after the thread that compiled it. Some versions add a second number. */
static bool is_tilts(const char *method)
{
	return is_number(text__after(method, "__tilt_") ?: "", DIGITS "_");
}

/* As Rails's log has it. The folders above `views` differ between hosts and releases. */
static const char *short_path(const char *path)
{
	const char *name = path[0] == '(' ? path : basename(path);

	for (const char *at = path; (at = strstr(at, VIEWS)); at++)
		name = at + strlen(VIEWS);
	return name;
}

char *template_name__of(const char *label, const char *path)
{
	const char *space = strrchr(label, ' '), *owner = space ? space + 1 : label;
	const char *mark = strpbrk(owner, "#."), *method = mark ? mark + 1 : owner;

	if ((!is_action_views(method) && !is_tilts(method)) || !short_path(path)[0])
		return NULL;
	return xasprintf("%.*s%s", (int)(owner - label), label, short_path(path));
}
