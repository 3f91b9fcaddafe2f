#include "report/flamegraph/captions.h"

#include <ctype.h>

#include "profile/names.h"

/* "block in Cart#total" gives "total", and "carts/show.html.erb" gives "show.html.erb". */
static const char *shortest(const char *name)
{
	const char *mark = strpbrk(name, "#."), *owner = mark;

	if (!mark || !mark[1] || mark[1] == '<')
		return name;
	while (owner > name && !strchr(" /", owner[-1]))
		owner--;
	return *mark == '#' || isupper((unsigned char)*owner) ? mark + 1 : owner;
}

struct captions captions__of(const struct profile *profile, struct stack_label label)
{
	const struct frame *frame = label.frame;
	struct captions captions = { .full = label.text };
	__cleanup(cleanup_free) char *location = NULL;
	const char *name;

	if (!frame || frame->label == NO_NAME ||
	    (frame->kind != FRAME_RUBY && frame->kind != FRAME_C_METHOD)) {
		captions.texts[0] = xstrdup(label.text);
		return captions;
	}
	name = profile__name(profile, frame->label);
	location = names__location(basename(profile__name(profile, frame->path)), frame->line);
	captions.texts[0] = text__take_printable(frame->kind == FRAME_RUBY
							 ? xasprintf("%s - %s", name, location)
							 : names__method(profile, frame));
	captions.texts[1] = text__take_printable(xstrdup(name));
	captions.texts[2] = text__take_printable(names__without_modules(name));
	captions.texts[3] = xstrdup(shortest(captions.texts[2]));
	return captions;
}
