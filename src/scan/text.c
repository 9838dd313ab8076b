/* text.c - a job on a file's text: reading a block, framing it, and parsing it. */
#include "scan/file_scan.h"
#include "scan/team.h"

/* Room before a block for what the previous one left over, which is rarely more than a line. */
enum { HEADROOM = 64 << 10 };

void pfw_text_state_free(pfw_text_state *text)
{
    pfw_source_close(text->source);
    pfw_members_free(text->members);
    pfw_buf_free(&text->ahead);
    pfw_buf_free(&text->carry);
    pfw_buf_free(&text->gzip_damage);
}

/* A file may have grown since rank 0 listed it, but a shorter one is another file. */
static pfw_status check_shared(const pfw_trace *trace, const pfw_file *file, pfw_error *err)
{
    struct stat info;
    if (pfw_leads(trace) || stat(file->path, &info) != 0 ||
        (uint64_t)info.st_size >= file->stamp.size)
        return PFW_OK;
    return pfw_fail(err, PFW_EIO,
                    "%s is shorter on rank %u than on rank 0; put the traces where all ranks see "
                    "the same files",
                    file->path, trace->team.rank);
}

/* Opens the file and reads enough of it to tell what it is. */
static pfw_status read_head(pfw_job *j, pfw_error *err)
{
    pfw_file_scan *scan = j->scan;
    const pfw_pass *pass = scan->pass;
    pfw_text_state *t = &scan->text;
    pfw_source_options options = {.file = scan->input->file,
                                  .pipe = scan->input->pipe,
                                  .stop = &pass->stop,
                                  .prompt = pass->consumer->tuning.low_latency,
                                  .digest = pass->writes_index && scan->index.may_add};
    scan->build.entry.stamp_in_doubt = pfw_stamp_is_recent(&options.file->stamp);
    size_t block = pass->block_bytes, size = PFW_MAX(block, PFW_SNIFF_BYTES);
    PFW_TRY(check_shared(pass->trace, options.file, err));
    PFW_TRY(pfw_source_open(&options, &t->source, err));
    PFW_TRY(pfw_source_read(t->source, j->text, &size, &j->worker->gzip_damage, err));
    PFW_TRY(pfw_sniff(scan->input->file->path, (pfw_text){j->text, size}, &t->layout, err));
    scan->build.active = options.digest && pfw_store_begin_writing(scan->index.store);
    unsigned needs = pass->needs | (scan->build.active ? PFW_NEED_DIGESTS : 0);
    if (!(scan->context = pfw_new_file_context(pass, needs, t->layout.lines)))
        return pfw_fail_memory(err);
    /* Each file that waits to be reported would keep a descriptor, and threads are idle only at the
     * end. */
    unsigned threads = pass->trace->options.threads;
    if (pass->last_input && (size_t)(pass->last_input - scan->input) < threads)
        t->members = pfw_source_share(t->source, threads);
    scan->report.is_gzip = pfw_source_is_gzip(t->source);
    scan->report.lines = t->state.lines = t->layout.lines;
    j->size = PFW_MIN(size, block);
    if (size > block)
        pfw_buf_add(&t->ahead, j->text + block, size - block);
    return pfw_buf_check(&t->ahead, err);
}

static pfw_status fill_block(pfw_job *j, pfw_error *err)
{
    pfw_text_state *t = &j->scan->text;
    pfw_buf *buffer = &j->worker->block;
    size_t block = j->scan->pass->block_bytes;
    size_t room = HEADROOM + PFW_MAX(block, PFW_SNIFF_BYTES) + PFW_TEXT_PADDING;
    if (buffer->capacity > 4 * room) /* it held a huge record */
        pfw_buf_free(buffer);
    buffer->size = 0;
    if (!pfw_buf_room(buffer, room))
        return pfw_fail_memory(err);
    j->text = buffer->data + HEADROOM;
    j->worker->gzip_damage.size = 0;
    if (j->sequence == 0)
        return read_head(j, err);
    if (t->ahead_used < t->ahead.size) {
        j->size = PFW_MIN(block, t->ahead.size - t->ahead_used);
        memcpy(j->text, t->ahead.data + t->ahead_used, j->size);
        t->ahead_used += j->size;
        return PFW_OK;
    }
    j->size = block;
    return pfw_source_read(t->source, j->text, &j->size, &j->worker->gzip_damage, err);
}

pfw_status pfw_text_fetch(pfw_job *j, pfw_error *err)
{
    pfw_text_state *t = &j->scan->text;
    j->sequence -= t->first_sequence;
    j->is_last = fill_block(j, &j->fault) != PFW_OK ||
                 (pfw_source_ended(t->source) && t->ahead_used == t->ahead.size);
    uint64_t before = t->progress;
    if (t->source)
        t->progress = PFW_MAX(before, pfw_source_progress(t->source));
    j->bytes_on_disk = t->progress - before;
    if (j->is_last) {
        pfw_build_state *build = &j->scan->build;
        build->unchanged = build->active && pfw_source_digest(t->source, build->entry.digest);
        pfw_source_close(t->source);
        t->source = NULL;
    }
    bool ends_scan = j->fault.code == PFW_ENOMEM || j->fault.code == PFW_ECANCELED;
    return ends_scan ? pfw_fail_as(err, &j->fault) : PFW_OK;
}

