#include "serve/push/settings/pair_list.h"

#include <ctype.h>
#include <errno.h>
#include <event2/http.h>
#include <string.h>

#define SPACE " \t\r\n"

/* NULL if it has a percent sign that is no escape, or an escaped NUL. The caller frees it. */
static char *decode(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(SPACE, text[length - 1]))
		text[--length] = '\0';
	for (const char *sign = text; (sign = strchr(sign, '%')); sign++)
		if (!isxdigit((unsigned char)sign[1]) || !isxdigit((unsigned char)sign[2]) ||
		    (sign[1] == '0' && sign[2] == '0'))
			return NULL;
	return evhttp_uridecode(text + strspn(text, SPACE), false, NULL);
}

static int parse_pair(char *value, size_t number, pair_taker *take, void *context,
		      struct error *error)
{
	__cleanup(cleanup_free) char *key = decode(strsep(&value, "="));
	__cleanup(cleanup_free) char *decoded = value ? decode(value) : NULL;

	if (!value || (key && !key[0]))
		return error__set(error, -EINVAL, "item %zu is not KEY=VALUE", number);
	if (!key || !decoded)
		return error__set(error, -EINVAL,
				  "item %zu has a bad escape; a percent sign is written %%25",
				  number);
	return take(context, key, decoded, error);
}

int pair_list__parse(const char *list, pair_taker *take, void *context, struct error *error)
{
	__cleanup(cleanup_free) char *copy = xstrdup(list);
	char *rest = copy;
	int status = 0;

	for (size_t number = 1; rest && status == 0; number++) {
		char *item = strsep(&rest, ",");

		if (item[strspn(item, SPACE)])
			status = parse_pair(item, number, take, context, error);
	}
	return status;
}
