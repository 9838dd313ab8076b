/* recipe.h - a saved filter: one JSON object. */
#ifndef PFW_QUERY_RECIPE_H
#define PFW_QUERY_RECIPE_H

#include "base/arena.h"
#include "base/buf.h"

typedef struct {
    pfw_text name, description, query, time_range; /* empty if absent */
    bool include_metadata;
} pfw_recipe;

/* The texts go in arena. Keys that recipes do not have are listed in ignored_keys. */
pfw_status pfw_recipe_read(const char *path, pfw_arena *arena, pfw_recipe *recipe,
                           pfw_buf *ignored_keys, pfw_error *err);

pfw_status pfw_recipe_write(const char *path, const pfw_recipe *recipe, pfw_error *err);

#endif
