/* info.c - pfw_info: one scan that gathers each file's figures, and those of the set. */
#include <inttypes.h>
#include <pfw/internal/operations.h>

#include "base/bytes.h"
#include "base/options.h"
#include "event/measures.h"
#include "event/names.h"
#include "model/job/job.h"
#include "ops/info/figures.h"
#include "output/writer.h"

#define MEMBER(name) PFW_MEMBER(pfw_info_options, name)

const pfw_option pfw_options_of_info[] = {
    {.name = "detailed",
     .type = PFW_OPTION_SWITCH,
     MEMBER(detailed),
     .help = "describe each file too"},
    {.name = "force-rebuild",
     .type = PFW_OPTION_SWITCH,
     MEMBER(rebuild),
     .letter = 'f',
     .help = "index every file again, even if its entry is fresh"},
    {0},
};

/* What one chunk or one file holds. */
typedef struct {
    pfw_time_span span;
    uint64_t starts; /* records that begin a process */
    bool has_calls;  /* some event is no counter */
} contents;

typedef struct {
    pfw_trace *trace;
    pfw_info_options options;
    pfw_writer writer;
    pfw_buf details; /* of each file, held until the totals are known */
    pfw_figures file, set;

    /* The job's model takes a further pass. It is not needed while each file has one process of its
     * own that made calls, and all of those were alive at one time: that is one run. */
    contents held; /* by the file at hand */
    uint64_t plain_files;
    int64_t latest_start, earliest_end;
    bool needs_model;
} informer;

static pfw_time_span span_of(const pfw_selected_chunk *selected)
{
    pfw_time_span span = {0};
    for (uint32_t i = 0; selected->figures && i < selected->matched.count; i++) {
        const pfw_call_figures *f = &selected->figures[selected->matched.rows[i]].figures;
        pfw_span_add(&span, (pfw_time_span){f->first <= f->last, f->first, f->last, 0});
    }
    if (selected->figures)
        return span;
    const pfw_field *ts = pfw_events_field(selected->events, pfw_text_of("ts"));
    const pfw_field *dur = pfw_events_field(selected->events, pfw_text_of("dur"));
    for (uint32_t i = 0; ts && dur && i < selected->matched.count; i++) {
        pfw_value start = pfw_field_get(ts, selected->matched.rows[i]);
        pfw_value length = pfw_field_get(dur, selected->matched.rows[i]);
        int64_t first, last = 0;
        if (!pfw_value_exists(start))
            continue;
        if (pfw_to_nanoseconds(start, &first) &&
            (!pfw_value_exists(length) || pfw_to_nanoseconds(length, &last)) && last >= 0 &&
            last <= PFW_LONGEST_DURATION * 1000 && !__builtin_add_overflow(first, last, &last))
            pfw_span_add(&span, (pfw_time_span){true, first, last, 0});
        else
            span.left_out++;
    }
    return span;
}

/* The fields of one shape that name its process, and their last values. */
typedef struct {
    bool bound, constant;
    pfw_binding host, pid;
    pfw_value last_host, last_pid;
} process_memo;

static void add_process(pfw_buf *out, pfw_value host, pfw_value pid)
{
    char room[PFW_NUMBER_TEXT];
    pfw_put_varint(out, host.kind != PFW_NESTED);
    pfw_put_text(out, pfw_value_text(host, room));
    pfw_put_text(out, pfw_value_text(pid, room));
}

static bool has_calls(pfw_events *events, const pfw_shape *shape)
{
    pfw_measures measures;
    pfw_measures_bind(&measures, events, shape, PFW_OMIT_BYTES);
    return !measures.is_counter || measures.is_aggregate;
}

