/* timeline.c - a timeline's directory, and the questions that it answers. */
#include "ops/timeline/timeline.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "chunk/datum.h"
#include "event/calls.h"
#include "output/writer.h"
#include "json/writer.h"

#define LISTS(t) {&(t)->lanes, &(t)->tracks, &(t)->processes, &(t)->labels, &(t)->texts}

static pfw_status fail_writing(int failure, pfw_error *err)
{
    return failure == ENOMEM
               ? pfw_fail_memory(err)
               : pfw_fail_os(err, failure, "cannot write the timeline; point TMPDIR at more space");
}

pfw_status pfw_timeline_new(pfw_timeline **out, pfw_error *err)
{
    if (!(*out = calloc(1, sizeof **out)))
        return pfw_fail_memory(err);
    (*out)->all = *out;
    return ((*out)->fd = pfw_open_unnamed(NULL)) < 0 ? fail_writing(errno, err) : PFW_OK;
}

void pfw_timeline_free(pfw_timeline *t)
{
    if (!t)
        return;
    pfw_buf *lists[] = LISTS(t);
    for (size_t i = 0; i < PFW_COUNT(lists); i++)
        pfw_buf_free(lists[i]);
    if (t->fd >= 0)
        close(t->fd);
    free(t->path);
    free(t);
}

pfw_status pfw_timeline_seal(pfw_timeline *t, pfw_sector_writer *file, pfw_error *err)
{
    pfw_buf directory = {0}, *lists[] = LISTS(t);
    pfw_put_text(&directory, (pfw_text){(const char *)&t->head, sizeof t->head});
    for (size_t i = 0; i < PFW_COUNT(lists); i++) {
        pfw_put_text(&directory, pfw_buf_view(lists[i]));
        directory.failed |= lists[i]->failed;
    }
    int failure = directory.failed ? ENOMEM : pfw_sectors_finish(file, pfw_buf_view(&directory));
    pfw_buf_free(&directory);
    pfw_buf_free(&file->unwritten);
    return failure ? fail_writing(failure, err) : PFW_OK;
}

/* Only its user can have written the file, and the checksums vouch for it. */
bool pfw_timeline_load(pfw_timeline *t)
{
    pfw_sector_window window = {.fd = t->fd};
    pfw_text directory = pfw_text_of("");
    bool ok = pfw_sectors_read_last(&window, &directory) == 0;
    pfw_cursor in = pfw_cursor_on(directory);
    pfw_text head = ok ? pfw_get_text(&in) : pfw_text_of("");
    if ((ok = head.size == sizeof t->head))
        memcpy(&t->head, head.data, head.size);
    pfw_buf *lists[] = LISTS(t);
    for (size_t i = 0; ok && i < PFW_COUNT(lists); i++) {
        pfw_buf_text(lists[i], pfw_get_text(&in));
        ok = !lists[i]->failed && !in.bad;
    }
    pfw_buf_free(&window.bytes);
    t->all = t;
    return ok;
}

/* Another process may have put a sound file in its place. Returns whether the damaged one is gone.
 */
static bool remove_from_cache(const pfw_timeline *t)
{
    struct stat own, named;
    if (!t->path)
        return true;
    if (fstat(t->fd, &own) != 0 || stat(t->path, &named) != 0)
        return errno == ENOENT || errno == ESTALE;
    return own.st_ino != named.st_ino || unlink(t->path) == 0 || errno == ENOENT;
}

pfw_status pfw_check_lane_reader(const pfw_timeline *t, const pfw_lane_reader *reader,
                                 pfw_error *err)
{
    if (!reader->failure)
        return PFW_OK;
    if (reader->failure == ENOMEM)
        return pfw_fail_memory(err);
    if ((reader->failure == EBADMSG || reader->failure == ESTALE) && remove_from_cache(t))
        return pfw_fail(
            err, PFW_EIO, "the stored timeline was %s; Reload, or the same command, makes it again",
            reader->failure == ESTALE ? "removed on another node" : "damaged, and is discarded");
    return pfw_fail_os(err, reader->failure,
                       "cannot read the stored timeline; run `pfw cache --clear` and start again");
}

