/*
 * only_copy.c - keeps --force from replacing events that are nowhere else.
 *
 * Earlier output names its sources, and also theirs if they were copies themselves.
 * The latter are accounted for by the input that names them too.
 */
#include "reshape/stage.h"

typedef struct {
    pfw_keyset named;           /* by the earlier output */
    pfw_keyset present;         /* of those */
    const char *const *earlier; /* its paths */
    const char *at_risk;
} audit;

typedef pfw_status (*file_visitor)(void *state, const pfw_file_end *end, pfw_error *err);

static pfw_status read_reports(const pfw_trace *like, const pfw_buf *paths, file_visitor visit,
                               audit *a, pfw_error *err)
{
    pfw_options options = {.struct_size = sizeof options,
                           .threads = like->options.threads,
                           .index_mode = PFW_INDEX_OFF,
                           .cancel = like->options.cancel};
    if (!paths->size || paths->failed)
        return pfw_buf_check(paths, err);
    pfw_trace *trace;
    PFW_TRY(pfw_trace_open(PFW_ITEMS(paths, const char *), PFW_LENGTH(paths, const char *),
                           &options, &trace, err));
    pfw_status st = pfw_trace_begin(trace, NULL, err);
    if (st == PFW_OK)
        st = pfw_scan(trace, &(pfw_consumer){.quiet = true, .end_file = visit, .state = a}, NULL,
                      err);
    pfw_trace_close(trace);
    return st;
}

static pfw_status add_sources(pfw_keyset *set, const pfw_report *report, pfw_error *err)
{
    for (size_t i = 0; i < PFW_LENGTH(&report->sources, uint64_t); i++)
        pfw_keyset_add(set, PFW_ITEMS(&report->sources, uint64_t)[i]);
    return pfw_buf_check(&set->keys, err);
}

static pfw_status note_output(void *state, const pfw_file_end *end, pfw_error *err)
{
    audit *a = state;
    if (!a->at_risk && (end->error || (end->report->events && !end->report->sources.size)))
        a->at_risk = a->earlier[end->input];
    return add_sources(&a->named, end->report, err);
}

static pfw_status note_input(void *state, const pfw_file_end *end, pfw_error *err)
{
    return add_sources(&((audit *)state)->present, end->report, err);
}

static bool is_all_present(const audit *a)
{
    for (size_t i = 0; i < pfw_keyset_count(&a->named); i++)
        if (!pfw_keyset_has(&a->present, PFW_ITEMS(&a->named.keys, uint64_t)[i]))
            return false;
    return true;
}

static pfw_status find_sources(audit *a, const pfw_trace *trace, pfw_error *err)
{
    pfw_buf sources = {0};
    for (size_t i = 0; i < trace->input_count; i++) {
        const pfw_file *file = trace->inputs[i].file;
        uint64_t id = pfw_source_id(pfw_base_name(file->path), file->stamp.size);
        if (file->is_pipe || file->is_stdin || !pfw_keyset_has(&a->named, id))
            continue;
        pfw_keyset_add(&a->present, id);
        pfw_buf_add(&sources, (const void *)&file->path, sizeof file->path);
    }
    pfw_status st = pfw_buf_check(&a->present.keys, err);
    if (st == PFW_OK && !is_all_present(a))
        st = read_reports(trace, &sources, note_input, a, err);
    pfw_buf_free(&sources);
    return st;
}

pfw_status pfw_spare_only_copies(const pfw_stage *stage, pfw_trace *trace,
                                 bool (*is_replaced)(void *state, const pfw_file *file),
                                 void *state, pfw_error *err)
{
    if (!stage->how.force || stage->how.verify == PFW_VERIFY_ONLY)
        return PFW_OK;
    pfw_buf earlier = {0};
    for (size_t i = 0; i < PFW_LENGTH(&trace->list.files, pfw_file); i++)
        if (is_replaced(state, trace->all[i].file))
            pfw_buf_add(&earlier, (const void *)&trace->all[i].file->path, sizeof(const char *));
    audit a = {.earlier = PFW_ITEMS(&earlier, const char *)};
    pfw_status st = read_reports(trace, &earlier, note_output, &a, err);
    if (st == PFW_OK && !a.at_risk)
        st = find_sources(&a, trace, err);
    if (st == PFW_OK && earlier.size && (a.at_risk || !is_all_present(&a)))
        st = pfw_fail(err, PFW_EINVAL,
                      "the earlier output, such as %s, was not made from these inputs alone, so "
                      "it may be the only copy of its events; write elsewhere, or delete it first",
                      a.at_risk ? a.at_risk : a.earlier[0]);
    pfw_keyset_free(&a.named);
    pfw_keyset_free(&a.present);
    pfw_buf_free(&earlier);
    return st;
}
