/* organize.c - pfw_organize: events to their groups' pieces, and all else to the provenance. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "model/job/job.h"
#include "reshape/copy.h"
#include "reshape/groups.h"
#include "reshape/manifest.h"
#include "json/writer.h"

enum { MEMBER_BYTES = 1 << 20 };

/* A line batch's `rows` has, for each row, its size, a row_kind and then: */
typedef enum {
    AS_TEXT,          /* its text; it has no line */
    AS_TEXT_AND_LINE, /* its text, which its line does not give */
    AS_LINE,          /* nothing: the framing is that of the last row AS_LINE */
    AS_FRAMED_LINE    /* the texts before and after its line */
} row_kind;

/* A group's lines from one checkpoint of one source, in one piece. */
typedef struct {
    uint64_t checkpoint, first_line, last_line, events;
} segment;

typedef struct {
    pfw_trace_writer writer;
    uint64_t pieces, events;
    uint64_t unaccounted; /* lines that no step has taken or skipped yet */
    segment segment;
} group_writer;

typedef struct {
    pfw_trace *trace;
    pfw_grouping grouping;
    pfw_output_set outputs;
    pfw_writer_set set;
    group_writer *groups;
    pfw_manifest manifest;
    const pfw_uncommitted *rows_file;
    XXH3_state_t *rows_hasher;
    pfw_buf steps, segments;
    pfw_text_identity source; /* so far */
} organizer;

/* ---- On the workers ---- */

/* Definitions, ranks and units reach the pieces that need them as statements. */
static bool goes_to_a_piece(const pfw_line *line)
{
    return line->is_event || !line->says;
}

typedef struct {
    pfw_buf *rows;
    pfw_text before, after;
    bool has_framing;
} row_walk;

static void list_row(row_walk *l, const pfw_shape *shape, pfw_text row, const pfw_line *line,
                     const char *record)
{
    pfw_put_varint(l->rows, row.size);
    bool has_line = line && goes_to_a_piece(line);
    if (!has_line || shape->start + (size_t)line->size > row.size ||
        memcmp(row.data + shape->start, record, line->size) != 0) {
        pfw_put_varint(l->rows, has_line ? AS_TEXT_AND_LINE : AS_TEXT);
        pfw_put_text(l->rows, row);
        return;
    }
    pfw_text before = {row.data, shape->start};
    pfw_text after = pfw_text_between(row.data + shape->start + line->size, row.data + row.size);
    bool is_same =
        l->has_framing && pfw_text_equal(before, l->before) && pfw_text_equal(after, l->after);
    pfw_put_varint(l->rows, is_same ? AS_LINE : AS_FRAMED_LINE);
    if (is_same)
        return;
    pfw_put_text(l->rows, before);
    pfw_put_text(l->rows, after);
    /* The framing is constant, so the shape has it too, and for longer. */
    l->before = (pfw_text){shape->text.data, before.size};
    l->after = (pfw_text){shape->text.data + shape->text.size - after.size, after.size};
    l->has_framing = after.size <= shape->text.size && pfw_text_equal(after, l->after);
}

static pfw_status list_rows(void *state, const pfw_selected_chunk *selected,
                            pfw_line_batch *line_batch, size_t first_line, pfw_error *err)
{
    pfw_chunk *chunk = selected->events->chunk;
    const uint8_t *group_of = pfw_assign_groups(&((organizer *)state)->grouping, selected);
    pfw_line *lines = PFW_ITEMS(&line_batch->lines, pfw_line);
    size_t next = first_line, count = PFW_LENGTH(&line_batch->lines, pfw_line);
    pfw_text all = pfw_buf_view(&selected->buffer->text);
    const char *record = all.data + all.size;
    for (size_t i = first_line; i < count; i++)
        record -= lines[i].size;

    row_walk walk = {.rows = &line_batch->rows};
    pfw_buf text = {0};
    uint64_t offset = selected->start.bytes;
    for (uint32_t row = 0; group_of && row < selected->end_row; row++, offset += text.size) {
        text.size = 0;
        pfw_render_row(chunk, row, &text);
        if (row < selected->first_row)
            continue;
        pfw_line *line = next < count && lines[next].row == row ? &lines[next++] : NULL;
        line_batch->rows_digest += text.size ? pfw_row_digest(pfw_buf_view(&text), offset) : 0;
        list_row(&walk, pfw_row_shape(chunk, row), pfw_buf_view(&text), line, record);
        if (line) {
            line->group = group_of[row];
            record += line->size;
        }
    }
    selected->buffer->held_bytes += line_batch->rows.capacity;
    bool failed = text.failed || line_batch->rows.failed;
    pfw_buf_free(&text);
    return failed ? pfw_fail_memory(err) : PFW_OK;
}

