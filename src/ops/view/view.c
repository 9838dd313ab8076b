/* view.c - pfw_view: setting it up, and its ordered half, which writes the lines. */
#include <pfw/internal/operations.h>

#include "ops/view/view.h"

#include "base/hash.h"
#include "base/options.h"
#include "output/arrow_file.h"
#include "output/chrome.h"

#define MEMBER(name) PFW_MEMBER(pfw_view_options, name)

const pfw_option pfw_options_of_view[] = {
    {.name = "fields",
     .value = "FIELD,...",
     .type = PFW_OPTION_FIELDS,
     MEMBER(fields),
     .help = "write only these fields"},
    {.name = "limit",
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     MEMBER(limit),
     .letter = 'n',
     .min = 1,
     .help = "stop after this many events"},
    {.name = "sort",
     .value = "FIELD[:asc]",
     .type = PFW_OPTION_TEXT,
     MEMBER(sort),
     .help =
         "sort by a field, largest first; with a limit, only that many events are held in memory"},
    {.name = "unordered",
     .type = PFW_OPTION_SWITCH,
     MEMBER(unordered),
     .help = "give up file and line order for speed"},
    {.name = "stream",
     .type = PFW_OPTION_SWITCH,
     MEMBER(stream),
     .help = "write each result at once, also from a slow pipe"},
    {.name = "no-metadata",
     .type = PFW_OPTION_SWITCH,
     MEMBER(no_metadata),
     .help = "leave out metadata, such as the records that give the file name behind a hash"},
    {0},
};

static pfw_format format_of(const pfw_viewer *viewer)
{
    return (pfw_format)viewer->writer.output.format;
}

/* Records what a hash now means in the output. Returns whether that is news. */
static bool define(pfw_viewer *viewer, pfw_text key, pfw_text name)
{
    pfw_entry *entry = pfw_map_put(&viewer->defined, key, sizeof(pfw_text));
    pfw_text *meaning = entry ? PFW_VALUE(entry, pfw_text) : NULL;
    if (meaning && meaning->data && pfw_text_equal(*meaning, name))
        return false;
    if (!meaning || !(*meaning = pfw_arena_copy(&viewer->defined.arena, name)).data)
        viewer->line.failed = true;
    return true;
}

static void write_definition(pfw_viewer *viewer, pfw_text record)
{
    viewer->line.size = 0;
    if (viewer->batcher)
        pfw_pack_definition(viewer->batcher, record, &viewer->line);
    else if (pfw_viewer_retypes(viewer))
        pfw_chrome_metadata(record, true, &viewer->members, &viewer->line);
    else
        pfw_buf_text(&viewer->line, record);
    pfw_buf_add(&viewer->line, "\n", !viewer->batcher);
    if (!viewer->line.failed)
        pfw_rows_write(&viewer->rows, pfw_buf_view(&viewer->line));
    viewer->metadata_written++;
}

static void write_needs(pfw_viewer *viewer, const pfw_definition *needs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (define(viewer, needs[i].key, needs[i].name))
            write_definition(viewer, needs[i].record);
}

/* A walk through an output buffer's marks. */
typedef struct {
    pfw_output_buffer *buffer;
    size_t next_mark;
    size_t written; /* of the text */
    pfw_mark mark;
    pfw_text key, name; /* that follow the mark */
} walk;

static bool next_mark(walk *w)
{
    const pfw_buf *marks = &w->buffer->marks;
    if (w->next_mark == marks->size)
        return false;
    memcpy(&w->mark, marks->data + w->next_mark, sizeof w->mark);
    w->key = (pfw_text){marks->data + w->next_mark + sizeof w->mark, w->mark.key_size};
    w->name = (pfw_text){w->key.data + w->key.size, w->mark.name_size};
    w->next_mark += sizeof w->mark + w->key.size + w->name.size;
    return true;
}

static pfw_text take_text(walk *w, size_t end)
{
    pfw_text text = {pfw_buf_view(&w->buffer->text).data + w->written, end - w->written};
    w->written = end;
    return text;
}