static void keep_carry(pfw_text_state *t, const char *from, const char *end)
{
    t->carry.size = 0;
    if (from == end)
        return;
    pfw_buf_repeat(&t->carry, 0, PFW_TEXT_PADDING);
    pfw_buf_text(&t->carry, pfw_text_between(from, end));
}

/* Puts the left-over text before the block. Returns false if the two together
 * are left over again, because parsing them would be in vain. */
static bool join_carry(pfw_job *j)
{
    pfw_text_state *t = &j->scan->text;
    if (t->carry.size == 0)
        return true;
    size_t carried = t->carry.size - PFW_TEXT_PADDING;
    if (t->carry.size <= HEADROOM) {
        j->text = memcpy(j->text - carried, t->carry.data + PFW_TEXT_PADDING, carried);
        j->size += carried;
        return true;
    }
    pfw_buf_add(&t->carry, j->text, j->size);
    j->size += carried;
    if (!pfw_buf_room(&t->carry, PFW_TEXT_PADDING) || (!j->is_last && j->size < t->retry_size))
        return false;
    pfw_buf_free(&j->worker->block);
    j->worker->block = t->carry;
    t->carry = (pfw_buf){0};
    j->text = j->worker->block.data + PFW_TEXT_PADDING;
    return true;
}

static pfw_status parse(pfw_job *j, pfw_parse_state *state, bool closed, pfw_error *err)
{
    pfw_worker *worker = j->worker;
    if (!worker->parser && !(worker->parser = pfw_parser_new(NULL)))
        return pfw_fail_memory(err);
    if (worker->learned != j->scan->input)
        pfw_parser_next_file(worker->parser);
    worker->learned = j->scan->input;
    memset(j->text + j->size, 0, PFW_TEXT_PADDING);
    return pfw_parse(worker->parser, state, (pfw_text){j->text, j->size}, closed, &j->parsed, err);
}

static pfw_status frame_and_parse(pfw_job *j, pfw_error *err)
{
    const pfw_pass *pass = j->scan->pass;
    pfw_text_state *t = &j->scan->text;
    if (!pfw_await_turn(j->scan, &t->frame_turn, j->sequence))
        return pfw_fail_canceled(err);
    /* Cutting at a seam would hold back the last line of a slow pipe. */
    bool is_live = pass->consumer->tuning.low_latency && j->scan->input->pipe;
    bool joined = join_carry(j);
    const char *end = j->text + j->size, *seam = NULL;
    if (joined && t->state.lines && t->state.place == PFW_AT_TOP && !j->is_last && !is_live)
        seam = pfw_last_seam(j->text, end);

    if (seam) {
        keep_carry(t, seam, end);
        t->retry_size = 0;
    } else if (joined) {
        PFW_TRY(parse(j, &t->state, j->is_last, err));
        keep_carry(t, j->text + j->parsed.used, end);
        /* Doubling keeps the work on one long record linear. */
        size_t left = j->size - j->parsed.used;
        t->retry_size = PFW_MIN(2 * left, (size_t)PFW_MAX_RECORD + HEADROOM);
    }
    PFW_TRY(pfw_buf_check(&t->carry, err));
    pfw_pass_turn(j->scan, &t->frame_turn);
    if (!seam)
        return PFW_OK;
    j->size = (size_t)(seam - j->text);
    return parse(j, &(pfw_parse_state){.lines = true}, true, err);
}

static pfw_status link_block(pfw_job *j, pfw_error *err)
{
    pfw_file_scan *scan = j->scan;
    pfw_buf *links = &j->worker->links;
    links->size = 0;
    if (!pfw_buf_room(links, j->parsed.chunk_count * sizeof(pfw_linked)))
        return pfw_fail_memory(err);
    if (!pfw_await_turn(scan, &scan->text.link_turn, j->sequence))
        return pfw_fail_canceled(err);
    pfw_buf_text(&scan->text.gzip_damage, pfw_buf_view(&j->worker->gzip_damage));
    for (size_t i = 0; i < j->parsed.chunk_count; i++)
        PFW_TRY(pfw_link_chunk(scan, &j->parsed.chunks[i], &PFW_ITEMS(links, pfw_linked)[i], err));
    if (j->fault.code != PFW_OK)
        PFW_TRY(pfw_fail_file(scan, &j->fault, err));
    if (j->is_last)
        PFW_TRY(pfw_link_end(scan, err));
    pfw_pass_turn(scan, &scan->text.link_turn);
    return PFW_OK;
}

pfw_status pfw_text_parse(pfw_job *j, pfw_error *err)
{
    if (!j->scan->context) /* the file could not be opened */
        return pfw_fail_file(j->scan, &j->fault, err);
    PFW_TRY(frame_and_parse(j, err));
    return link_block(j, err);
}