/* ---- In order ---- */

static void end_segment(organizer *o, group_writer *g)
{
    pfw_buf *out = &o->segments;
    if (g->segment.events) {
        pfw_buf_char(out, '{');
        pfw_json_put_string(out, "piece", g->writer.file->name);
        pfw_json_put_count(out, "source", PFW_LENGTH(&o->manifest.sources, pfw_source_record));
        pfw_json_put_count(out, "checkpoint", g->segment.checkpoint);
        pfw_json_put_count(out, "first_line", g->segment.first_line);
        pfw_json_put_count(out, "last_line", g->segment.last_line);
        pfw_json_put_count(out, "events", g->segment.events);
        pfw_buf_string(out, "}\n");
    }
    g->segment.events = 0;
}

static pfw_status close_piece(organizer *o, group_writer *g, bool is_last, pfw_error *err)
{
    const pfw_uncommitted *file = g->writer.file;
    if (!file)
        return PFW_OK;
    end_segment(o, g);
    uint64_t lines_before = g->writer.lines;
    PFW_TRY(pfw_trace_writer_close(&g->writer, is_last, err));
    g->unaccounted += g->writer.lines - lines_before;
    pfw_piece_record piece = {
        file->name, file->draft, (size_t)(g - o->groups), {g->writer.bytes, g->writer.digest}};
    pfw_buf_add(&o->manifest.pieces, &piece, sizeof piece);
    return pfw_buf_check(&o->manifest.pieces, err);
}

static pfw_status write_line(organizer *o, const pfw_line *line, const char *text, pfw_error *err)
{
    group_writer *g = &o->groups[line->group];
    pfw_trace_writer *writer = &g->writer;
    if (!writer->file ||
        (writer->events && line->is_event &&
         writer->bytes + writer->pending.size + line->size >= o->grouping.options.chunk_bytes)) {
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%s/" PFW_PIECE_PREFIX "%" PRIu64 ".pfw%s",
                 o->grouping.groups[line->group].name, g->pieces++, writer->gzip ? ".gz" : "");
        PFW_TRY(close_piece(o, g, false, err));
        PFW_TRY(pfw_trace_writer_open(writer, name, err));
        g->unaccounted++; /* the record that marks a copy */
    }
    uint64_t lines_before = writer->lines;
    PFW_TRY(pfw_trace_writer_write(writer, line, text, err));
    g->unaccounted += writer->lines - lines_before;
    if (!line->is_event)
        return PFW_OK;
    uint64_t checkpoint = o->source.bytes / o->grouping.options.checkpoint_bytes;
    if (g->segment.checkpoint != checkpoint)
        end_segment(o, g);
    if (g->segment.events++ == 0)
        g->segment = (segment){checkpoint, writer->lines, 0, 1};
    g->segment.last_line = writer->lines;
    g->events++;
    return PFW_OK;
}

static void add_record_steps(organizer *o, size_t group)
{
    if (o->groups[group].unaccounted > 1) {
        pfw_put_varint(&o->steps, PFW_STEP_SKIP);
        pfw_put_varint(&o->steps, group);
        pfw_put_varint(&o->steps, o->groups[group].unaccounted - 1);
    }
    o->groups[group].unaccounted = 0;
    pfw_put_varint(&o->steps, PFW_STEP_RECORD + group);
}

static pfw_status submit_steps(organizer *o, bool is_last, pfw_error *err)
{
    pfw_destination to = pfw_destination_of(o->rows_file, true, is_last);
    XXH3_64bits_update(o->rows_hasher, o->steps.data, o->steps.size);
    o->manifest.rows.text.bytes += o->steps.size;
    o->manifest.rows.text.digest = XXH3_64bits_digest(o->rows_hasher);
    return pfw_packer_submit(o->outputs.packer, &to, &o->steps, err);
}

