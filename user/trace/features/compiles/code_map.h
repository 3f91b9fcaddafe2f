/* Which compilation wrote the JIT code at a position. A fork shares its parent's up to the fork. */
#pragma once

#include "ruby_vm.h"
#include "util/common.h"

struct code_map;

/* `inherited` may be NULL. */
struct code_map *code_map__new(struct code_map *inherited);
void code_map__release(struct code_map *map);

/* Code is written in order. It may take the end of what came before. `compile` may be 0. */
void code_map__add(struct code_map *map, struct address_range code, uint32_t compile);
/* The compilation, or 0. */
uint32_t code_map__find(const struct code_map *map, uint64_t position);
void code_map__each(const struct code_map *map, void (*visit)(uint32_t compile, void *context),
		    void *context);