pfw_status pfw_view_check_output(pfw_viewer *viewer, pfw_error *err)
{
    if (viewer->line.failed || viewer->needs.failed)
        return pfw_fail_memory(err);
    return pfw_writer_check(&viewer->writer, err);
}

static pfw_status emit_in_place(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    pfw_viewer *viewer = state;
    walk w = {.buffer = buffer};
    size_t end = buffer->text.size;
    while (next_mark(&w)) {
        const pfw_fact *fact = w.mark.fact;
        viewer->fields_present |= w.mark.present;
        if (w.mark.type == PFW_MARK_NEEDS && define(viewer, fact->key, fact->value)) {
            pfw_rows_write(&viewer->rows, take_text(&w, w.mark.at));
            write_definition(viewer, fact->record);
        } else if (w.mark.type == PFW_MARK_DEFINES) {
            define(viewer, w.key, w.name);
        } else if (w.mark.type == PFW_MARK_METADATA) {
            viewer->metadata_written++;
        } else if (w.mark.type == PFW_MARK_EVENT &&
                   ++viewer->events_written == viewer->options.limit) {
            buffer->stop_row = w.mark.row + 1;
            end = w.mark.at;
            break;
        }
    }
    pfw_rows_write(&viewer->rows, take_text(&w, end));
    if (viewer->options.stream)
        pfw_rows_flush(&viewer->rows);
    return pfw_view_check_output(viewer, err);
}

/* Metadata has no place in the order, so it goes out first. */
static pfw_status emit_to_sorter(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    pfw_viewer *viewer = state;
    for (walk w = {.buffer = buffer}; next_mark(&w);) {
        const pfw_fact *fact = w.mark.fact;
        if (w.mark.type == PFW_MARK_NEEDS) {
            pfw_definition need = {fact->key, fact->value, fact->record};
            pfw_buf_add(&viewer->needs, &need, sizeof need);
            continue;
        }
        const pfw_definition *needs = PFW_ITEMS(&viewer->needs, pfw_definition);
        size_t need_count = PFW_LENGTH(&viewer->needs, pfw_definition);
        viewer->needs.size = 0;
        pfw_text line = take_text(&w, w.mark.at);
        if (w.mark.type == PFW_MARK_METADATA) {
            write_needs(viewer, needs, need_count);
            pfw_rows_write(&viewer->rows, line);
            viewer->metadata_written++;
            continue;
        }
        if (pfw_value_has_text(w.mark.sort_key))
            w.mark.sort_key.text = w.key.data;
        if (!pfw_sorter_add(&viewer->sorter, &w.mark, line, needs, need_count))
            return pfw_fail(err, PFW_ENOMEM, "out of memory for sorting; set a limit");
    }
    return pfw_view_check_output(viewer, err);
}

static pfw_status write_sorted(pfw_viewer *viewer, const pfw_stop *stop, pfw_error *err)
{
    pfw_sorter_finish(&viewer->sorter);
    const pfw_buf *events = &viewer->sorter.events;
    for (size_t i = 0; i < PFW_LENGTH(events, pfw_sorted_event *); i++) {
        const pfw_sorted_event *event = PFW_ITEMS(events, pfw_sorted_event *)[i];
        write_needs(viewer, event->needs, event->need_count);
        if (viewer->style.trace)
            pfw_view_write_packed(viewer, event->line);
        else
            pfw_rows_write(&viewer->rows, event->line);
        viewer->events_written++;
        viewer->fields_present |= event->present;
        PFW_TRY(pfw_stopped(stop) ? pfw_fail_canceled(err) : pfw_view_check_output(viewer, err));
    }
    return PFW_OK;
}

static pfw_status read_sort(pfw_viewer *viewer, pfw_error *err)
{
    viewer->sorter.limit = viewer->options.limit;
    PFW_TRY(
        pfw_sort_parse(&viewer->sort_field, &viewer->sorter.descending, viewer->options.sort, err));
    if (viewer->options.unordered)
        return pfw_fail(err, PFW_EINVAL, "output cannot be both sorted and unordered");
    return pfw_watch_start(&viewer->sort_watch, &viewer->sort_field, err);
}