/* An output buffer's marks are `contents`; its text lists processes, some more than once. */
static pfw_status add_batch(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    (void)state;
    pfw_chunk *chunk = selected->events->chunk;
    contents found = {.span = span_of(selected)};
    bool has_starts = memchr(selected->events->roles, PFW_ROLE_START, chunk->shape_count);
    for (uint32_t i = 0; has_starts && i < selected->matched.count; i++)
        if (pfw_row_role(selected->events, selected->matched.rows[i]) == PFW_ROLE_START)
            found.starts += pfw_events_in(selected, (pfw_selection){selected->matched.rows + i, 1});
    process_memo *memos = pfw_arena_zero(&chunk->scratch, chunk->shape_count * sizeof *memos);
    if (!memos)
        return pfw_fail_memory(err);
    for (uint32_t i = 0; i < selected->matched.count; i++) {
        uint32_t row = selected->matched.rows[i];
        process_memo *memo = &memos[chunk->shape_of[row]];
        if (memo->constant)
            continue;
        if (!memo->bound) {
            found.has_calls =
                found.has_calls || has_calls(selected->events, pfw_row_shape(chunk, row));
            memo->host = pfw_bind_process_host(selected->events, pfw_row_shape(chunk, row));
            memo->pid = pfw_bind_path(chunk, pfw_row_shape(chunk, row), "pid");
            memo->constant =
                memo->host.type == PFW_BOUND_CONSTANT && memo->pid.type == PFW_BOUND_CONSTANT;
        }
        pfw_value host = pfw_binding_get(&memo->host, chunk, row);
        pfw_value pid = pfw_binding_get(&memo->pid, chunk, row);
        if (memo->bound && pfw_value_same(pid, memo->last_pid) &&
            pfw_value_same(host, memo->last_host))
            continue;
        memo->bound = true;
        memo->last_host = host;
        memo->last_pid = pid;
        add_process(&selected->buffer->text, host, pid);
    }
    pfw_buf_add(&selected->buffer->marks, &found, sizeof found);
    return PFW_OK;
}

static pfw_status sum_buffer(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    informer *in = state;
    for (size_t i = 0; i < PFW_LENGTH(&buffer->marks, contents); i++) {
        const contents *found = &PFW_ITEMS(&buffer->marks, contents)[i];
        pfw_span_add(&in->held.span, found->span);
        in->held.starts += found->starts;
        in->held.has_calls |= found->has_calls;
    }
    for (pfw_cursor list = pfw_cursor_on(pfw_buf_view(&buffer->text)); pfw_cursor_left(&list);) {
        const char *start = list.p;
        bool has_host = pfw_get_varint(&list);
        pfw_text host = pfw_get_text(&list);
        pfw_get_text(&list);
        pfw_text process = pfw_text_between(start, list.p);
        if (!pfw_map_put(&in->file.processes, process, 0) ||
            !pfw_map_put(&in->set.processes, process, 0) ||
            (has_host &&
             !(pfw_map_put(&in->file.hosts, host, 0) && pfw_map_put(&in->set.hosts, host, 0))))
            return pfw_fail_memory(err);
    }
    return PFW_OK;
}

static bool as_json(const informer *in)
{
    return in->writer.output.format == PFW_FORMAT_JSON;
}

static void note_life(informer *in)
{
    const contents *held = &in->held;
    if (!in->file.processes.count)
        return;
    in->needs_model |=
        in->file.processes.count > 1 || held->starts > 1 || !held->has_calls || !held->span.known;
    in->plain_files++;
    in->latest_start = PFW_MAX(in->latest_start, held->span.first_ns);
    in->earliest_end = PFW_MIN(in->earliest_end, held->span.last_ns);
}

static pfw_status find_runs(informer *in, pfw_error *err)
{
    pfw_figures *set = &in->set;
    if (in->needs_model || in->plain_files != set->processes.count ||
        in->latest_start > in->earliest_end) {
        PFW_TRY(pfw_load_job(in->trace, err));
        const pfw_job_model *job = in->trace->job;
        pfw_buf_text(&set->runs, pfw_buf_view(&job->runs));
        for (size_t i = 0; i < PFW_JOB_PROCESS_COUNT(job); i++)
            set->monitors += PFW_JOB_PROCESSES(job)[i].role == PFW_IS_MONITOR;
    } else if (in->plain_files) {
        pfw_job_run run = {.start = set->span.first_ns,
                           .end = set->span.last_ns,
                           .processes = (uint32_t)in->plain_files};
        pfw_buf_add(&set->runs, &run, sizeof run);
    }
    return pfw_buf_check(&set->runs, err);
}

