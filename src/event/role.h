/* role.h - what kind of record a shape holds, in every dialect. */
#ifndef PFW_EVENT_ROLE_H
#define PFW_EVENT_ROLE_H

#include "chunk/field.h"
#include "input/provenance.h"

typedef enum {
    PFW_ROLE_NONE, /* no record */
    PFW_ROLE_EVENT,
    PFW_ROLE_START, /* the tracer's own first and last events */
    PFW_ROLE_END,
    PFW_ROLE_METADATA,   /* any that is not listed below */
    PFW_ROLE_PROVENANCE, /* true of its own file alone, so no copy takes it over */
    PFW_ROLE_LOSSES,     /* what the sources of a copy had lost */
    PFW_ROLE_PROCESS,    /* PR: a rank, or something else about a process */
    PFW_ROLE_SETTING,    /* CM: the time unit, or a user's key */
    PFW_ROLE_HOST,       /* HH, FH and SH, which define hashes */
    PFW_ROLE_FILE,
    PFW_ROLE_STRING
} pfw_role;

static inline bool pfw_role_is_event(pfw_role role)
{
    return role >= PFW_ROLE_EVENT && role <= PFW_ROLE_END;
}

static inline bool pfw_role_is_metadata(pfw_role role)
{
    return role >= PFW_ROLE_METADATA;
}

static inline bool pfw_role_defines_hash(pfw_role role)
{
    return role >= PFW_ROLE_HOST;
}

/* Whether this is metadata that a copy takes over. It states its own provenance and losses. */
static inline bool pfw_role_is_copied(pfw_role role, bool with_definitions)
{
    return pfw_role_is_metadata(role) && role != PFW_ROLE_PROVENANCE && role != PFW_ROLE_LOSSES &&
           (with_definitions || !pfw_role_defines_hash(role));
}

/* Each shape's pfw_role, in scratch memory; NULL after a failure. */
const uint8_t *pfw_chunk_roles(pfw_chunk *chunk);

/* A numeric phase as its letter; any other value unchanged. */
pfw_value pfw_phase_letter(pfw_value ph);

/* A shape's phase if that is one letter, else 0. */
char pfw_shape_phase(pfw_chunk *chunk, const pfw_shape *shape);

/* The hash or the name by which a record gives its host. */
pfw_binding pfw_bind_host_key(pfw_chunk *chunk, const pfw_shape *shape);

#endif
