/*
 * events.h - a chunk with its meaning: fields as users name them.
 *
 * Dialects end here. Nothing above knows that a phase was a number, a time was
 * in nanoseconds, or a name stood behind a hash. Failures are recorded in the
 * chunk; a function then returns NULL or a missing value.
 */
#ifndef PFW_EVENT_EVENTS_H
#define PFW_EVENT_EVENTS_H

#include "event/context.h"

/* Where the facts for one file come from. */
typedef struct {
    pfw_context *so_far;             /* has this chunk and all before it; may be NULL */
    bool in_microseconds;            /* known without a context */
    bool counts_from_zero;           /* every ts does; likewise */
    bool starts_are_plausible;       /* in this chunk, and known without reading them */
    bool lacks_paths;                /* the contexts were made without PFW_NEED_PATHS */
    const struct pfw_job_model *job; /* with PFW_NEED_JOB */
    const char *path;
    int64_t rank_in_name; /* -1 if the file's name has none */

    /* Complete contexts, which may cost a pass over the file or over all files. */
    pfw_status (*whole_file)(void *owner, pfw_context **out, pfw_error *err);
    pfw_status (*whole_set)(void *owner, pfw_context **out, pfw_error *err);
    void *owner;
} pfw_fact_source;

typedef struct {
    pfw_chunk *chunk;
    const uint8_t *roles; /* by shape */
    uint64_t first_row;   /* in the file */
    pfw_fact_source facts;
    pfw_buf *key;                /* working memory */
    bool reads_marks;            /* as events; see pfw_bind_mark */
    struct pfw_hash_memo *paths; /* what the chunk's hashes of files mean; starts NULL */
    size_t path_slots;
    bool ranks_checked, ranks_may_change; /* within the chunk; start false */
} pfw_events;

static inline pfw_role pfw_row_role(const pfw_events *events, uint32_t row)
{
    return (pfw_role)events->roles[events->chunk->shape_of[row]];
}

/* The rows in [first, end) that are events, or that are any record. */
pfw_selection pfw_events_between(pfw_events *events, uint32_t first, uint32_t end,
                                 bool with_metadata);

/* The field at a path, else under args, else the derived field of that name. */
const pfw_field *pfw_events_field(pfw_events *events, pfw_text path);

/* The same for one shape, without derived fields: times are microseconds and
 * phases are letters. */
pfw_binding pfw_events_bind(pfw_events *events, const pfw_shape *shape, pfw_text path);

/* For one shape, with derived fields. */
pfw_binding pfw_events_bind_any(pfw_events *events, const pfw_shape *shape, pfw_text path);

/* What pfw_events_field will ask of the context: PFW_NEED_* flags. */
unsigned pfw_path_needs(pfw_text path);

/* Appends the names of the derived fields, as in a sentence. */
void pfw_list_derived(pfw_buf *out);

bool pfw_path_is_derived(pfw_text path);
bool pfw_path_is_time(pfw_text path);
bool pfw_path_is_hash(pfw_text path);

/* Whether the field is a number by nature, even where a tracer quoted it. */
bool pfw_path_is_numeric(pfw_text path);

/* The file's complete context, or else its partial one if that will do. */
pfw_context *pfw_events_context(pfw_events *events, bool complete);

#endif
