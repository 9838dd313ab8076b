/*
 * pattern.h - a shape compiled for matching, and the kernels that match it.
 *
 * A kernel accepts a row only if the general reader would accept it and find
 * the same values. It may turn down any row: that only costs time.
 */
#ifndef PFW_PARSE_PATTERN_H
#define PFW_PARSE_PATTERN_H

#include "parse/layout.h"

/* Kernels read this far before the text, and the same number of NULs after it. */
enum { PFW_TEXT_PADDING = PFW_LINE_WINDOW };

enum {
    PFW_MAX_RECORD = 64 << 20,
    PFW_NAME_SEARCH = 256, /* bytes of a row in which to look for its name */
    PFW_NAME_HASHED = 1024 /* bytes of a name that tell it from others */
};

typedef enum {
    PFW_STEP_INTEGER,
    PFW_STEP_STRING,
    PFW_STEP_DECIMAL,
    PFW_STEP_NUMBER,
    PFW_STEP_ARRAY,
    PFW_STEP_END
} pfw_step_type;

/* Constant text, then a value. */
typedef struct {
    const char *text;
    uint32_t size;
    uint32_t last_bits; /* one for each byte of text in its last block of 32 */
    uint8_t type;       /* a pfw_step_type */
    uint8_t scale;      /* of a decimal */
    uint8_t column;
    uint16_t depth; /* the brackets around an array */
} pfw_step;

typedef struct pfw_pattern {
    struct pfw_pattern *next; /* in its chain */
    uint64_t name_key;        /* see pfw_kernel.name_key; 0 if the name is a slot */
    uint64_t skeleton;        /* a hash of what no slot can take */
    const pfw_shape *shape;
    uint64_t chunk_serial; /* of the chunk in which its shape has the number shape_id */
    uint16_t shape_id;
    bool is_line;    /* each of its rows is one whole line */
    bool is_retired; /* it has left its chain, so its layouts are to go too */
    pfw_step steps[];
} pfw_pattern;

enum { PFW_NAME_CHAINS = 1 << 12 };

/* Each chain has its most recently used pattern first. */
typedef struct {
    pfw_pattern *named[PFW_NAME_CHAINS];
    pfw_pattern *unnamed;
    uint64_t chunk_serial; /* changes with every chunk */
    pfw_layouts layouts;
    bool after_line; /* the last row was a whole line, so the next one is tried as such */
} pfw_patterns;

static inline pfw_pattern **pfw_chain_for(pfw_patterns *patterns, uint64_t name_key)
{
    return name_key ? &patterns->named[name_key >> 52] : &patterns->unnamed;
}

typedef struct {
    /* A hash of the name in the row at p, found without parsing; 0 if there is none. */
    uint64_t (*name_key)(const char *p);

    /* Adds rows from p on to the chunk, whose source they lie in, until one fits
     * no pattern or the chunk has row_limit. Returns where it stopped. */
    const char *(*match_rows)(pfw_patterns *patterns, pfw_chunk *chunk, uint32_t row_limit,
                              const char *p, const char *end);

    /* A parsed chunk's `load`: converts the values of the rows that a layout matched. */
    void (*convert)(pfw_chunk *chunk, unsigned column);
} pfw_kernel;

const pfw_kernel *pfw_portable_kernel(void);

/* Each is NULL if the build or the CPU lacks it. */
const pfw_kernel *pfw_avx2_kernel(void);
const pfw_kernel *pfw_neon_kernel(void);

static inline const pfw_kernel *pfw_simd_kernel(void)
{
    return pfw_avx2_kernel() ? pfw_avx2_kernel() : pfw_neon_kernel();
}

#endif