static pfw_status set_up(pfw_viewer *viewer, const pfw_view_options *given,
                         const pfw_output *output, pfw_error *err)
{
    static const pfw_format formats[] = {PFW_FORMAT_NDJSON, PFW_FORMAT_TABLE, PFW_FORMAT_CSV,
                                         PFW_FORMAT_CHROME, 0};
    pfw_view_options *options = &viewer->options;
    PFW_TRY(pfw_options_read(options, sizeof *options, given, err));
    PFW_TRY(pfw_writer_init(&viewer->writer, output, formats, err));
    viewer->whole_records = format_of(viewer) == PFW_FORMAT_CHROME ||
                            (format_of(viewer) == PFW_FORMAT_NDJSON && !options->fields);
    const char *fields = options->fields;
    if (!fields && !viewer->whole_records)
        fields = "name,cat,pid,tid,ts,dur,bytes,fname";
    if (fields)
        PFW_TRY(pfw_field_list_parse(&viewer->fields, pfw_text_of(fields), err));
    PFW_TRY(pfw_watch_start(&viewer->field_watch, &viewer->fields, err));
    viewer->rows = (pfw_rows){
        .writer = &viewer->writer, .names = viewer->fields.paths, .count = viewer->fields.count};
    return options->sort ? read_sort(viewer, err) : PFW_OK;
}

/* A file of records keeps the losses of its sources, and if a search would find it, their names. */
static pfw_status begin_file(pfw_viewer *viewer, const pfw_trace *trace, pfw_error *err)
{
    pfw_writer *writer = &viewer->writer;
    bool has_records = viewer->whole_records || format_of(viewer) == PFW_FORMAT_NDJSON;
    viewer->states_losses = writer->output.path && has_records &&
                            (viewer->with_metadata || pfw_writer_has_trace_name(writer));
    if (!viewer->states_losses)
        return PFW_OK;
    if (pfw_writer_has_trace_name(writer) && viewer->with_metadata && !viewer->fields.count)
        viewer->style = (pfw_line_style){.trace = trace,
                                         .as_chrome = pfw_viewer_retypes(viewer),
                                         .base_ns = viewer->rows.base_ns};
    viewer->stated.stamps = &viewer->stamps;
    pfw_stated_reset(&viewer->stated);
    pfw_copy_kind kind = {.command = viewer->append ? "chains" : "view",
                          .options =
                              pfw_hash(pfw_buf_view(&viewer->plan.text), viewer->options.limit),
                          .is_lossless = viewer->style.trace && !viewer->append,
                          .is_filtered = pfw_plan_filters(&viewer->plan) || viewer->options.limit};
    viewer->line.size = 0;
    pfw_begin_trace(writer, pfw_sources_of(trace), kind, "\n", &viewer->line);
    if (!viewer->line.failed)
        pfw_rows_write(&viewer->rows, pfw_buf_view(&viewer->line));
    return pfw_view_check_output(viewer, err);
}

