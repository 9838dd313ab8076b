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
    PFW_DAMAGE_HEADER,
    PFW_DAMAGE_UNREADABLE, /* only ever inherited */
    PFW_DAMAGE_KINDS
} pfw_damage_kind;

enum { PFW_DAMAGE_PLACES = 1000 }; /* kept for each kind; the rest are only counted */

typedef struct {
    uint64_t kind;
    uint64_t offset; /* in the decompressed text */
    uint64_t line;   /* from 1 */
    uint64_t row;
    uint64_t inherited; /* how many, if this is only a copy's record of them */
} pfw_damage_place;

/* A zeroed one is ready. */
typedef struct {
    uint64_t counts[PFW_DAMAGE_KINDS];
    uint64_t inherited[PFW_DAMAGE_KINDS]; /* of those: from the sources of a copy */
    pfw_buf places;                       /* of pfw_damage_place; in file order within each kind */
} pfw_damage;

void pfw_damage_add(pfw_damage *damage, pfw_damage_place place);
bool pfw_damage_any(const pfw_damage *damage);

/* Keeps only what lies before a row. */
void pfw_damage_cut(pfw_damage *damage, uint64_t row);

const char *pfw_damage_name(pfw_damage_kind kind);
const char *pfw_damage_cause(pfw_damage_kind kind);

/* Whether this kind means that records are missing or may be wrong. */
bool pfw_damage_loses(pfw_damage_kind kind);

/* Whether a file that is still being written can look like this. */
static inline bool pfw_damage_is_early_end(pfw_damage_kind kind)
{
    return kind == PFW_DAMAGE_EMPTY || kind == PFW_DAMAGE_TRUNCATED ||
           kind == PFW_DAMAGE_UNFINISHED;
}

/* Whether the file itself has damage of such a kind. */
bool pfw_damage_ends_early(const pfw_damage *damage);

/* What is said of such a file if pfw_file_is_recent. */
#define PFW_MAY_BE_RUNNING "modified in the last few minutes, so the job may still be running"

/* Whether it lies in the gzip data, so that the text alone does not show it. */
static inline bool pfw_damage_is_in_gzip(pfw_damage_kind kind)
{
    return (kind >= PFW_DAMAGE_TRUNCATED && kind <= PFW_DAMAGE_TRAILING_BYTES) ||
           kind == PFW_DAMAGE_HEADER;
}

/* Appends one sentence on a kind: how often, on which lines, and the cause. */
void pfw_damage_describe(const pfw_damage *damage, pfw_damage_kind kind, bool is_recent,
                         pfw_buf *out);

/* The damage that a copy inherits, by kind. A zeroed one is none. */
typedef struct {
    uint64_t counts[PFW_DAMAGE_KINDS];
} pfw_losses;

/* What begins the comment of a gzip member that lists losses. */
#define PFW_LOSSES_COMMENT "pfwkit_losses "

void pfw_losses_add(pfw_losses *losses, const pfw_damage *damage);
bool pfw_losses_any(const pfw_losses *losses);

/* As words such as "lost=3 truncated=1", which every stored format uses. */
enum { PFW_LOSSES_TEXT = 256 };
const char *pfw_losses_write(const pfw_losses *losses, char out[PFW_LOSSES_TEXT]);
pfw_losses pfw_losses_read(pfw_text words);

#endif