static pfw_status write_rows(void *state, pfw_line_batch *line_batch, const char *text,
                             pfw_error *err)
{
    organizer *o = state;
    const pfw_line *lines = PFW_ITEMS(&line_batch->lines, pfw_line);
    size_t next = 0;
    for (pfw_cursor in = pfw_cursor_on(pfw_buf_view(&line_batch->rows)); pfw_cursor_left(&in);) {
        uint64_t size = pfw_get_varint(&in), kind = pfw_get_varint(&in);
        for (; kind != AS_TEXT && !goes_to_a_piece(&lines[next]); next++)
            text += lines[next].size;
        if (kind != AS_TEXT) {
            PFW_TRY(write_line(o, &lines[next], text, err));
            text += lines[next++].size;
        }
        if (kind != AS_LINE) {
            pfw_put_varint(&o->steps, kind == AS_FRAMED_LINE ? PFW_STEP_FRAMING : PFW_STEP_TEXT);
            for (int texts = kind == AS_FRAMED_LINE ? 2 : 1; texts > 0; texts--)
                pfw_put_text(&o->steps, pfw_get_text(&in));
        }
        if (kind >= AS_LINE)
            add_record_steps(o, lines[next - 1].group);
        o->source.bytes += size;
    }
    o->source.digest += line_batch->rows_digest;
    return o->steps.size >= MEMBER_BYTES ? submit_steps(o, false, err) : PFW_OK;
}

static const char *name_of(const pfw_file *file)
{
    const char *name = file->path + file->root_size;
    name += strspn(name, "/");
    return file->is_stdin || !pfw_is_safe_path(pfw_text_of(name)) ? "stdin.pfw" : name;
}

static pfw_status end_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    organizer *o = state;
    const pfw_file *file = o->trace->inputs[end->input].file;
    if (!end->error && o->source.bytes != end->report->extent.bytes)
        return pfw_fail(err, PFW_EIO, "%s changed while it was read; organize it again",
                        file->path);
    for (size_t i = 0; i < o->grouping.count; i++)
        end_segment(o, &o->groups[i]);
    pfw_source_record source = {.path = file->path,
                                .name = name_of(file),
                                .text = o->source,
                                .events = end->report->events,
                                .is_gzip = end->report->is_gzip,
                                .is_whole = !end->error};
    for (pfw_damage_kind kind = 0; kind < PFW_DAMAGE_KINDS; kind++)
        source.losses.counts[kind] =
            pfw_damage_is_in_gzip(kind) ? end->report->damage.counts[kind] : 0;
    pfw_buf_add(&o->manifest.sources, &source, sizeof source);
    pfw_put_varint(&o->steps, PFW_STEP_END);
    o->source = (pfw_text_identity){0};
    return pfw_buf_check(&o->manifest.sources, err);
}

static pfw_status write_whole(organizer *o, const char *name, pfw_buf *text, pfw_error *err)
{
    const pfw_uncommitted *file;
    PFW_TRY(pfw_output_set_add(&o->outputs, name, &file, err));
    pfw_destination to = pfw_destination_of(file, false, true);
    return pfw_packer_submit(o->outputs.packer, &to, text, err);
}

static pfw_status write_manifest(organizer *o, pfw_error *err)
{
    pfw_buf *out = &o->steps;
    pfw_buf_string(out, "{\"version\":1,\"tool\":\"dftracer_organize\"");
    for (int queries = 0; queries <= 1; queries++) {
        pfw_buf_string(out, queries ? ",\n\"group_queries\":{" : ",\n\"groups\":{");
        for (size_t i = 0; i < o->grouping.count; i++) {
            const pfw_event_group *group = &o->grouping.groups[i];
            if (i < o->grouping.options.group_count || o->groups[i].pieces)
                pfw_json_put_string(out, group->name, queries ? group->query_text : group->name);
        }
        pfw_buf_char(out, '}');
    }
    pfw_buf_printf(out, ",\n\"checkpoint_size\":%" PRIu64 ",\n\"provenance\":",
                   o->grouping.options.checkpoint_bytes);
    pfw_manifest_write(&o->manifest, out);
    pfw_buf_string(out, "}\n");
    return write_whole(o, PFW_MANIFEST, out, err);
}

static pfw_status start(organizer *o, const char *directory, pfw_error *err)
{
    char manifest[PATH_MAX];
    if (!o->outputs.how.force && pfw_join_path(manifest, directory, PFW_MANIFEST) &&
        access(manifest, F_OK) == 0)
        return pfw_fail_exists(err, manifest);
    o->groups = calloc(o->grouping.count, sizeof *o->groups);
    if (!o->groups || !(o->rows_hasher = XXH3_createState()))
        return pfw_fail_memory(err);
    XXH3_64bits_reset(o->rows_hasher);
    for (size_t i = 0; i < o->grouping.count; i++)
        o->groups[i].writer = (pfw_trace_writer){.set = &o->set, .gzip = !o->outputs.how.plain};
    uint64_t options = o->grouping.options.chunk_bytes;
    for (size_t i = 0; i < o->grouping.options.group_count; i++)
        options = pfw_hash(pfw_text_of(o->grouping.groups[i].query_text), options);
    PFW_TRY(pfw_begin_copy(o->trace, &o->set, directory, "organize", options, err));
    PFW_TRY(pfw_output_set_add(&o->outputs, PFW_ROWS_FILE, &o->rows_file, err));
    o->manifest.group_count = o->grouping.count;
    o->manifest.rows = (pfw_piece_record){.name = PFW_ROWS_FILE, .path = o->rows_file->draft};
    return PFW_OK;
}