static pfw_status run_view(pfw_viewer *viewer, pfw_trace *trace, pfw_totals *totals, pfw_error *err)
{
    const pfw_view_options *options = &viewer->options;
    bool sorts = pfw_viewer_sorts(viewer);
    viewer->with_metadata =
        viewer->whole_records && !options->no_metadata && !viewer->plan.no_metadata;
    viewer->unfiltered = pfw_query_is_empty(&viewer->plan.query) && !sorts;
    pfw_consumer consumer = {
        .query = &viewer->plan.query,
        .range = viewer->plan.part,
        .needs = viewer->fields.needs | viewer->sort_field.needs |
                 (viewer->with_metadata ? PFW_NEED_RECORDS : 0) |
                 (viewer->batcher ? PFW_NEED_TIMES : 0) |
                 (pfw_viewer_retypes(viewer) ? PFW_CHROME_NEEDS : 0),
        .tuning.small_blocks = true,
        .tuning.only_matches = !viewer->with_metadata && !pfw_viewer_retypes(viewer),
        .ordered = !options->unordered,
        .tuning.low_latency = options->stream,
        .metadata = viewer->with_metadata ? PFW_METADATA_KEPT : PFW_METADATA_IGNORED,
        .index.need = options->limit && !sorts ? PFW_INDEX_READ_ONLY : PFW_INDEX_AS_BY_PRODUCT,
        .ignores_files = !options->limit && !options->stream && !viewer->with_metadata,
        .keep_input = viewer->append,
        .add = pfw_view_add,
        .emit = sorts ? emit_to_sorter : emit_in_place,
        .state = viewer,
    };
    PFW_TRY(pfw_writer_open(&viewer->writer, trace, err));
    if (pfw_viewer_retypes(viewer))
        PFW_TRY(pfw_choose_chrome_base(trace, &viewer->rows.base_ns, err));
    PFW_TRY(begin_file(viewer, trace, err));
    if (viewer->with_metadata)
        viewer->rows.processes.additions = viewer->style.trace ? PFW_ADD_ORIGINS : PFW_ADD_FACTS;
    if (viewer->style.trace) {
        consumer.needs |= PFW_LINE_NEEDS;
        consumer.add = pfw_view_add_lines;
        consumer.emit = pfw_view_emit_lines;
        consumer.clear = pfw_clear_line_batch;
    }
    pfw_status st = pfw_scan(trace, &consumer, totals, err);
    if (!pfw_scan_completed(st))
        return st;
    if (sorts)
        PFW_TRY(write_sorted(viewer, &trace->stop, err));
    else if (!options->limit)
        viewer->events_written = totals->events_matched;
    pfw_status appended =
        viewer->append ? viewer->append(viewer->append_state, &viewer->rows, err) : PFW_OK;
    if (!pfw_scan_completed(appended))
        return appended;
    st = st != PFW_OK ? st : appended;
    if (viewer->states_losses)
        pfw_rows_end_trace(&viewer->rows, &trace->losses);
    pfw_rows_end(&viewer->rows);
    /* Workers run ahead of a limit, so what they saw would vary from run to run. */
    for (size_t i = 0; options->limit && i < viewer->fields.count; i++)
        viewer->field_watch.seen[i] = i >= 64 || viewer->fields_present >> i & 1;
    if (totals->events_matched && options->fields)
        pfw_watch_report(&viewer->field_watch, trace);
    if (totals->events_matched)
        pfw_watch_report(&viewer->sort_watch, trace);
    return pfw_writer_commit(&viewer->writer, st, err);
}

/* The schema is that of the whole set, so it takes a pass of its own. */
static pfw_status start_batcher(pfw_viewer *viewer, pfw_trace *trace, pfw_writer *file,
                                pfw_error *err)
{
    pfw_column_choice choice = {.flatten = viewer->batcher->flatten,
                                .fields = viewer->fields.count ? &viewer->fields : NULL};
    if (file)
        PFW_TRY(pfw_writer_open(file, trace, err));
    pfw_schema **schema = &viewer->batcher->schema;
    return *schema ? PFW_OK : pfw_schema_infer(trace, &choice, schema, err);
}

static pfw_status view(pfw_viewer *viewer, pfw_trace *trace, const pfw_filter *filter,
                       pfw_writer *file, pfw_summary *summary, pfw_error *err)
{
    PFW_TRY(pfw_prepare(trace, filter, (file ? file : &viewer->writer)->output.path, &viewer->plan,
                        err));
    if (viewer->batcher)
        PFW_TRY(start_batcher(viewer, trace, file, err));
    pfw_totals totals = {0};
    pfw_status st = run_view(viewer, trace, &totals, err);
    pfw_summary whole;
    totals.events_matched = viewer->events_written;
    pfw_summarize_scan(trace, &viewer->plan, &totals, &whole);
    whole.metadata_written = viewer->metadata_written;
    pfw_result_write(summary, &whole, sizeof whole);
    return st;
}

