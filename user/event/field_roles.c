#include "event/field_roles.h"

#include <stdlib.h>

#define KIND_LIMIT 128

#define AS_LIMIT_CHECK(name, number) _Static_assert((number) < KIND_LIMIT, "raise KIND_LIMIT");
EVENTS(AS_LIMIT_CHECK)

struct field_roles {
	struct role_fields kinds[KIND_LIMIT];
};

/* A uint field's name means the same in every event. An `id` goes by the name of its event. */
static const char *const names_of_role[] = {
	[ROLE_STRING] = "string label path insn receiver argument call name operands self",
	[ROLE_FRAME] = "frame",
	[ROLE_STACK] = "stack caller",
	[ROLE_PROCESS] = "process parent",
	[ROLE_THREAD] = "thread",
	[ROLE_LISTING] = "listing",
	[ROLE_COMPILE] = "compile",
	[ROLE_TIME] = "elapsed_ns since_ns until_ns at_ns",
	[ROLE_PLAIN] = "unix_ns rate_hz budget_ppm limit_ns run part user_cpu_ns max_rss_bytes "
		       "what count kind pid ns_pid key status signal tid place wait ns "
		       "counted_cpu_ns skipped_cpu_ns unknown_cpu_ns probe_ns windows "
		       "heavy_windows overruns burst_windows call_traits depth value compiler "
		       "evidence "
		       "trap_ns parts address position trigger outcome number whole_cpu_ns "
		       "doubtful_exits weight_ppm expected_insns unwatched_insns tracer_samples",
};

static bool has_word(const char *words, const char *word)
{
	while (*words) {
		size_t length = strcspn(words, " ");

		if (length == strlen(word) && memcmp(words, word, length) == 0)
			return true;
		words += length + (words[length] == ' ');
	}
	return false;
}

static bool is_own_id(const struct field_schema *field)
{
	return strcmp(field->name, "id") == 0;
}

enum field_role field_role__of(const struct event_schema *event, const struct field_schema *field)
{
	if (field->type != FIELD_uint)
		return ROLE_PLAIN;
	for (size_t role = 0; role < ARRAY_SIZE(names_of_role); role++)
		if (has_word(names_of_role[role], is_own_id(field) ? event->name : field->name))
			return role;
	return ROLE_UNKNOWN;
}

struct field_roles *field_roles__new(void)
{
	struct field_roles *roles = xcalloc(1, sizeof(*roles));

	for (size_t i = 0; event_schema__at(i); i++) {
		const struct event_schema *event = event_schema__at(i);
		struct role_fields *list = &roles->kinds[event->kind];

		for (const struct field_schema *field = event->fields; field->name; field++) {
			struct role_field item = { field->offset, field_role__of(event, field),
						   is_own_id(field) };

			item.defines |=
				event->kind == EVENT_instruction && item.role == ROLE_LISTING;
			if (item.role < ROLE_PLAIN)
				ARRAY_PUSH(list->items, list->count, list->capacity, item);
		}
	}
	return roles;
}

const struct role_fields *field_roles__of(const struct field_roles *roles, enum event_kind kind)
{
	return &roles->kinds[kind];
}

void field_roles__free(struct field_roles *roles)
{
	for (size_t i = 0; roles && i < KIND_LIMIT; i++)
		free(roles->kinds[i].items);
	free(roles);
}
