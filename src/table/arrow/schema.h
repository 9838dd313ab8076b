/*
 * schema.h - the columns and types of a whole trace set.
 *
 * Types follow from the values of all records, so they are the same for every
 * batch, filter and range, and no value is ever forced into a type.
 */
#ifndef PFW_TABLE_ARROW_SCHEMA_H
#define PFW_TABLE_ARROW_SCHEMA_H

#include <pfw/reader.h>
#include <stdatomic.h>

#include "scan/scan.h"
#include "scan/share.h"
#include "table/arrow/columns.h"
#include "table/arrow/query_probe.h"

typedef enum {
    PFW_ARROW_TEXT,
    PFW_ARROW_BOOL,
    PFW_ARROW_INT,
    PFW_ARROW_UINT,
    PFW_ARROW_DOUBLE,
    PFW_ARROW_DECIMAL, /* microseconds, to the nanosecond */
    /* Only compact batches have these. */
    PFW_ARROW_INT32,
    PFW_ARROW_CODES /* of 32 bits, into the batch's own dictionary of texts */
} pfw_arrow_type;

/* Batches and exports share it, and the last to let go frees it. */
typedef struct {
    atomic_size_t holders;
    pfw_map columns;   /* each name to its pfw_column_type, in their order */
    bool is_selection; /* the records may have other columns, which batches leave out */
    bool is_compact;
} pfw_schema;

typedef struct {
    unsigned traits; /* of its values */
    pfw_arrow_type type;
} pfw_column_type;

static inline pfw_arrow_type pfw_schema_type(const pfw_schema *schema, size_t column)
{
    return PFW_VALUE(schema->columns.entries[column], pfw_column_type)->type;
}

/* Takes a pass over the trace. The caller releases *out even after a failure. */
pfw_status pfw_schema_infer(pfw_trace *trace, const pfw_column_choice *choice, pfw_schema **out,
                            pfw_error *err);

/* The same for a share, with the outcome of a read. It also probes a query.
 * Its traits are exact, since only the other shares tell which of them matter. */
pfw_status pfw_schema_infer_parts(pfw_trace *trace, const pfw_column_choice *choice,
                                  pfw_query_probe *probe, const pfw_parts *parts, pfw_schema **out,
                                  pfw_error *err);

/* Schemas that are saved one after another load as that of all their records. */
void pfw_schema_save(const pfw_schema *schema, pfw_buf *out);
pfw_status pfw_schema_load(pfw_text saved, pfw_schema **out, pfw_error *err);

/* One without columns. */
pfw_status pfw_schema_new(pfw_schema **out, pfw_error *err);

/* Adds a column that holds values of the type `least`, and those of the sources, which are columns
 * that `recorded` may have. Its integers have 64 bits, and times with fractions are doubles. */
pfw_status pfw_schema_add_plain(pfw_schema *schema, pfw_text name, pfw_arrow_type least,
                                const pfw_schema *recorded, const pfw_text *sources, size_t count,
                                pfw_error *err);

/* The columns at some places. The caller releases *out even after a failure. */
pfw_status pfw_schema_select(const pfw_schema *schema, const uint32_t *places, size_t count,
                             bool is_compact, pfw_schema **out, pfw_error *err);

/* A column that was asked for by name and is all null is likely a typing mistake. */
void pfw_schema_warn_of_empty_fields(const pfw_schema *schema, const pfw_column_choice *choice,
                                     pfw_trace *trace);

pfw_schema *pfw_schema_hold(pfw_schema *schema);
void pfw_schema_release(pfw_schema *schema); /* accepts NULL */

/* PFW_NEED_* flags. */
unsigned pfw_choice_needs(const pfw_column_choice *choice);

static inline pfw_metadata_use pfw_choice_metadata(const pfw_column_choice *choice)
{
    return choice->only_events ? PFW_METADATA_IGNORED : PFW_METADATA_SELECTED;
}

#endif
