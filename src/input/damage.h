/* damage.h - what is wrong inside a file, and where. */
#ifndef PFW_INPUT_DAMAGE_H
#define PFW_INPUT_DAMAGE_H

#include "base/buf.h"

typedef enum {
    /* Of one row. */
    PFW_DAMAGE_REPAIRED,
    PFW_DAMAGE_LOST,
    PFW_DAMAGE_TOO_LONG,
    PFW_DAMAGE_TOO_DEEP,
    /* Of the file. */
    PFW_DAMAGE_TRUNCATED,
    PFW_DAMAGE_CORRUPT,
    PFW_DAMAGE_CHECKSUM,
    PFW_DAMAGE_TRAILING_BYTES,
    PFW_DAMAGE_EMPTY,
    PFW_DAMAGE_UNFINISHED,
    PFW_DAMAGE_KINDS
} pfw_damage_kind;

enum { PFW_DAMAGE_PLACES = 1000 }; /* kept for each kind; the rest are only counted */

typedef struct {
    uint64_t kind;
    uint64_t offset; /* in the decompressed text */
    uint64_t line;   /* from 1 */
    uint64_t row;
} pfw_damage_place;

/* A zeroed one is ready. */
typedef struct {
    uint64_t counts[PFW_DAMAGE_KINDS];
    pfw_buf places; /* of pfw_damage_place; in file order within each kind */
} pfw_damage;

void pfw_damage_add(pfw_damage *damage, pfw_damage_place place);
bool pfw_damage_any(const pfw_damage *damage);

/* Keeps only what lies before a row. */
void pfw_damage_cut(pfw_damage *damage, uint64_t row);

const char *pfw_damage_name(pfw_damage_kind kind);
const char *pfw_damage_cause(pfw_damage_kind kind);

/* Whether this kind means that records are missing or may be wrong. */
bool pfw_damage_loses(pfw_damage_kind kind);

/* Appends one sentence on a kind: how often, on which lines, and the cause. */
void pfw_damage_describe(const pfw_damage *damage, pfw_damage_kind kind, pfw_buf *out);

#endif