static pfw_status finish(organizer *o, pfw_error *err)
{
    for (size_t i = 0; i < o->grouping.count; i++) {
        PFW_TRY(close_piece(o, &o->groups[i], true, err));
        if (!o->groups[i].events && !pfw_query_is_empty(&o->grouping.groups[i].query))
            pfw_say(o->trace, PFW_WARNING, "no event went to the group %s",
                    o->grouping.groups[i].name);
    }
    PFW_TRY(submit_steps(o, true, err));
    PFW_TRY(write_whole(o, PFW_SEGMENTS_FILE, &o->segments, err));
    PFW_TRY(write_manifest(o, err));
    PFW_TRY(pfw_packer_drain(o->outputs.packer, err));
    if (o->outputs.how.verify)
        PFW_TRY(pfw_replay(&o->manifest, o->trace->options.threads, o->outputs.stop, NULL, err));
    o->outputs.summary.verified = o->outputs.how.verify;
    return pfw_output_set_publish(&o->outputs, err);
}

static pfw_status verify_previous(organizer *o, const pfw_series *series, pfw_copy *copy,
                                  pfw_error *err)
{
    pfw_path_list paths = {0};
    PFW_TRY(pfw_manifest_read(&o->manifest, series->directory, err));
    PFW_TRY(pfw_replay(&o->manifest, o->trace->options.threads, o->outputs.stop, NULL, err));
    pfw_status st = pfw_series_list(series, &paths, err);
    if (st == PFW_OK)
        st = pfw_verify_previous(o->trace, copy, &paths.paths, series->directory, err);
    pfw_path_list_free(&paths);
    return st;
}

static pfw_status organize(organizer *o, const char *directory, pfw_error *err)
{
    pfw_series series = {directory, PFW_PIECE_PREFIX, "", true};
    pfw_copy copy = {.set = &o->set,
                     .needs = o->grouping.needs,
                     .extend = list_rows,
                     .write = write_rows,
                     .end_file = end_file,
                     .state = o};
    PFW_TRY(pfw_trace_begin(o->trace, NULL, err));
    o->trace->load_job = pfw_load_job;
    PFW_TRY(pfw_series_claim(&series, &o->outputs, o->trace, err));
    if (o->outputs.how.verify == PFW_VERIFY_ONLY)
        return verify_previous(o, &series, &copy, err);
    PFW_TRY(start(o, directory, err));
    pfw_status st = pfw_run_copy(o->trace, &copy, err);
    if (!pfw_may_publish(&o->outputs, o->trace, st, err))
        return st;
    PFW_TRY(finish(o, err));
    PFW_TRY(pfw_series_prune(&series, &o->outputs, err));
    return st;
}

pfw_status pfw_organize(pfw_trace *trace, const char *directory,
                        const pfw_organize_options *options, const pfw_write_options *how,
                        pfw_reshape_summary *summary, pfw_error *err)
{
    if (!trace || !directory || !*directory)
        return pfw_fail(err, PFW_EINVAL, "organizing needs a trace and a directory");
    organizer o = {.trace = trace, .set.outputs = &o.outputs};
    pfw_status st =
        pfw_output_set_begin(&o.outputs, how, trace->options.threads, &trace->stop, err);
    if (st == PFW_OK)
        st = pfw_grouping_read(&o.grouping, options, err);
    if (st == PFW_OK)
        st = organize(&o, directory, err);
    pfw_output_set_end(&o.outputs, summary);
    pfw_ancestry_free(&o.set.ancestry);
    for (size_t i = 0; o.groups && i < o.grouping.count; i++)
        pfw_trace_writer_free(&o.groups[i].writer);
    free(o.groups);
    XXH3_freeState(o.rows_hasher);
    pfw_grouping_free(&o.grouping);
    pfw_manifest_free(&o.manifest);
    pfw_buf_free(&o.steps);
    pfw_buf_free(&o.segments);
    return st;
}
