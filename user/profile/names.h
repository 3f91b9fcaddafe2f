/* What reports call frames, processes and groups. Each `char *` is new, and not yet escaped. */
#pragma once

#include "profile/model.h"

/* Makes an array of the keys in a list of kinds. */
#define AS_KEY(name, number, key) [number] = (key),

/* The words that JSON and pprof have for the places. */
extern const char *const place_keys[PLACE_COUNT];

/* The words that labels and metrics have for the kinds of wait, and those that people read. */
extern const char *const wait_keys[WAIT_COUNT], *const wait_names[WAIT_COUNT];

/* "Cart#total", "Array#map [c function]", "[gc marking]" */
char *names__method(const struct profile *profile, const struct frame *frame);
/* "/app/cart.rb:4"; empty without a path. */
char *names__location(const char *path, int64_t line);
/* Where a method begins; empty unless it is written in Ruby. */
char *names__definition(const struct profile *profile, const struct frame *frame);
/* "Cart#total - /app/cart.rb:4", as collapsed stacks have it. */
char *names__frame(const struct profile *profile, const struct frame *frame);
/* The same for a backtrace, where only a Ruby frame has a location. */
char *names__caller(const struct profile *profile, const struct frame *frame);
/* The label without modules: "block in Shop::Cart#total" becomes "block in Cart#total". */
char *names__without_modules(const char *label);

/* "pid 12". In a merge of several hosts it is "pid 12 on web-1", here and in the names below. */
char *names__pid(const struct process *process);
/* Empty if it is not known. */
const char *names__host(const struct profile *profile, const struct process *process);
/* "host web-1" */
char *names__host_group(const struct profile *profile, const struct process *process);
/* "puma: worker 0 (pid 12, container web)" */
char *names__process(const struct profile *profile, const struct process *process);
/* "container web (0123abcd4567)", or "host" */
char *names__container_group(const struct profile *profile, const struct process *process);
/* "thread main (tid 12, pid 12)" */
char *names__thread(const struct profile *profile, const struct thread *thread);
#define NO_ENDPOINT_NAME "no endpoint"
/* "OrdersController#index", or that for NO_NAME. */
const char *names__endpoint(const struct profile *profile, uint64_t name);
/* The container's name, else its short id; empty outside one. */
char *names__container(const struct process *process);
/* "yjit", "zjit", "off", "none" for a build without either, or "n/a". */
const char *names__jit(const struct process *process);
const char *names__insn(const struct profile *profile, uint64_t name);
const char *names__class(const struct profile *profile, uint64_t name);

/* "every Ruby on web-1, 10.0 s at 99 Hz from 2026-12-25T10:00:00Z" */
char *names__recording(const struct profile *profile);