static pfw_status end_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    informer *in = state;
    const pfw_file *file = in->trace->inputs[end->input].file;
    note_life(in);
    in->file.span = in->held.span;
    in->held = (contents){0};
    pfw_figures_add_file(&in->file, file, end);
    pfw_figures_add_file(&in->set, file, end);
    pfw_span_add(&in->set.span, in->file.span);
    if (in->options.detailed && as_json(in)) {
        pfw_buf_string(&in->details, end->input ? ",\n" : "\n");
        pfw_file_json(&in->file, file, end, &in->details);
    } else if (in->options.detailed) {
        pfw_file_text(&in->file, file, end, &in->details);
    }
    pfw_figures_free(&in->file);
    return pfw_buf_check(&in->details, err);
}

static pfw_status run_informer(informer *in, const pfw_output *output, pfw_error *err)
{
    static const pfw_format formats[] = {PFW_FORMAT_TABLE, PFW_FORMAT_JSON, 0};
    pfw_stores_result index = {0};
    pfw_consumer consumer = {.needs = PFW_NEED_PROCESSES | PFW_NEED_TIMES,
                             .takes_figures = true,
                             .ordered = true,
                             .index.rebuild = in->options.rebuild,
                             .index.result = &index,
                             .add = add_batch,
                             .emit = sum_buffer,
                             .end_file = end_file,
                             .state = in};
    PFW_TRY(pfw_writer_init(&in->writer, output, formats, err));
    PFW_TRY(pfw_trace_begin(in->trace, in->writer.output.path, err));
    if (in->options.rebuild)
        PFW_TRY(pfw_check_index_writing(in->trace, err));
    PFW_TRY(pfw_writer_open(&in->writer, in->trace, err));
    int64_t started = pfw_now_ms();
    pfw_status st = pfw_scan(in->trace, &consumer, NULL, err);
    if (!pfw_scan_completed(st))
        return st;
    PFW_TRY(find_runs(in, err));
    if (in->set.span.left_out)
        pfw_say(in->trace, PFW_WARNING,
                "the time span leaves out %" PRIu64 " event%s with implausible times; "
                "`pfw validate` says where",
                in->set.span.left_out, pfw_plural(in->set.span.left_out));

    pfw_buf text = {0};
    if (as_json(in)) {
        pfw_set_json(&in->set, &index, &text);
        pfw_buf_string(&text, in->options.detailed ? ",\"details\":[" : "");
        pfw_buf_string(&in->details, in->options.detailed ? "\n]}\n" : "}\n");
        pfw_write_buf(&in->writer, &text);
        pfw_write_buf(&in->writer, &in->details);
    } else {
        pfw_set_text(&in->set, &index, pfw_now_ms() - started, &text);
        pfw_write_buf(&in->writer, &in->details);
        pfw_write_buf(&in->writer, &text);
    }
    pfw_buf_free(&text);
    return pfw_writer_commit(&in->writer, st, err);
}

pfw_status pfw_info(pfw_trace *trace, const pfw_info_options *options, const pfw_output *output,
                    pfw_error *err)
{
    informer in = {.trace = trace, .latest_start = INT64_MIN, .earliest_end = INT64_MAX};
    pfw_status st = pfw_options_read(&in.options, sizeof in.options, options, err);
    if (st == PFW_OK)
        st = run_informer(&in, output, err);
    pfw_writer_close(&in.writer);
    pfw_buf_free(&in.details);
    pfw_figures_free(&in.file);
    pfw_figures_free(&in.set);
    return st;
}
