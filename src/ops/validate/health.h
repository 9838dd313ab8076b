/* health.h - what pfw_validate finds out about one file's records. */
#ifndef PFW_OPS_VALIDATE_HEALTH_H
#define PFW_OPS_VALIDATE_HEALTH_H

#include "scan/scan.h"
#include "table/builder.h"

/* Traits that any record of a file has shown. */
enum {
    PFW_SEEN_TRACER = 1 << 0, /* a record of DFTracer's own */
    PFW_SEEN_QUOTED = 1 << 1,
    PFW_SEEN_NUMERIC_PHASE = 1 << 2,
    PFW_SEEN_INLINE_NAMES = 1 << 3,
    PFW_SEEN_HASH_16 = 1 << 4,
    PFW_SEEN_HASH_64 = 1 << 5,
    PFW_SEEN_HASH_128 = 1 << 6,
    PFW_SEEN_HASH_HEX = 1 << 7,
    PFW_SEEN_COUNTERS = 1 << 8,
    PFW_SEEN_AGGREGATES = 1 << 9,
    PFW_SEEN_CALLS = 1 << 10,
    PFW_SEEN_CALL_ARGS = 1 << 11
};

/* Sums over chunks. */
typedef struct {
    unsigned seen;
    uint64_t starts, ends;
    uint64_t implausible_times, first_implausible_line;
    uint64_t inexact_aggregates;
} pfw_inspection;

typedef struct {
    const char *path;
    const pfw_error *error;
    const pfw_report *report;
    pfw_inspection tally;
    uint64_t undefined_hashes;
    bool is_recent;
    bool is_continued; /* in another file, which has the process's end */
} pfw_health;

/* inspect.c: adds a chunk to a tally, and each hash that has no definition to
 * a set. Failures are recorded in the chunk. */
void pfw_inspect(const pfw_selected_chunk *selected, pfw_inspection *tally, pfw_map *undefined);

/* present.c */
bool pfw_health_is_damaged(const pfw_health *health);
void pfw_health_json(const pfw_health *health, pfw_buf *out);
void pfw_health_columns(pfw_table_builder *table);
void pfw_health_row(const pfw_health *health, pfw_table_builder *table);
void pfw_health_text(const pfw_health *health, pfw_buf *out);

#endif
