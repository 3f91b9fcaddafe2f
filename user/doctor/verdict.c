#include "doctor/verdict.h"

#include <stdarg.h>
#include <stdlib.h>

void verdicts__add(struct verdicts *list, struct question question, enum grade grade,
		   const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	ARRAY_PUSH(list->items, list->count, list->capacity,
		   (struct verdict){ question, grade, xvasprintf(format, arguments), NULL });
	va_end(arguments);
}

void verdicts__cure(struct verdicts *list, const char *format, ...)
{
	struct verdict *last = &list->items[list->count - 1];
	va_list arguments;

	free(last->cure);
	va_start(arguments, format);
	last->cure = xvasprintf(format, arguments);
	va_end(arguments);
}

const struct verdict *verdicts__first(const struct verdicts *list, enum grade grade)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].grade == grade)
			return &list->items[i];
	return NULL;
}

void verdicts__free(struct verdicts *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].finding);
		free(list->items[i].cure);
	}
	free(list->items);
	*list = (struct verdicts){ 0 };
}
