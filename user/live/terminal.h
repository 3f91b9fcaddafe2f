/* The terminal as one screen, through ncurses: it draws frames of `top`, and reads its keys. */
#pragma once

#include "report/text/top.h"

#define ERASE_LINE "\r\x1B[K"

struct terminal_size {
	size_t width, height;
};

/* A size that is not known is taken to be 80 by 24. */
struct terminal_size terminal__size(int fd);

/* Whether `fd` is a terminal that this process may write to now: not from the background. */
bool terminal__is_ours(int fd);

/* Whether stdin and stdout are a terminal that can be drawn on. Warns if only TERM is amiss. */
bool terminal__can_draw(void);

/* A zeroed struct has not touched the terminal yet. */
struct terminal {
	struct screen *screen;
	bool shown;
};

/* Takes the screen, if it is ours. The caller has blocked SIGTSTP and SIGWINCH. */
bool terminal__show(struct terminal *terminal);
/* Restores what was on the screen, and the terminal's modes. */
void terminal__hide(struct terminal *terminal);
void terminal__close(struct terminal *terminal);

/* These two need the screen. The key is an enum top_key or a character; negative for none. */
int terminal__key(void);
void terminal__draw(const struct top_frame *frame, struct terminal_size size);
