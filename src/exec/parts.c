/* parts.c - the names, the schema and the index of a set, made in parts. */
#include <pfw/internal/parts.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/options.h"
#include "model/prepare.h"
#include "output/writer.h"
#include "table/arrow/piece.h"

uint64_t pfw_trace_fingerprint(const pfw_trace *trace)
{
    uint64_t hash = pfw_hash(pfw_text_of(PFW_VERSION), 0);
    for (size_t i = 0; trace && i < trace->file_count; i++) {
        const pfw_file *file = trace->all[i].file;
        hash = pfw_mix(hash + file->stamp.size) + (uint64_t)file->stamp.modified_ns;
        hash = pfw_hash(pfw_text_of(file->path), hash);
    }
    return hash | 1;
}

static pfw_text bytes_of(pfw_partial partial)
{
    return partial.data ? (pfw_text){partial.data, partial.size} : pfw_text_of("");
}

static const char *path_of(const pfw_output *output)
{
    pfw_output whole;
    return pfw_options_read(&whole, sizeof whole, output, NULL) == PFW_OK ? whole.path : NULL;
}

/* Gives no warnings, since another call will. */
static pfw_status scan_part(pfw_trace *trace, pfw_consumer consumer, uint32_t part, uint32_t parts,
                            const pfw_output *output, pfw_error *err)
{
    uint8_t *uses = NULL;
    PFW_TRY(pfw_trace_begin(trace, path_of(output), err));
    PFW_TRY(pfw_choose_part(trace, part, parts, &uses, err));
    consumer.share = &(pfw_share){.uses = uses};
    consumer.quiet = true;
    pfw_status st = pfw_scan(trace, &consumer, NULL, err);
    free(uses);
    return st;
}

/* ---- Names ---- */

pfw_status pfw_trace_use_names(pfw_trace *trace, pfw_partial names, pfw_error *err)
{
    if (!trace)
        return pfw_fail(err, PFW_EINVAL, "no trace given");
    PFW_TRY(pfw_refuse_team(trace, err));
    trace->names = pfw_arena_copy(&trace->arena, bytes_of(names));
    return trace->names.data ? PFW_OK : pfw_fail_memory(err);
}

static pfw_status deliver_names(pfw_context *set, const pfw_output *output, pfw_status st,
                                pfw_error *err)
{
    pfw_buf bytes = {0};
    if (st == PFW_OK)
        pfw_context_put(set, &bytes);
    pfw_context_free(set);
    return pfw_write_partial(&bytes, output, st, err);
}

pfw_status pfw_names_part(pfw_trace *trace, int with_records, uint32_t part, uint32_t parts,
                          const pfw_output *output, pfw_error *err)
{
    unsigned needs = with_records ? PFW_NEED_RECORDS : PFW_NEED_FACTS;
    pfw_context *set = pfw_context_new(needs, false);
    if (!set)
        return pfw_fail_memory(err);
    pfw_consumer consumer = {
        .needs = needs, .reads = PFW_READS_CONTEXTS, .end_file = pfw_absorb_file, .state = set};
    return deliver_names(set, output, scan_part(trace, consumer, part, parts, output, err), err);
}

pfw_status pfw_names_merge(const pfw_partial *partials, size_t count, const pfw_output *output,
                           pfw_error *err)
{
    pfw_context *set = pfw_context_new(PFW_NEED_RECORDS, false);
    pfw_status st = set ? PFW_OK : pfw_fail_memory(err);
    for (size_t i = 0; i < count && st == PFW_OK; i++)
        st = pfw_take_names(set, bytes_of(partials[i]), err);
    return deliver_names(set, output, st, err);
}

/* ---- The schema ---- */

typedef struct {
    pfw_field_list fields;
    pfw_column_choice choice;
    pfw_plan plan;
    pfw_query_probe probe;
    pfw_schema *schema;
} inference;

/* Fills a zeroed inference, which the caller frees in any case. */
static pfw_status infer(inference *s, pfw_trace *trace, const pfw_filter *filter,
                        const pfw_read_options *given, const pfw_output *output,
                        const pfw_parts *parts, pfw_error *err)
{
    pfw_read_options options;
    PFW_TRY(pfw_prepare(trace, filter, path_of(output), &s->plan, err));
    PFW_TRY(pfw_options_read(&options, sizeof options, given, err));
    if (options.compact)
        return pfw_fail(err, PFW_EINVAL, "a survey gives no compact types");
    s->choice = (pfw_column_choice){.flatten = options.flatten,
                                    .normalize = options.normalize,
                                    .fields = options.columns ? &s->fields : NULL};
    if (options.columns && options.normalize)
        return pfw_fail(err, PFW_EINVAL, "choose either columns or the normalized ones");
    if (options.columns)
        PFW_TRY(pfw_field_list_parse(&s->fields, pfw_text_of(options.columns), err));
    PFW_TRY(pfw_query_probe_start(&s->probe, &s->plan.query, !options.as_view, err));
    return pfw_schema_infer_parts(trace, &s->choice, &s->probe, parts, &s->schema, err);
}

static void free_inference(inference *s)
{
    pfw_schema_release(s->schema);
    pfw_query_probe_free(&s->probe);
    pfw_plan_free(&s->plan);
    pfw_field_list_free(&s->fields);
}

