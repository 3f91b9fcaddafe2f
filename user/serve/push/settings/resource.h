/* The labels that say whose profile it is, which OpenTelemetry calls a resource. */
#pragma once

#include "profile/model.h"
#include "util/error.h"

/* Pyroscope takes 30 labels in all. */
#define MAX_GIVEN_LABELS 16
#define ENDPOINT_LABEL "endpoint"
#define OTHER_VALUE "(other)"

/* It owns the texts, which are printable. A zeroed struct is empty. */
struct resource {
	struct resource_label {
		char *name;	  /* by OpenTelemetry's conventions */
		char *plain_name; /* as Pyroscope has it; no two labels share one */
		char *value;
		bool is_only_for_otlp;
		bool yields; /* a given one, to what is found of a process */
	} * labels;
	size_t count, capacity;
};

/* It suits __cleanup(). */
void resource__free(struct resource *resource);

/* Adds a label of the user's, which has either name. An empty value has that label left out. */
int resource__give(struct resource *given, const char *key, const char *value, struct error *error);
/* Adds those of OTEL_RESOURCE_ATTRIBUTES and OTEL_SERVICE_NAME that were not given. */
int resource__read_environment(struct resource *given, struct error *error);
bool resource__leaves_out(const struct resource *given, const char *plain_name);

/* What is found of a process, with what was given. NULL stands for those that have no room. */
struct resource resource__of(const struct profile *profile, const struct process *process,
			     const struct resource *given, bool is_for_otlp);
/* A copy that is printable, and short enough for Pyroscope. The caller frees it. */
char *resource__fit_value(const char *raw);
/* A text that equal resources share, and no others. The caller frees it. */
char *resource__key(const struct resource *resource);
