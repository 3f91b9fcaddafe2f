#include "live/terminal.h"

#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "util/escape.h"
#include "util/log.h"
#include "util/out_of_memory.h"

/* Last, since they define macros with everyday names. */
#include <curses.h>
#include <term.h>

#define ESCAPE 0x1B
#define DELETE 0x7F
#define CONTROL_L 0x0C
#define ESCAPE_DELAY_MS 25

enum {
	PAIR_NONE,
	PAIR_ACCENT,
	PAIR_WARNING,
};

struct terminal_size terminal__size(int fd)
{
	struct winsize size = { 0 };

	ioctl(fd, TIOCGWINSZ, &size);
	return (struct terminal_size){ size.ws_col ?: 80, size.ws_row ?: 24 };
}

bool terminal__is_ours(int fd)
{
	pid_t foreground = tcgetpgrp(fd);

	/* A terminal that does not control this process has no background. */
	return isatty(fd) && (foreground < 0 || foreground == getpgrp());
}

bool terminal__can_draw(void)
{
	bool can = false;
	int found;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return false;
	if (setupterm(NULL, STDOUT_FILENO, &found) == OK) {
		can = cursor_address != NULL;
		del_curterm(cur_term);
	}
	if (!can)
		log__warning("cannot draw on a terminal with TERM=%s; printing plain frames",
			     getenv("TERM") ?: "");
	return can;
}

static void do_nothing(int signal)
{
	(void)signal;
}

static bool begin(struct terminal *terminal)
{
	/* Finding no handler, ncurses would ignore it while it draws, which loses a pending one. */
	signal(SIGTSTP, do_nothing);
	setlocale(LC_CTYPE, "");
	terminal->screen = newterm(NULL, stdout, stdin);
	if (!terminal->screen)
		return false;
	terminal->shown = true;
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	if (has_colors() && !getenv("NO_COLOR") && start_color() == OK &&
	    use_default_colors() == OK) {
		init_pair(PAIR_ACCENT, COLOR_CYAN, -1);
		init_pair(PAIR_WARNING, COLOR_RED, -1);
	}
	return true;
}

static void restore_modes(void *modes)
{
	tcsetattr(STDOUT_FILENO, TCSADRAIN, modes);
}

/* Halfway through its start, ncurses has changed the modes and may not be able to end. */
static bool take_screen(struct terminal *terminal)
{
	struct termios modes;
	__cleanup(rescue__remove) struct rescue rescue = { .save = restore_modes,
							   .context = &modes };

	if (tcgetattr(STDOUT_FILENO, &modes) == 0)
		rescue__add(&rescue);
	if (!terminal->screen && !begin(terminal))
		return false;
	terminal->shown = true;
	refresh();
	return true;
}

bool terminal__show(struct terminal *terminal)
{
	return terminal__is_ours(STDOUT_FILENO) && (terminal->shown || take_screen(terminal));
}

void terminal__hide(struct terminal *terminal)
{
	/* From the background, setting its modes would stop rbloupe with its probes in. */
	if (terminal->shown && terminal__is_ours(STDOUT_FILENO))
		endwin();
	terminal->shown = false;
}

void terminal__close(struct terminal *terminal)
{
	terminal__hide(terminal);
	if (terminal->screen)
		delscreen(terminal->screen);
	terminal->screen = NULL;
}

int terminal__key(void)
{
	static const int keys[][2] = {
		{ KEY_UP, TOP_KEY_UP },		 { KEY_DOWN, TOP_KEY_DOWN },
		{ KEY_LEFT, TOP_KEY_LEFT },	 { KEY_RIGHT, TOP_KEY_RIGHT },
		{ KEY_PPAGE, TOP_KEY_PAGE_UP },	 { KEY_NPAGE, TOP_KEY_PAGE_DOWN },
		{ KEY_HOME, TOP_KEY_HOME },	 { KEY_END, TOP_KEY_END },
		{ KEY_ENTER, TOP_KEY_ENTER },	 { '\n', TOP_KEY_ENTER },
		{ KEY_BACKSPACE, TOP_KEY_BACK }, { DELETE, TOP_KEY_BACK },
		{ ESCAPE, TOP_KEY_BACK },
	};
	int key = getch();

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i][0] == key)
			return keys[i][1];
	if (key == CONTROL_L)
		clearok(curscr, TRUE);
	return key < KEY_MIN ? key : 0;
}

/* By the terminal's own widths, so that no line wraps. What its locale lacks becomes "?". */
static void draw_text(const char *text, int room)
{
	uint32_t code;

	for (size_t size; (size = utf8__decode(text, strnlen(text, 4), &code)); text += size) {
		wchar_t character = (wchar_t)code;
		int width = wcwidth(character);

		room -= width < 0 ? (int)utf8__columns(code) : width;
		if (room < 0)
			return;
		if (width < 0)
			addnstr("??", (int)utf8__columns(code));
		else
			addnwstr(&character, 1);
	}
}

void terminal__draw(const struct top_frame *frame, struct terminal_size size)
{
	const attr_t styles[TOP_STYLE_COUNT] = {
		[TOP_TITLE] = A_BOLD,
		[TOP_HEADING] = A_BOLD | COLOR_PAIR(PAIR_ACCENT),
		[TOP_SELECTED] = A_REVERSE,
		[TOP_NOTE] = A_DIM,
		[TOP_WARNING] = A_BOLD | COLOR_PAIR(PAIR_WARNING),
		[TOP_KEYS] = A_REVERSE | COLOR_PAIR(PAIR_ACCENT),
	};

	if (is_term_resized((int)size.height, (int)size.width))
		resizeterm((int)size.height, (int)size.width);
	erase();
	for (size_t i = 0; i < frame->count; i++) {
		attrset(styles[frame->items[i].style]);
		mvhline((int)i, 0, ' ' | styles[frame->items[i].style], (int)size.width);
		draw_text(frame->items[i].text, (int)size.width);
	}
	refresh();
}