void pfw_put_process_key(pfw_buf *out, const pfw_thread *thread)
{
    char room[PFW_NUMBER_TEXT];
    const pfw_value ids[] = {thread->host, thread->pid, thread->rank};
    for (size_t i = 0; i < PFW_COUNT(ids); i++)
        pfw_put_text(out, pfw_value_text(ids[i], room));
}

void pfw_json_put_time(pfw_buf *out, const char *key, const pfw_timeline *t, int64_t time)
{
    pfw_json_key(out, key);
    pfw_buf_printf(out, "%" PRId64, pfw_since_origin(t, time));
}

void pfw_json_put_label(pfw_buf *out, const pfw_timeline *t, uint32_t number)
{
    static const char *const of_parts[PFW_BUDGET_PARTS] = {
        "io", "unseen_io", "input_wait", "rank_wait", "child_wait", "compute", "gpu_copy", "other"};
    const pfw_span_label *label = &PFW_LABELS(t->all)[number];
    pfw_json_key(out, "name");
    pfw_json_string(out, pfw_timeline_text(t->all, label->name));
    pfw_json_key(out, "cat");
    pfw_json_string(out, pfw_timeline_text(t->all, label->cat));
    pfw_json_put_string(out, "class",
                        label->operation == PFW_DOES_READ       ? "read"
                        : label->operation == PFW_DOES_WRITE    ? "write"
                        : label->operation == PFW_DOES_NO_IO    ? of_parts[label->part]
                        : label->operation >= PFW_DOES_METADATA ? "metadata"
                                                                : "io");
}

static void put_track(const pfw_timeline *t, const pfw_track *track, pfw_buf *out)
{
    static const char *const kinds[] = {"thread", "async", "counter"};
    pfw_json_put_string(out, "kind", kinds[track->kind]);
    pfw_json_key(out, "title");
    pfw_json_string(out, pfw_timeline_text(t, track->title));
    pfw_json_key(out, "tid");
    pfw_buf_text(out, pfw_timeline_text(t, track->tid));
    pfw_json_put_count(out, "first_lane", track->first_lane);
    pfw_json_put_count(out, "lanes", track->lane_count);
    if (track->kind == PFW_COUNTER_TRACK) {
        pfw_json_put_real(out, "least", PFW_LANES(t)[track->first_lane].root.least);
        pfw_json_put_real(out, "most", PFW_LANES(t)[track->first_lane].root.most);
    }
}

static pfw_status tell_tracks(const pfw_timeline *t, const pfw_timeline_request *r, pfw_buf *out,
                              pfw_error *err)
{
    pfw_buf_char(out, '[');
    for (size_t i = 0; i < r->count; i++) {
        if (r->numbers[i] >= PFW_TIMELINE_PROCESS_COUNT(t))
            return pfw_fail(err, PFW_EINVAL, "there is no process %" PRIu32, r->numbers[i]);
        const pfw_timeline_process *process = &PFW_TIMELINE_PROCESSES(t)[r->numbers[i]];
        pfw_buf_string(out, i ? ",[" : "[");
        for (uint32_t k = 0; k < process->track_count; k++) {
            pfw_buf_string(out, k ? ",{" : "{");
            put_track(t, &PFW_TRACKS(t)[process->first_track + k], out);
            pfw_buf_char(out, '}');
        }
        pfw_buf_char(out, ']');
    }
    pfw_buf_char(out, ']');
    return PFW_OK;
}

pfw_status pfw_timeline_tell(const pfw_timeline *t, const pfw_timeline_request *r,
                             const pfw_output *output, pfw_error *err)
{
    pfw_buf out = {0};
    pfw_lane_reader reader;
    pfw_lane_reader_init(&reader, t->fd);
    pfw_status st = PFW_OK;
    if (r->question == PFW_TELL_SUMMARY)
        pfw_buf_text(&out, pfw_timeline_text(t, t->head.summary));
    else if (r->question == PFW_TELL_TRACKS)
        st = tell_tracks(t->all, r, &out, err);
    else if (r->question == PFW_TELL_PICTURE)
        st = pfw_tell_picture(t, r, &reader, &out, err);
    else
        st = pfw_tell_span(t, r, &reader, &out, err);
    if (st == PFW_OK)
        st = pfw_check_lane_reader(t, &reader, err);
    pfw_lane_reader_free(&reader);
    return pfw_write_partial(&out, output, st, err);
}
