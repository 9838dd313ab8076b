/*
 * parts.h - one trace set, worked on by tasks that share only the files.
 *
 * Each task opens the same paths. A function with `part` and `parts` reads one run of files, as
 * pfw_aggregate_part does, and writes a partial result to an output with no format. Any task may
 * be repeated. Partials are for one release of the library, and not for storage.
 *
 * It serves the Python package, and is neither installed nor exported.
 */
#ifndef PFW_PARTS_H
#define PFW_PARTS_H

#include <pfw/analysis.h>

/* Stands for the release, and the paths, sizes and modification times of the set's files. Never 0.
 */
uint64_t pfw_trace_fingerprint(const pfw_trace *trace);

/* ---- Names ---- */

/* A hash or a rank that its own file does not define costs a pass over the set. After this call
 * the trace looks it up in `names` instead, which is copied. If that is empty, a call that needs
 * them fails with PFW_ENAMES. */
pfw_status pfw_trace_use_names(pfw_trace *trace, pfw_partial names, pfw_error *err);

/* Views need with_records, since they repeat the records that define names. */
pfw_status pfw_names_part(pfw_trace *trace, int with_records, uint32_t part, uint32_t parts,
                          const pfw_output *output, pfw_error *err);

/* Merges the names of neighbouring parts, in their order. */
pfw_status pfw_names_merge(const pfw_partial *partials, size_t count, const pfw_output *output,
                           pfw_error *err);

/* ---- One Arrow schema ---- */

/* Finds the columns that a reader with these options would give. The filter, which may be NULL,
 * changes no column; schema inference asks for the names that it needs, and sees if it matches. */
pfw_status pfw_inference_part(pfw_trace *trace, const pfw_filter *filter,
                              const pfw_read_options *options, uint32_t part, uint32_t parts,
                              const pfw_output *output, pfw_error *err);

/* Writes the set's schema, given all parts in their order, and their filter and options. It gives
 * the warnings and the status of a read, and the reasons why the filter matched nothing. */
pfw_status pfw_inference_finish(pfw_trace *trace, const pfw_filter *filter,
                                const pfw_read_options *options, const pfw_partial *partials,
                                size_t count, const pfw_output *output, pfw_error *err);

/* Makes of that a batch of no rows, for pfw_read_options.like. Unless `columns` is NULL it has
 * only the columns at those places, from 0, and a reader decodes no others. */
pfw_status pfw_inference_batch(pfw_partial schema, const uint32_t *columns, size_t count,
                               pfw_piece **like, pfw_error *err);

/* ---- The index ---- */

/* Writes, uncommitted, the entries that are missing, or all if force is nonzero, beside their
 * store. It takes no lock and changes no store. *files is how many it wrote. */
pfw_status pfw_index_part(pfw_trace *trace, int force, uint32_t part, uint32_t parts,
                          const pfw_output *output, uint64_t *files, pfw_error *err);

/* Commits what some parts wrote, which uses it up. A pfw_index_build afterwards reports damage
 * and files that were left out. */
pfw_status pfw_index_commit(pfw_trace *trace, const pfw_partial *partials, size_t count,
                            pfw_error *err);

#endif
