/*
 * learn.h - making patterns out of the rows that no pattern fitted.
 *
 * A value starts as a constant, which is the cheapest thing to check, and turns
 * into a slot when a row that is otherwise alike has another value there.
 *
 * Invariant: `ph` and `cat` are constants in every shape, and so is `name` in
 * metadata and in the tracer's own records. Their meaning is decided by shape.
 */
#ifndef PFW_PARSE_LEARN_H
#define PFW_PARSE_LEARN_H

#include "base/map.h"
#include "parse/pattern.h"

/* Starts zeroed, with pfw_layouts_init called on its layouts. */
typedef struct {
    pfw_patterns patterns;
    uint32_t named_count;
    pfw_arena arena;
    pfw_map columns; /* by path and by number or text */
    unsigned columns_used[2];
    pfw_buf text, members; /* working memory */
} pfw_learner;

/* Adds or widens a pattern for a valid row, whose record is `record` and whose
 * name has the given key. It may decline, so the row need not match afterwards.
 * Returns false if out of memory. */
bool pfw_learn(pfw_learner *learner, pfw_text row, const pfw_object *record, uint64_t name_key);

/* Whether it holds so much that starting afresh is better. */
bool pfw_learner_full(const pfw_learner *learner);

/* Whether a file with other names might find no room for them. */
bool pfw_learner_crowded(const pfw_learner *learner);

/* Drops all patterns, and with them the shapes that chunks point to. */
void pfw_learner_forget(pfw_learner *learner);
void pfw_learner_free(pfw_learner *learner);

#endif
