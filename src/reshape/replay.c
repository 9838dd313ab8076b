/* replay.c - follows the steps of a rows file. */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "reshape/manifest.h"

enum { MEMBER_BYTES = 1 << 20, LONGEST_VARINT = 10, LONGEST_TEXT = 1 << 30 };
enum { MOST_OPEN_PIECES = 16 }; /* there may be more groups than descriptors */

/* ---- Checking the pieces ---- */

typedef struct {
    const pfw_manifest *p;
    const pfw_stop *stop;
    atomic_size_t next;
    pthread_mutex_t lock;
    size_t first_bad; /* SIZE_MAX if none is */
    pfw_error cause;
} checker;

static pfw_status check_piece(const pfw_piece_record *piece, const pfw_stop *stop, pfw_error *err)
{
    pfw_text_identity found;
    pfw_status st = pfw_identify_text(piece->path, stop, &found, err);
    if (st == PFW_EIO && err->os_errno == ENOENT)
        return pfw_fail(err, PFW_ECORRUPT, "the piece %s is missing", piece->path);
    if (st == PFW_OK && (found.bytes != piece->text.bytes || found.digest != piece->text.digest))
        return pfw_fail(err, PFW_ECORRUPT, "the piece %s was altered after it was written",
                        piece->path);
    return st;
}

static void check_pieces(void *shared, unsigned worker)
{
    (void)worker;
    checker *c = shared;
    size_t count = PFW_LENGTH(&c->p->pieces, pfw_piece_record);
    for (size_t i; (i = c->next++) <= count;) {
        pfw_error cause;
        const pfw_piece_record *piece =
            i < count ? &PFW_ITEMS(&c->p->pieces, pfw_piece_record)[i] : &c->p->rows;
        if (check_piece(piece, c->stop, &cause) == PFW_OK)
            continue;
        pthread_mutex_lock(&c->lock);
        if (i < c->first_bad) {
            c->first_bad = i;
            c->cause = cause;
        }
        pthread_mutex_unlock(&c->lock);
        return;
    }
}

/* ---- Making the sources ---- */

typedef struct {
    pfw_text_file file;
    size_t next_piece; /* where the search for its next one goes on */
} group_reader;

typedef struct {
    const pfw_manifest *p;
    const pfw_stop *stop;
    const pfw_replay_sink *sink; /* of the source under way */
    pfw_text_file steps;
    group_reader *groups;
    pfw_buf before, after, text;
    pfw_text_identity made;
} player;

static pfw_status fail_steps(const player *y, pfw_error *err)
{
    return pfw_fail(err, PFW_ECORRUPT, "%s does not fit the pieces and " PFW_MANIFEST,
                    y->p->rows.path);
}

static pfw_status read_number(player *y, uint64_t most, uint64_t *number, pfw_error *err)
{
    PFW_TRY(pfw_text_fill(&y->steps, LONGEST_VARINT, err));
    pfw_cursor in = pfw_cursor_on(pfw_text_ahead(&y->steps));
    *number = pfw_get_at_most(&in, most);
    y->steps.used = y->steps.text.size - pfw_cursor_left(&in);
    return in.bad ? fail_steps(y, err) : PFW_OK;
}

static pfw_status read_text(player *y, pfw_buf *into, pfw_error *err)
{
    uint64_t size;
    PFW_TRY(read_number(y, LONGEST_TEXT, &size, err));
    PFW_TRY(pfw_text_fill(&y->steps, size, err));
    if (pfw_text_ahead(&y->steps).size < size)
        return fail_steps(y, err);
    pfw_buf_add(into, pfw_text_ahead(&y->steps).data, size);
    y->steps.used += size;
    return pfw_buf_check(into, err);
}

/* A group's next record, without the newline. Brackets are passed over. */
static pfw_status next_record(player *y, size_t group, pfw_text *record, pfw_error *err)
{
    group_reader *g = &y->groups[group];
    const pfw_piece_record *pieces = PFW_ITEMS(&y->p->pieces, pfw_piece_record);
    size_t count = PFW_LENGTH(&y->p->pieces, pfw_piece_record);
    for (;;) {
        *record = (pfw_text){0};
        if (g->file.source)
            PFW_TRY(pfw_text_next_line(&g->file, record, err));
        if (record->size && *record->data == '{') {
            record->size--;
            return PFW_OK;
        }
        if (record->size)
            continue;
        pfw_text_close(&g->file);
        while (g->next_piece < count && pieces[g->next_piece].group != group)
            g->next_piece++;
        if (g->next_piece == count)
            return fail_steps(y, err);
        g->file.reopens = group >= MOST_OPEN_PIECES;
        PFW_TRY(pfw_text_open(&g->file, pieces[g->next_piece++].path, y->stop, err));
    }
}

