#include "report/captions.h"

#include <stdlib.h>

#include "report/names.h"
#include "util/escape.h"

static char *take_printable(char *raw)
{
	char *text = escape__printable_copy(raw, strlen(raw));

	free(raw);
	return text;
}

struct captions captions__of(const struct profile *profile, struct stack_label label)
{
	const struct frame *frame = label.frame;
	struct captions captions = { .full = label.text };
	__cleanup(cleanup_free) char *location = NULL;
	const char *name, *method;

	if (!frame || frame->label == NO_NAME ||
	    (frame->kind != FRAME_RUBY && frame->kind != FRAME_C_METHOD)) {
		captions.texts[0] = xstrdup(label.text);
		return captions;
	}
	name = profile__name(profile, frame->label);
	location = names__location(basename(profile__name(profile, frame->path)), frame->line);
	captions.texts[0] =
		take_printable(frame->kind == FRAME_RUBY ? xasprintf("%s - %s", name, location)
							 : names__method(profile, frame));
	captions.texts[1] = take_printable(xstrdup(name));
	captions.texts[2] = take_printable(names__without_modules(name));
	method = strpbrk(captions.texts[2], "#.");
	captions.texts[3] =
		xstrdup(method && method[1] && method[1] != '<' ? method + 1 : captions.texts[2]);
	return captions;
}
