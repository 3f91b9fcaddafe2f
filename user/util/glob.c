#include "util/glob.h"

#include <string.h>

bool glob__matches(const char *pattern, const char *text)
{
	const char *after_star = NULL, *resume = NULL;

	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			resume = text;
		} else if (*pattern == *text || *pattern == '?') {
			pattern++, text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++resume;
		} else {
			return false;
		}
	}
	return pattern[strspn(pattern, "*")] == '\0';
}

/* Shorter starts of an id would make a name such as "db" select strangers too. */
#define SHORTEST_ID_START 4
/* An ECS task's. Ids that are words have no start to go by. */
#define SHORTEST_RANDOM_ID 32

bool glob__matches_container(const char *wanted, const char *id, const char *name, const char *pod)
{
	const char *slash = strchr(pod, '/');
	size_t length = strlen(wanted);

	if (length == 0)
		return false;
	if (strcmp(wanted, id) == 0 || strcmp(wanted, name) == 0 || strcmp(wanted, pod) == 0 ||
	    (slash && strcmp(wanted, slash + 1) == 0))
		return true;
	return length >= SHORTEST_ID_START && strncmp(wanted, id, length) == 0 &&
	       strspn(id, "0123456789abcdef-") >= SHORTEST_RANDOM_ID;
}