static pfw_status skip_records(player *y, pfw_error *err)
{
    uint64_t group, count;
    pfw_text record;
    PFW_TRY(read_number(y, y->p->group_count - 1, &group, err));
    PFW_TRY(read_number(y, UINT64_MAX, &count, err));
    while (count-- > 0)
        PFW_TRY(next_record(y, group, &record, err));
    return PFW_OK;
}

/* Appends a row to y->text if the step gives one. */
static pfw_status take_step(player *y, uint64_t step, pfw_error *err)
{
    if (step == PFW_STEP_TEXT)
        return read_text(y, &y->text, err);
    if (step == PFW_STEP_SKIP)
        return skip_records(y, err);
    if (step == PFW_STEP_FRAMING) {
        y->before.size = y->after.size = 0;
        PFW_TRY(read_text(y, &y->before, err));
        return read_text(y, &y->after, err);
    }
    pfw_text record;
    PFW_TRY(next_record(y, step - PFW_STEP_RECORD, &record, err));
    pfw_buf_text(&y->text, pfw_buf_view(&y->before));
    pfw_buf_text(&y->text, record);
    pfw_buf_text(&y->text, pfw_buf_view(&y->after));
    return pfw_buf_check(&y->text, err);
}

static pfw_status pass_on(player *y, bool is_last, pfw_error *err)
{
    if (pfw_stopped(y->stop))
        return pfw_fail_canceled(err);
    if (y->sink)
        PFW_TRY(y->sink->write(y->sink->state, &y->text, is_last, err));
    y->text.size = 0;
    return PFW_OK;
}

static pfw_status make_source(player *y, const pfw_source_record *source, pfw_error *err)
{
    y->made = (pfw_text_identity){0};
    if (y->sink)
        PFW_TRY(y->sink->begin(y->sink->state, source, err));
    for (uint64_t step;;) {
        PFW_TRY(read_number(y, PFW_STEP_RECORD + y->p->group_count - 1, &step, err));
        if (step == PFW_STEP_END)
            break;
        size_t start = y->text.size;
        PFW_TRY(take_step(y, step, err));
        pfw_text row = {pfw_buf_view(&y->text).data + start, y->text.size - start};
        y->made.digest += row.size ? pfw_row_digest(row, y->made.bytes) : 0;
        if ((y->made.bytes += row.size) > source->text.bytes)
            break;
        if (y->text.size >= MEMBER_BYTES)
            PFW_TRY(pass_on(y, false, err));
    }
    if (y->made.bytes != source->text.bytes || y->made.digest != source->text.digest)
        return pfw_fail(err, PFW_ECORRUPT,
                        "the text made for %s is not what " PFW_MANIFEST " describes",
                        source->name);
    return pass_on(y, true, err);
}

pfw_status pfw_replay(const pfw_manifest *p, unsigned threads, const pfw_stop *stop,
                      const pfw_replay_sink *sink, pfw_error *err)
{
    checker c = {.p = p, .stop = stop, .lock = PTHREAD_MUTEX_INITIALIZER, .first_bad = SIZE_MAX};
    pfw_run_workers(threads, check_pieces, &c);
    pthread_mutex_destroy(&c.lock);
    if (c.first_bad != SIZE_MAX)
        return pfw_fail_as(err, &c.cause);

    player y = {.p = p, .stop = stop, .groups = calloc(p->group_count, sizeof(group_reader))};
    pfw_status st =
        y.groups ? pfw_text_open(&y.steps, p->rows.path, stop, err) : pfw_fail_memory(err);
    for (size_t i = 0; st == PFW_OK && i < PFW_LENGTH(&p->sources, pfw_source_record); i++) {
        const pfw_source_record *source = &PFW_ITEMS(&p->sources, pfw_source_record)[i];
        y.sink = source->is_whole ? sink : NULL;
        st = make_source(&y, source, err);
    }
    if (st == PFW_OK && (st = pfw_text_fill(&y.steps, 1, err)) == PFW_OK &&
        pfw_text_ahead(&y.steps).size)
        st = fail_steps(&y, err);
    for (size_t i = 0; y.groups && i < p->group_count; i++)
        pfw_text_close(&y.groups[i].file);
    free(y.groups);
    pfw_text_close(&y.steps);
    pfw_buf_free(&y.before);
    pfw_buf_free(&y.after);
    pfw_buf_free(&y.text);
    return st;
}
