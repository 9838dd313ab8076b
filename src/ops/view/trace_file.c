/*
 * trace_file.c - pfw_view into a file with a trace's name, in place of lines.c and its marks.
 *
 * Such a file will be read again, so its lines come with their statements, as those of a
 * split do. A line batch's `rows` has a mark for each event, if there is a limit or an order.
 */
#include "ops/view/view.h"

static void add_marks(const pfw_selected_chunk *selected, pfw_selection chosen,
                      const pfw_field *sort_key, pfw_buf *marks)
{
    for (uint32_t i = 0; i < chosen.count; i++) {
        pfw_mark mark = {.type = PFW_MARK_EVENT,
                         .row = selected->events->first_row + chosen.rows[i]};
        if (sort_key)
            mark.sort_key = pfw_field_get(sort_key, chosen.rows[i]);
        mark.key_size = pfw_value_has_text(mark.sort_key) ? mark.sort_key.size : 0;
        pfw_buf_add(marks, &mark, sizeof mark);
        pfw_buf_add(marks, mark.key_size ? mark.sort_key.text : "", mark.key_size);
    }
}

static bool has_marks(const pfw_viewer *viewer)
{
    return viewer->options.limit || pfw_viewer_sorts(viewer);
}

pfw_status pfw_view_add_lines(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    pfw_viewer *viewer = state;
    const pfw_field *sort_key;
    pfw_selection chosen = pfw_view_choose(viewer, selected, &sort_key);
    pfw_line_batch *line_batch =
        pfw_add_chosen_lines(&viewer->style, selected, &chosen, viewer->unfiltered);
    if (!line_batch)
        return pfw_fail_memory(err);
    if (has_marks(viewer))
        add_marks(selected, chosen, sort_key, &line_batch->rows);
    return pfw_buf_check(&line_batch->rows, err);
}

static void write_record(void *state, pfw_text record)
{
    pfw_viewer *viewer = state;
    viewer->line.size = 0;
    pfw_buf_text(&viewer->line, record);
    pfw_buf_char(&viewer->line, '\n');
    if (!viewer->line.failed)
        pfw_rows_write(&viewer->rows, pfw_buf_view(&viewer->line));
    viewer->metadata_written++;
}

static void write_line(pfw_viewer *viewer, const pfw_line *line, const char *text)
{
    pfw_write_line(&viewer->stated, line, text, write_record, viewer);
    viewer->metadata_written -= line->is_event;
    viewer->line.failed |= viewer->stated.failed;
}

void pfw_view_write_packed(pfw_viewer *viewer, pfw_text packed)
{
    pfw_line line;
    const char *text = pfw_unpack_line(&viewer->waiting, packed, &line);
    if (text)
        write_line(viewer, &line, text);
    viewer->line.failed |= !text;
}

static bool sort_line(pfw_viewer *viewer, const pfw_mark *mark, const pfw_line *line,
                      const char *text)
{
    pfw_text packed = pfw_pack_line(&viewer->waiting, line, text);
    return packed.data && pfw_sorter_add(&viewer->sorter, mark, packed, NULL, 0);
}

pfw_status pfw_view_emit_lines(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    pfw_viewer *viewer = state;
    const pfw_line_batch *line_batch = pfw_line_batch_of(buffer);
    const char *text = buffer->text.data, *marks = line_batch ? line_batch->rows.data : NULL;
    for (size_t i = 0; line_batch && i < PFW_LENGTH(&line_batch->lines, pfw_line); i++) {
        const pfw_line *line = &PFW_ITEMS(&line_batch->lines, pfw_line)[i];
        pfw_mark mark = {0};
        if (line->is_event && has_marks(viewer)) {
            memcpy(&mark, marks, sizeof mark);
            if (pfw_value_has_text(mark.sort_key))
                mark.sort_key.text = marks + sizeof mark;
            marks += sizeof mark + mark.key_size;
        }
        bool waits = line->is_event && pfw_viewer_sorts(viewer);
        if (!waits)
            write_line(viewer, line, text);
        else if (!sort_line(viewer, &mark, line, text))
            return pfw_fail(err, PFW_ENOMEM, "out of memory for sorting; set a limit");
        if (!waits && line->is_event && ++viewer->events_written == viewer->options.limit) {
            buffer->stop_row = mark.row + 1;
            break;
        }
        text += line->size;
    }
    return pfw_view_check_output(viewer, err);
}
