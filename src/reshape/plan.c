/* plan.c - pfw_organize_plan. */
#include "model/job/job.h"
#include "output/writer.h"
#include "reshape/groups.h"
#include "json/writer.h"

/* Of a chunk, a checkpoint or a file. */
typedef struct {
    uint64_t bytes;
    bool has_group[PFW_MOST_GROUPS + 1];
} stretch;

typedef struct {
    pfw_trace *trace;
    pfw_grouping grouping;
    pfw_writer writer;
    pfw_buf checkpoints; /* of stretch, for the file under way */
    pfw_buf files, tasks;
} planner;

static pfw_status add_batch(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    (void)err;
    const uint8_t *group_of = pfw_assign_groups(&((planner *)state)->grouping, selected);
    stretch chunk = {.bytes = selected->events->chunk->bytes};
    for (uint32_t i = 0; group_of && i < selected->matched.count; i++)
        chunk.has_group[group_of[selected->matched.rows[i]]] = true;
    pfw_buf_add(&selected->buffer->marks, &chunk, sizeof chunk);
    return PFW_OK;
}

static void extend(stretch *into, const stretch *next)
{
    into->bytes += next->bytes;
    for (size_t i = 0; i < PFW_COUNT(into->has_group); i++)
        into->has_group[i] |= next->has_group[i];
}

static pfw_status add_buffer(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    planner *p = state;
    for (size_t i = 0; i < PFW_LENGTH(&buffer->marks, stretch); i++) {
        const stretch *chunk = &PFW_ITEMS(&buffer->marks, stretch)[i];
        size_t count = PFW_LENGTH(&p->checkpoints, stretch);
        stretch *parts = PFW_ITEMS(&p->checkpoints, stretch);
        if (count && parts[count - 1].bytes < p->grouping.options.checkpoint_bytes)
            extend(&parts[count - 1], chunk);
        else
            pfw_buf_add(&p->checkpoints, chunk, sizeof *chunk);
    }
    return pfw_buf_check(&p->checkpoints, err);
}

static void add_tasks(planner *p, size_t input, size_t number, uint64_t start, const stretch *part)
{
    for (size_t i = 0; i < p->grouping.count; i++) {
        if (!part->has_group[i])
            continue;
        pfw_buf_string(&p->tasks, p->tasks.size ? ",\n{" : "\n{");
        pfw_json_put_count(&p->tasks, "source_file_idx", input);
        pfw_json_put_count(&p->tasks, "checkpoint_idx", number);
        pfw_json_put_string(&p->tasks, "target_group", p->grouping.groups[i].name);
        pfw_json_put_count(&p->tasks, "start_byte", start);
        pfw_json_put_count(&p->tasks, "end_byte", start + part->bytes);
        pfw_buf_char(&p->tasks, '}');
    }
}

static pfw_status end_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    planner *p = state;
    stretch *parts = PFW_ITEMS(&p->checkpoints, stretch);
    size_t count = PFW_LENGTH(&p->checkpoints, stretch);
    bool is_indexed = end->entry_state == PFW_ENTRY_FRESH;
    for (; !is_indexed && count > 1; count--)
        extend(&parts[0], &parts[count - 1]);
    uint64_t start = 0;
    for (size_t i = 0; i < count; start += parts[i++].bytes)
        add_tasks(p, end->input, i, start, &parts[i]);
    p->checkpoints.size = 0;

    char store[PATH_MAX] = "";
    if (is_indexed && end->index_home)
        pfw_join_path(store, end->index_home, ".dftindex");
    pfw_buf_string(&p->files, p->files.size ? ",\n{" : "\n{");
    pfw_json_put_string(&p->files, "file_path", p->trace->inputs[end->input].file->path);
    pfw_json_put_string(&p->files, "index_path", store);
    pfw_json_put_count(&p->files, "num_checkpoints", PFW_MAX(count, 1));
    pfw_json_put_count(&p->files, "uncompressed_size", end->report->extent.bytes);
    pfw_json_put_count(&p->files, "checkpoint_size", p->grouping.options.checkpoint_bytes);
    pfw_buf_char(&p->files, '}');
    return p->files.failed || p->tasks.failed ? pfw_fail_memory(err) : PFW_OK;
}

static pfw_status plan(planner *p, pfw_error *err)
{
    pfw_consumer consumer = {.needs = p->grouping.needs,
                             .ordered = true,
                             .add = add_batch,
                             .emit = add_buffer,
                             .end_file = end_file,
                             .state = p};
    pfw_totals totals;
    PFW_TRY(pfw_trace_begin(p->trace, p->writer.output.path, err));
    p->trace->load_job = pfw_load_job;
    PFW_TRY(pfw_writer_open(&p->writer, p->trace, err));
    pfw_status st = pfw_scan(p->trace, &consumer, &totals, err);
    if (!pfw_scan_completed(st))
        return st;
    pfw_buf head = {0};
    pfw_buf_char(&head, '{');
    pfw_json_put_count(&head, "total_events", totals.events_matched);
    for (size_t i = 0; i < p->grouping.count; i++) {
        pfw_buf_string(&head, i ? ",{" : ",\"groups\":[{");
        pfw_json_put_string(&head, "name", p->grouping.groups[i].name);
        pfw_json_put_string(&head, "query", p->grouping.groups[i].query_text);
        pfw_buf_char(&head, '}');
    }
    pfw_buf_string(&head, "],\"source_files\":[");
    pfw_buf_string(&p->files, "],\"tasks\":[");
    pfw_buf_string(&p->tasks, "]}\n");
    pfw_write_buf(&p->writer, &head);
    pfw_write_buf(&p->writer, &p->files);
    pfw_write_buf(&p->writer, &p->tasks);
    pfw_buf_free(&head);
    return pfw_writer_commit(&p->writer, st, err);
}

pfw_status pfw_organize_plan(pfw_trace *trace, const pfw_organize_options *options,
                             const pfw_output *output, pfw_error *err)
{
    planner p = {.trace = trace};
    pfw_status st = pfw_writer_init(&p.writer, output, (pfw_format[]){PFW_FORMAT_JSON, 0}, err);
    if (st == PFW_OK)
        st = pfw_grouping_read(&p.grouping, options, err);
    if (st == PFW_OK)
        st = plan(&p, err);
    pfw_grouping_free(&p.grouping);
    pfw_writer_close(&p.writer);
    pfw_buf_free(&p.checkpoints);
    pfw_buf_free(&p.files);
    pfw_buf_free(&p.tasks);
    return st;
}
