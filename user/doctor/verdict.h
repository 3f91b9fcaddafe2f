/* The answer to one question of `rbloupe doctor`, and lists of them. */
#pragma once

#include "util/common.h"

enum grade {
	GRADE_OK,
	GRADE_LIMITED, /* it works, with less */
	GRADE_ABSENT,  /* it does not work, and recording goes on without it */
	GRADE_FAILED,  /* it stops a recording */
	GRADE_UNKNOWN, /* it could not be tried */
	GRADE_MOOT,    /* the question does not arise */
};

struct question {
	const char *key; /* in JSON */
	const char *label;
};

struct verdict {
	struct question question;
	enum grade grade;
	char *finding; /* may be empty, and may quote a traced process */
	char *cure;    /* whole sentences, or NULL */
};

/* A zeroed struct is empty. */
struct verdicts {
	struct verdict *items;
	size_t count, capacity;
};

void verdicts__add(struct verdicts *list, struct question question, enum grade grade,
		   const char *format, ...) __printf(4, 5);
/* Says what to do about the last one. */
void verdicts__cure(struct verdicts *list, const char *format, ...) __printf(2, 3);

/* The first of that grade, or NULL. */
const struct verdict *verdicts__first(const struct verdicts *list, enum grade grade);
void verdicts__free(struct verdicts *list);