static void free_viewer(pfw_viewer *viewer)
{
    pfw_sorter_free(&viewer->sorter);
    pfw_rows_free(&viewer->rows);
    pfw_writer_close(&viewer->writer);
    pfw_plan_free(&viewer->plan);
    pfw_field_list_free(&viewer->fields);
    pfw_field_list_free(&viewer->sort_field);
    pfw_map_free(&viewer->defined);
    pfw_waiting_lines_free(&viewer->waiting);
    pfw_stated_free(&viewer->stated);
    pfw_buf_free(&viewer->needs);
    pfw_buf_free(&viewer->line);
    pfw_buf_free(&viewer->members);
}

pfw_status pfw_view_as_batches(pfw_trace *trace, const pfw_filter *filter,
                               const pfw_view_options *options, pfw_writer *file,
                               pfw_batcher *batcher, pfw_summary *summary, pfw_error *err)
{
    pfw_viewer viewer = {.sorter.lock = PTHREAD_MUTEX_INITIALIZER, .batcher = batcher};
    pfw_output lines = {.struct_size = sizeof lines, .write = pfw_batcher_write, .user = batcher};
    pfw_status st = set_up(&viewer, options, &lines, err);
    if (st == PFW_OK && viewer.options.stream)
        st =
            pfw_fail(err, PFW_EINVAL, "Arrow cannot be streamed: its schema needs the whole input");
    if (st == PFW_OK)
        st = view(&viewer, trace, filter, file, summary, err);
    free_viewer(&viewer);
    if (batcher->failure.code != PFW_OK)
        return pfw_fail_as(err, &batcher->failure);
    if (pfw_scan_completed(st))
        PFW_TRY(pfw_batcher_finish(batcher, err));
    return st;
}

static pfw_status add_to_file(void *file, pfw_piece *batch, pfw_error *err)
{
    pfw_status st = pfw_ipc_add(file, batch, err);
    pfw_piece_free(batch);
    return st;
}

static pfw_status view_as_arrow(pfw_trace *trace, const pfw_filter *filter,
                                const pfw_view_options *options, const pfw_output *output,
                                pfw_summary *summary, pfw_error *err)
{
    pfw_ipc_file file = {.compression = PFW_IPC_ZSTD};
    pfw_batcher batcher = {.batch_rows = PFW_CHUNK_ROWS, .sink = add_to_file, .sink_state = &file};
    PFW_TRY(pfw_writer_init(&file.writer, output, (pfw_format[]){PFW_FORMAT_ARROW, 0}, err));
    pfw_status st =
        pfw_view_as_batches(trace, filter, options, &file.writer, &batcher, summary, err);
    char losses[PFW_LOSSES_TEXT];
    pfw_status noted =
        pfw_scan_completed(st)
            ? pfw_ipc_note_losses(&file, pfw_losses_write(&trace->losses, losses), err)
            : PFW_OK;
    st = noted != PFW_OK ? noted : st;
    if (pfw_scan_completed(st))
        st = pfw_ipc_finish(&file, st, err);
    pfw_batcher_free(&batcher);
    pfw_ipc_file_clear(&file);
    return st;
}

pfw_status pfw_view_and_append(pfw_trace *trace, const pfw_output *output, pfw_appender append,
                               void *state, pfw_error *err)
{
    pfw_viewer viewer = {
        .sorter.lock = PTHREAD_MUTEX_INITIALIZER, .append = append, .append_state = state};
    pfw_status st = set_up(&viewer, NULL, output, err);
    if (st == PFW_OK)
        st = run_view(&viewer, trace, &(pfw_totals){0}, err);
    free_viewer(&viewer);
    return st;
}

pfw_status pfw_view(pfw_trace *trace, const pfw_filter *filter, const pfw_view_options *options,
                    const pfw_output *output, pfw_summary *summary, pfw_error *err)
{
    pfw_output target;
    PFW_TRY(pfw_options_read(&target, sizeof target, output, err));
    if (target.format == PFW_FORMAT_ARROW)
        return view_as_arrow(trace, filter, options, output, summary, err);
    pfw_viewer viewer = {.sorter.lock = PTHREAD_MUTEX_INITIALIZER};
    pfw_status st = set_up(&viewer, options, output, err);
    if (st == PFW_OK)
        st = view(&viewer, trace, filter, NULL, summary, err);
    free_viewer(&viewer);
    return st;
}
