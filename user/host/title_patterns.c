#include "host/title_patterns.h"

#include <regex.h>

#define MAX_GROUPS 6

#define NUMBER "[0-9]+"
#define VERSION "[0-9]+\\.[0-9a-z.]+"
#define NAME "[A-Za-z0-9_][A-Za-z0-9_.-]*"
#define TAG " \\[[A-Za-z0-9_][A-Za-z0-9_.: -]*]"
#define QUEUES "[A-Za-z0-9_*][A-Za-z0-9_*.:,-]*"
/* With neither a login nor a query, in which Puma takes keys and their passwords. */
#define ADDRESSES "[][A-Za-z0-9_*.:,/-]+"
#define OPENING "^[[(#]?"
#define CLOSING "[]):,]*$"

struct pattern {
	const char *text;
	int flags;
	bool is_compiled;
	regex_t compiled;
};

/* The groups are what is kept, so none is inside another. */
static struct pattern servers[] = {
	{ .text = "^(puma " VERSION " \\(" ADDRESSES "\\))(" TAG ")?$" },
	{ .text = "^(puma " VERSION ") \\(.*\\)(" TAG ")$" },
	{ .text = "^(puma " VERSION ")" },
	{ .text = "^(puma: cluster worker " NUMBER ": " NUMBER ")(" TAG ")?" },
	{ .text = "^(sidekiq " VERSION " )(" NAME " | )?(\\[" NUMBER " of " NUMBER " busy])"
		  "( leader)?( stopping| quiet)?" },
	{ .text = "^(pitchfork \\(gen:" NUMBER "\\) )(mold|service|worker\\[" NUMBER "])" },
	{ .text = "^([A-Za-z0-9_.-]*resque-" VERSION ": )(Waiting for " QUEUES "|Forked " NUMBER
		  " at " NUMBER "|Processing " QUEUES " since " NUMBER ")(" TAG ")?" },
	{ .text = "^(solid-queue-[a-z-]+\\(" VERSION "\\): waiting for jobs in " QUEUES ")" },
	{ .text = "^(Passenger [A-Za-z]+: /[A-Za-z0-9_./-]*)( \\(" NAME "\\))?" },
	{ .text = "^(spring [a-z]+ +\\| " NAME ")" },
};

static struct pattern role = {
	.text = OPENING "((app|busy|child|client|cluster|consumer|daemon|dispatcher|fork|idle|job|"
			"main|manager|master|mold|monitor|old|parent|primary|process|queue|runner|"
			"scheduler|server|service|supervisor|web|worker)s?([[#:._-]?[0-9]{1,5})?|"
			"[0-9]{1,3}([./][0-9]{1,3}){0,2})" CLOSING,
	.flags = REG_ICASE | REG_NOSUB,
};

static struct pattern plain = {
	.text = OPENING "([A-Za-z]+((::|[#_-])[A-Za-z]+)*|[0-9]{1,7})" CLOSING,
	.flags = REG_NOSUB,
};

/* One that cannot be compiled, for want of memory, keeps nothing. */
static bool matches(struct pattern *pattern, const char *text, regmatch_t groups[MAX_GROUPS])
{
	if (!pattern->is_compiled)
		pattern->is_compiled = regcomp(&pattern->compiled, pattern->text,
					       REG_EXTENDED | pattern->flags) == 0;
	return pattern->is_compiled &&
	       regexec(&pattern->compiled, text, groups ? MAX_GROUPS : 0, groups, 0) == 0;
}

bool title_patterns__keep_server(const char *title, struct buffer *kept)
{
	regmatch_t groups[MAX_GROUPS];

	for (size_t i = 0; i < ARRAY_SIZE(servers); i++) {
		if (!matches(&servers[i], title, groups))
			continue;
		for (const regmatch_t *group = groups + 1; group < groups + MAX_GROUPS; group++)
			if (group->rm_so >= 0)
				buffer__append(kept, title + group->rm_so,
					       group->rm_eo - group->rm_so);
		return true;
	}
	return false;
}

bool title_patterns__is_role(const char *word)
{
	return matches(&role, word, NULL);
}

bool title_patterns__is_plain(const char *word)
{
	return matches(&plain, word, NULL);
}
