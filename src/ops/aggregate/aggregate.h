/* aggregate.h - an aggregation and its results. Private to this folder. */
#ifndef PFW_OPS_AGGREGATE_AGGREGATE_H
#define PFW_OPS_AGGREGATE_AGGREGATE_H

#include <pfw/analysis.h>

#include "exec/fold/fold.h"
#include "output/writer.h"
#include "table/select.h"

/* The places of the default key's parts. Group keys follow them. */
enum {
    PFW_AT_TYPE,
    PFW_AT_CAT,
    PFW_AT_NAME,
    PFW_AT_PID,
    PFW_AT_TID,
    PFW_AT_HOST,
    PFW_AT_FILE,
    PFW_AT_BUCKET,
    PFW_DEFAULT_PARTS
};

/* The parts that follow a default key and its group keys: the names behind its hashes, and for
 * trace events the rank. */
enum { PFW_HIDDEN_HOST, PFW_HIDDEN_FILE, PFW_HIDDEN_RANK, PFW_HIDDEN_PARTS };

typedef enum { PFW_AS_COUNTERS, PFW_AS_SPANS, PFW_AS_ASYNC } pfw_event_format;

typedef struct {
    pfw_text name;
    pfw_id id; /* 0 if no event had it */
} pfw_metric_name;

typedef struct {
    pfw_text event, field, label;
} pfw_boundary;

typedef struct {
    pfw_table_select select; /* has the result */
    pfw_event_format event_format;
    bool has_default_key, tracks_parents, is_filtered;
    size_t first_group_key; /* among the key's parts */
    size_t shown_parts;     /* any others follow, as PFW_HIDDEN_* */
    bool has_many_hosts;
    bool is_text[PFW_MOST_KEY_PARTS];
    pfw_percentiles percentiles;
    pfw_field_list by, group_keys, metric_fields;
    pfw_buf boundaries; /* of pfw_boundary */

    pfw_dictionary dictionary;
    pfw_fold fold;
    pfw_buf metrics;  /* of pfw_metric_name, sorted by name */
    pfw_buf headings; /* of pfw_heading */
    struct pfw_lineage *lineage;
    pfw_arena arena;
} pfw_aggregation;

static inline size_t pfw_boundary_count(const pfw_aggregation *a)
{
    return PFW_LENGTH(&a->boundaries, pfw_boundary);
}

/* A file that stands for a host is named only where it has to be told from others. */
static inline pfw_value pfw_key_value(const pfw_aggregation *a, const pfw_group *group, size_t part)
{
    pfw_value value = pfw_dictionary_value(&a->dictionary, group->key[part]);
    if (value.kind != PFW_NESTED || a->fold.parts[part].kind != PFW_PART_HOST_KEY)
        return value;
    value.kind = PFW_STRING;
    return a->has_many_hosts ? value : PFW_NO_VALUE;
}

/* The group of a row of the result. */
static inline const pfw_group *pfw_result_group(const pfw_aggregation *a, size_t row)
{
    return a->fold.groups.rows[a->select.rows[row]];
}

/* The place of a field in the key, or -1. */
static inline int pfw_place_in_key(const pfw_aggregation *a, const char *path)
{
    for (size_t i = 0; i < a->fold.part_count; i++)
        if (pfw_text_is(a->fold.parts[i].path, path))
            return (int)i;
    return -1;
}

static inline int pfw_place_of_hashes(const pfw_aggregation *a, pfw_fact_kind kind)
{
    return pfw_place_in_key(a, kind == PFW_FACT_HOST ? "hhash" : "fhash");
}

/* The name of a row's host or file, with the default key. 0 if it is unknown. */
static inline pfw_id pfw_name_in_key(const pfw_aggregation *a, const pfw_group *group,
                                     pfw_fact_kind kind)
{
    return group->key[a->shown_parts + (kind == PFW_FACT_HOST ? PFW_HIDDEN_HOST : PFW_HIDDEN_FILE)];
}

/* collisions.c */

/* Where one hash of a default key stands for several names, puts the names in its place. */
pfw_status pfw_settle_collisions(pfw_aggregation *a, pfw_trace *trace, pfw_error *err);

/* columns.c */

/* Makes the result from the groups that the fold holds now. */
pfw_status pfw_aggregation_lay_out(pfw_aggregation *a, pfw_error *err);

/* lineage.c: what events outside the filter say of the rows' processes and hashes. */

pfw_status pfw_parse_boundaries(pfw_aggregation *a, const char *list, pfw_error *err);

/* Takes a pass over the few records concerned. With for_trace, also finds parents and names. */
pfw_status pfw_find_lineage(pfw_aggregation *a, pfw_trace *trace, bool for_trace, pfw_error *err);
void pfw_lineage_free(struct pfw_lineage *lineage);

/* Each is missing if there is none. */
pfw_value pfw_boundary_label(const pfw_aggregation *a, size_t boundary, const pfw_group *group);
pfw_value pfw_parent_pid(const pfw_aggregation *a, const pfw_group *group);

/* The name behind a hash in a key that the user chose. Missing if it has none, or collides. */
pfw_value pfw_name_of_hash(const pfw_aggregation *a, pfw_fact_kind kind, pfw_id hash,
                           bool *collides);

/* Appends the members of {LABEL:{VALUE:{ts,te}}}. */
void pfw_put_boundary_ranges(const pfw_aggregation *a, pfw_buf *out);

/* events.c: failures go to the writer. */
void pfw_write_as_trace(const pfw_aggregation *a, pfw_trace *trace, pfw_writer *writer);

#endif
