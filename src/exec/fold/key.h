/*
 * key.h - follows a fold's key from row to row, and finds its group. Private to this folder.
 *
 * Turning a value into an id is slow, and more so a hash into the id of its name. So within a chunk
 * each cell of a stored column is looked up once, and within a file each hash.
 */
#ifndef PFW_EXEC_FOLD_KEY_H
#define PFW_EXEC_FOLD_KEY_H

#include "exec/fold/fold.h"

/* What a value of one part was given. */
typedef struct {
    int64_t bits;     /* its cell, its number, or the address of its text */
    uint64_t source;  /* its part, and how to read those bits */
    pfw_group *group; /* the last whose key had it; may be NULL */
    pfw_id id;
} pfw_id_memo;

/* A worker's memos of the hashes in whole files. Starts zeroed. */
typedef struct {
    pfw_id_memo *memos;
} pfw_name_memos;

/* Call it whenever groups are freed. */
void pfw_name_memos_free(pfw_name_memos *names);

/* A part that differs between the rows of a shape. */
typedef struct {
    uint8_t part;
    pfw_key_style style;
    pfw_binding binding;
    pfw_binding stored; /* the column that decides it in a stored chunk; else a constant */
    uint64_t source;
    pfw_value last;
    int64_t last_cell;
    bool has_last_cell;
} pfw_varying_part;

/* Starts zeroed, with the first members set. `selected` and `names` may be NULL if no part varies.
 */
typedef struct {
    pfw_groups *groups;
    pfw_interner *interner;
    const pfw_selected_chunk *selected;
    pfw_name_memos *names;

    pfw_id ids[PFW_MOST_KEY_PARTS];
    pfw_varying_part varying[PFW_MOST_KEY_PARTS];
    size_t varying_count;
    pfw_id_memo *memos, *latest, *latest_name; /* the last two changed the key last; may be NULL */
    size_t memo_count;
} pfw_fold_key_state;

/* For each part of each shape, after varying_count was set to 0. */
void pfw_key_bind(pfw_fold_key_state *key, size_t part, pfw_binding binding, pfw_key_style style);

void pfw_key_set(pfw_fold_key_state *key, size_t part, pfw_value value, pfw_key_style style);

/* Reads a part's value in a row, and returns whether it may have changed. */
bool pfw_key_read(pfw_fold_key_state *key, pfw_varying_part *varying, uint32_t row);

/* The same for all parts. */
static inline bool pfw_key_follow(pfw_fold_key_state *key, uint32_t row)
{
    bool changed = false;
    for (pfw_varying_part *v = key->varying; v < key->varying + key->varying_count; v++)
        if (!v->has_last_cell || v->stored.cells[row] != v->last_cell)
            changed |= pfw_key_read(key, v, row);
    return changed;
}

/* NULL if out of memory. */
pfw_group *pfw_key_group(pfw_fold_key_state *key);

#endif