pfw_status pfw_inference_part(pfw_trace *trace, const pfw_filter *filter,
                              const pfw_read_options *options, uint32_t part, uint32_t parts,
                              const pfw_output *output, pfw_error *err)
{
    inference s = {0};
    pfw_buf bytes = {0};
    pfw_status st = infer(&s, trace, filter, options, output,
                          &(pfw_parts){.part = part, .parts = parts, .out = &bytes}, err);
    free_inference(&s);
    return pfw_write_partial(&bytes, output, st, err);
}

pfw_status pfw_inference_finish(pfw_trace *trace, const pfw_filter *filter,
                                const pfw_read_options *options, const pfw_partial *partials,
                                size_t count, const pfw_output *output, pfw_error *err)
{
    inference s = {0};
    pfw_buf bytes = {0};
    pfw_status st = infer(&s, trace, filter, options, output,
                          &(pfw_parts){.partials = partials, .count = count}, err);
    pfw_status written = st;
    if (s.schema && pfw_scan_completed(st)) {
        pfw_schema_warn_of_empty_fields(s.schema, &s.choice, trace);
        pfw_schema_save(s.schema, &bytes);
        written = pfw_query_probe_report(&s.probe, trace, err);
    }
    free_inference(&s);
    PFW_TRY(pfw_write_partial(&bytes, output, written, err));
    return st;
}

pfw_status pfw_inference_batch(pfw_partial saved, const uint32_t *columns, size_t count,
                               pfw_piece **like, pfw_error *err)
{
    pfw_schema *all = NULL, *some = NULL;
    *like = NULL;
    pfw_status st = pfw_schema_load(bytes_of(saved), &all, err);
    if (st == PFW_OK && columns)
        st = pfw_schema_select(all, columns, count, false, &some, err);
    if (st == PFW_OK &&
        (!(*like = pfw_piece_of_rows(some ? some : all, 0)) || !pfw_piece_seal(*like))) {
        pfw_piece_free(*like);
        *like = NULL;
        st = pfw_fail_memory(err);
    }
    pfw_schema_release(some);
    pfw_schema_release(all);
    return st;
}

/* ---- The index ---- */

static pfw_status check_writable(const pfw_trace *trace, pfw_error *err)
{
    return trace ? pfw_check_index_writing(trace, err) : PFW_OK;
}

/* An index that is only a by-product may fail to be written. */
static bool is_asked_for(const pfw_trace *trace)
{
    return trace->options.index_mode == PFW_INDEX_CREATE || trace->options.index_dir;
}

static pfw_status check_written(const pfw_trace *trace, const pfw_stores_result *result,
                                pfw_error *err)
{
    if (result->write_error.code == PFW_OK || !is_asked_for(trace))
        return PFW_OK;
    pfw_error_within(err, &result->write_error,
                     "cannot write the index; name a writable place that all workers share");
    return result->write_error.code;
}

static pfw_status count_uncommitted(void *files, const pfw_file_end *end, pfw_error *err)
{
    (void)err;
    *(uint64_t *)files += end->indexed_now;
    return PFW_OK;
}

pfw_status pfw_index_part(pfw_trace *trace, int force, uint32_t part, uint32_t parts,
                          const pfw_output *output, uint64_t *files, pfw_error *err)
{
    PFW_TRY(check_writable(trace, err));
    pfw_buf uncommitted = {0}, copy = {0};
    pfw_stores_result result = {0};
    uint64_t count = 0;
    pfw_consumer consumer = {.index.rebuild = force,
                             .index.result = &result,
                             .index.uncommitted = &uncommitted,
                             .end_file = count_uncommitted,
                             .state = &count};
    pfw_status st = scan_part(trace, consumer, part, parts, output, err);
    if (st == PFW_OK)
        st = uncommitted.failed ? pfw_fail_memory(err) : check_written(trace, &result, err);
    pfw_buf_text(&copy, pfw_buf_view(&uncommitted));
    if ((st = pfw_write_partial(&copy, output, st, err)) != PFW_OK)
        pfw_stores_discard(pfw_buf_view(&uncommitted));
    pfw_buf_free(&uncommitted);
    if (files)
        *files = count;
    return st;
}

pfw_status pfw_index_commit(pfw_trace *trace, const pfw_partial *partials, size_t count,
                            pfw_error *err)
{
    PFW_TRY(check_writable(trace, err));
    PFW_TRY(pfw_trace_begin(trace, NULL, err));
    pfw_buf uncommitted = {0};
    for (size_t i = 0; i < count; i++)
        pfw_buf_text(&uncommitted, bytes_of(partials[i]));
    pfw_stores_options options = pfw_stores_options_for(trace, is_asked_for(trace));
    pfw_stores_result result = {0};
    pfw_status st = uncommitted.failed
                        ? pfw_fail_memory(err)
                        : pfw_stores_commit(&options, pfw_buf_view(&uncommitted), &result, err);
    pfw_stores_discard(pfw_buf_view(&uncommitted));
    pfw_buf_free(&uncommitted);
    return st == PFW_OK ? check_written(trace, &result, err) : st;
}
