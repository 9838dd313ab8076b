#include "input/provenance.h"

#include <errno.h>
#include <fcntl.h>
#include <isa-l/igzip_lib.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/number.h"
#include "input/sniff.h"

#define RECORD_START(name) "{\"name\":\"" name "\""
#define SOURCE_ARGS "\"args\":{\"name\":\"" PFW_SOURCE_SETTING "\""

enum { OPENING_BYTES = 256 };

static bool holds(pfw_text text, const char *part)
{
    return memmem(text.data, text.size, part, strlen(part));
}

/* ---- The start of a file ---- */

/* Reads up to *size bytes of text, and sets *size. */
static pfw_status read_head(const pfw_input *input, const pfw_stop *stop, char *to, size_t *size,
                            pfw_error *err)
{
    pfw_source *source;
    pfw_buf damage = {0};
    pfw_source_options options = {.file = input->file, .pipe = input->pipe, .stop = stop};
    PFW_TRY(pfw_source_open(&options, &source, err));
    pfw_status st = pfw_source_read(source, to, size, &damage, err);
    pfw_source_close(source);
    pfw_buf_free(&damage);
    return st;
}

/* Every file that a search finds is looked at, so the usual case takes one short read.
 * Returns false if that was not enough. */
static bool read_opening_quickly(const pfw_file *file, char to[2 * OPENING_BYTES])
{
    uint8_t bytes[2 * OPENING_BYTES];
    int fd = file->is_pipe || file->is_stdin ? -1 : open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = pread(fd, bytes, sizeof bytes, 0);
    close(fd);
    if (size < OPENING_BYTES)
        return false;
    if (memcmp(bytes, "\x1f\x8b", 2) != 0) {
        memcpy(to, bytes, OPENING_BYTES);
        return true;
    }
    struct inflate_state *z = malloc(sizeof *z);
    if (!z)
        return false;
    isal_inflate_init(z);
    z->crc_flag = ISAL_GZIP;
    z->next_in = bytes;
    z->avail_in = (uint32_t)size;
    z->next_out = (uint8_t *)to;
    z->avail_out = 2 * OPENING_BYTES;
    bool enough = isal_inflate_stateless(z) >= 0 && (char *)z->next_out - to >= OPENING_BYTES;
    free(z);
    return enough;
}

/* The name and the value in a record's args. The record may have a comma after it. */
typedef struct {
    pfw_buf members;
    pfw_object json;
    pfw_text name, value; /* as written */
} record;

static pfw_text arg_of(const record *r, const char *path)
{
    const pfw_member *member = pfw_json_find(&r->json, NULL, pfw_text_of(path));
    return member ? pfw_member_value(&r->json, member) : pfw_text_of("");
}

static bool read_record(record *r, pfw_text line)
{
    if (pfw_json_read(line, &r->members, &r->json) != PFW_JSON_OK)
        return false;
    r->name = arg_of(r, "args.name");
    r->value = arg_of(r, "args.value");
    return true;
}

static pfw_status read_opening(pfw_file_ends *file, const pfw_stop *stop, pfw_error *err)
{
    static const char mark[] = RECORD_START(PFW_COPY_RECORD);
    char room[2 * OPENING_BYTES];
    pfw_text text = {room, OPENING_BYTES};
    if ((file->opening = file->input.file->opening)) /* the index knew it */
        return PFW_OK;
    if (!read_opening_quickly(file->input.file, room))
        PFW_TRY(read_head(&file->input, stop, room, &text.size, err));
    file->opening = pfw_hash(text, 0);

    pfw_provenance *p = &file->provenance;
    const char *at = memmem(text.data, text.size, mark, strlen(mark));
    record r = {0};
    if (at && read_record(&r, pfw_text_between(at, text.data + text.size))) {
        p->is_result = !pfw_text_among(r.name, "split merge organize");
        p->set = pfw_labelled_number(r.value, "set");
        p->part = pfw_labelled_number(r.value, "part");
    }
    /* A call tree begins as that of dftracer-utils does, so only its end says which set it is. */
    if (holds(text, RECORD_START("M") ",\"cat\":\"call_tree\""))
        p->is_result = p->is_filtered = true;
    /* The end of a pipe is out of reach, so it passes for an original. */
    p->is_copy = (at || p->is_result || holds(text, SOURCE_ARGS)) && !file->input.file->is_pipe;
    file->input.file->opening = p->is_copy ? 0 : file->opening;
    pfw_status st = pfw_buf_check(&r.members, err);
    pfw_buf_free(&r.members);
    return st;
}

static pfw_status read_identity(const pfw_input *input, uint64_t bytes, const pfw_stop *stop,
                                pfw_identity *identity, bool *has_start, pfw_error *err)
{
    size_t size = (size_t)PFW_MIN(bytes, PFW_HEAD_BYTES);
    char *text = malloc(size + 1);
    pfw_status st = text ? read_head(input, stop, text, &size, err) : pfw_fail_memory(err);
    if (st == PFW_OK) {
        *identity = (pfw_identity){size, pfw_hash((pfw_text){text, size}, 0)};
        uint64_t starts = 0;
        st = pfw_count_tracer_events((pfw_text){text, size}, "start", &starts, err);
        *has_start = starts > 0;
    }
    free(text);
    return st;
}

pfw_status pfw_identity_at(const pfw_input *input, uint64_t bytes, const pfw_stop *stop,
                           pfw_identity *identity, pfw_error *err)
{
    return read_identity(input, bytes, stop, identity, &(bool){false}, err);
}

/* ---- The end of a copy ---- */

typedef struct {
    pfw_provenance *p;
    record record;
    bool has_part;
    uint64_t announced;   /* origins */
    pfw_buf settings;     /* of pfw_origin, from the records of version 1 */
    uint64_t text_offset; /* of the line; UINT64_MAX if it is unknown */
} tail_reader;

static bool add_origin(tail_reader *t, pfw_buf *to, pfw_text escaped_name, pfw_origin origin)
{
    char *name = pfw_arena_zero(&t->p->arena, escaped_name.size + 1);
    if (name)
        pfw_json_unescape(escaped_name, name);
    origin.name = name;
    pfw_buf_add(to, &origin, sizeof origin);
    return name && !to->failed;
}

static void take_part(tail_reader *t, pfw_text value)
{
    pfw_provenance *p = t->p;
    if (p->is_result && !p->set) {
        p->set = pfw_labelled_number(value, "set");
        p->part = 1;
    }
    /* Copies that were joined by cat end with the record of another. */
    t->has_part = pfw_labelled_number(value, "set") == p->set &&
                  pfw_labelled_number(value, "part") == p->part;
    bool was_edited =
        t->text_offset != UINT64_MAX && t->text_offset != pfw_labelled_number(value, "offset");
    t->announced = pfw_labelled_number(value, "sources");
    p->parts = was_edited ? 0 : pfw_labelled_number(value, "parts");
    p->is_whole = pfw_labelled_number(value, "whole");
    p->is_filtered = pfw_labelled_number(value, "filtered");
    p->origins.size = 0;
}

/* False if out of memory. */
static bool take_line(tail_reader *t, pfw_text line)
{
    record *r = &t->record;
    if (t->has_part && PFW_LENGTH(&t->p->origins, pfw_origin) == t->announced) {
        t->p->has_more |= holds(line, "{");
        return true;
    }
    bool is_part = pfw_text_starts(line, RECORD_START(PFW_PART_RECORD));
    bool is_origin = pfw_text_starts(line, RECORD_START(PFW_FROM_RECORD));
    bool is_setting = pfw_text_starts(line, RECORD_START("CM")) && holds(line, SOURCE_ARGS);
    if (!(is_part || is_origin || is_setting) || !read_record(r, line))
        return !r->members.failed;
    if (is_part) {
        take_part(t, r->value);
        return true;
    }
    pfw_origin origin = {.is_direct = true, .is_original = true};
    if (is_setting)
        return !pfw_parse_unsigned(arg_of(r, "args.size"), &origin.disk_bytes) ||
               add_origin(t, &t->settings, r->value, origin);
    origin = (pfw_origin){.disk_bytes = pfw_labelled_number(r->value, "size"),
                          .identity = {pfw_labelled_number(r->value, "head"),
                                       pfw_labelled_number(r->value, "digest")},
                          .is_direct = pfw_labelled_number(r->value, "direct"),
                          .is_original = pfw_labelled_number(r->value, "original")};
    return add_origin(t, &t->p->origins, r->name, origin);
}

static pfw_status read_lines_from(tail_reader *t, const pfw_input *input, uint64_t start,
                                  const pfw_stop *stop, pfw_error *err)
{
    pfw_text_file file = {.start = start, .is_tolerant = true};
    pfw_status st = pfw_text_open_input(&file, input, stop, err);
    t->has_part = false;
    t->settings.size = 0;
    uint64_t offset = start;
    for (pfw_text line;
         st == PFW_OK && (st = pfw_text_next_line(&file, &line, err)) == PFW_OK && line.size;
         offset += line.size) {
        t->text_offset = start && pfw_source_is_gzip(file.source) ? UINT64_MAX : offset;
        if (!take_line(t, line))
            st = pfw_fail_memory(err);
    }
    pfw_text_close(&file);
    t->has_part &= PFW_LENGTH(&t->p->origins, pfw_origin) == t->announced;
    return st;
}

/* We begin a gzip member for the last records. If the copy was gzipped anew or cut short, or is of
 * version 1, the search widens until it has read the whole. */
static pfw_status read_origins(pfw_file_ends *file, const pfw_stop *stop, pfw_error *err)
{
    pfw_provenance *p = &file->provenance;
    tail_reader t = {.p = p};
    uint64_t size = file->input.file->stamp.size, start = size;
    pfw_status st = PFW_OK;
    for (uint64_t window = 4096; st == PFW_OK && !t.has_part && start; window *= 16) {
        start = (p->set || p->is_result) && window < size ? size - window : 0;
        st = read_lines_from(&t, &file->input, start, stop, err);
    }
    if (!t.has_part) {
        pfw_buf_free(&p->origins);
        p->origins = t.settings;
        p->parts = 0;
        p->is_whole = false;
    } else {
        pfw_buf_free(&t.settings);
    }
    pfw_buf_free(&t.record.members);
    return st;
}

/* ---- Many files at once ---- */

typedef struct {
    pfw_file_ends *files;
    size_t count;
    pfw_ends_step step;
    const pfw_stop *stop;
    atomic_size_t next;
    _Atomic pfw_status failure;
} job;

static bool is_due(const pfw_file_ends *file, pfw_ends_step step)
{
    return !file->os_errno &&
           (step == PFW_READ_OPENINGS ||
            (step == PFW_READ_ORIGINS ? file->provenance.is_copy : file->wants_identity));
}

static void work(void *shared, unsigned worker)
{
    (void)worker;
    job *j = shared;
    for (size_t i; j->failure == PFW_OK && (i = j->next++) < j->count;) {
        pfw_file_ends *file = &j->files[i];
        pfw_error cause;
        if (!is_due(file, j->step))
            continue;
        pfw_status st = pfw_stopped(j->stop)           ? PFW_ECANCELED
                        : j->step == PFW_READ_OPENINGS ? read_opening(file, j->stop, &cause)
                        : j->step == PFW_READ_ORIGINS
                            ? read_origins(file, j->stop, &cause)
                            : read_identity(&file->input, PFW_HEAD_BYTES, j->stop, &file->identity,
                                            &file->has_start, &cause);
        if (st == PFW_ENOMEM || st == PFW_ECANCELED)
            j->failure = st;
        else if (st != PFW_OK)
            file->os_errno = cause.os_errno ? cause.os_errno : EIO;
    }
}

pfw_status pfw_read_ends(pfw_file_ends *files, size_t count, pfw_ends_step step, unsigned threads,
                         const pfw_stop *stop, pfw_error *err)
{
    enum { FILES_PER_THREAD = 16, MOST_THREADS = 16 };
    job j = {.files = files, .count = count, .step = step, .stop = stop};
    size_t due = 0;
    for (size_t i = 0; i < count; i++) {
        if (!files[i].os_errno)
            files[i].os_errno = files[i].input.file->os_errno;
        due +=
            is_due(&files[i], step) && (step != PFW_READ_OPENINGS || !files[i].input.file->opening);
    }
    threads = PFW_MIN(threads, MOST_THREADS);
    pfw_run_workers((unsigned)PFW_MIN(threads, due / FILES_PER_THREAD), work, &j);
    if (j.failure == PFW_ENOMEM)
        return pfw_fail_memory(err);
    return j.failure == PFW_OK ? PFW_OK : pfw_fail_canceled(err);
}

void pfw_file_ends_free(pfw_file_ends *files, size_t count)
{
    for (size_t i = 0; files && i < count; i++) {
        pfw_buf_free(&files[i].provenance.origins);
        pfw_arena_free(&files[i].provenance.arena);
    }
    free(files);
}

/* ---- Sets ---- */

static int by_set_and_part(const void *a, const void *b)
{
    const pfw_file_ends *x = *(pfw_file_ends *const *)a, *y = *(pfw_file_ends *const *)b;
    if (x->provenance.set != y->provenance.set)
        return x->provenance.set < y->provenance.set ? -1 : 1;
    if (x->provenance.part != y->provenance.part)
        return x->provenance.part < y->provenance.part ? -1 : 1;
    return (x > y) - (x < y);
}

static void check_set(pfw_copy_set *set)
{
    bool is_in_order = true;
    for (size_t i = 0; i < set->count; i++) {
        const pfw_provenance *p = &set->parts[i]->provenance;
        is_in_order &= p->part == i + 1;
        set->is_complete |= p->parts == set->count;
        set->is_whole |= p->parts && p->is_whole;
    }
    set->is_complete &= is_in_order;
    set->is_whole &= set->is_complete;
}

pfw_status pfw_group_copies(pfw_file_ends *files, size_t count, pfw_arena *arena, pfw_buf *sets,
                            pfw_error *err)
{
    pfw_file_ends **copies = pfw_arena_alloc(arena, (count + 1) * sizeof(pfw_file_ends *));
    if (!copies)
        return pfw_fail_memory(err);
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (files[i].provenance.is_copy && !files[i].os_errno && !files[i].input.file->is_skipped)
            copies[found++] = &files[i];
    qsort((void *)copies, found, sizeof(pfw_file_ends *), by_set_and_part);
    sets->size = 0;
    for (size_t first = 0, end; first < found; first = end) {
        for (end = first + 1;
             end < found && copies[end]->provenance.set == copies[first]->provenance.set;)
            end++;
        pfw_copy_set set = {.parts = &copies[first], .count = end - first};
        check_set(&set);
        pfw_buf_add(sets, &set, sizeof set);
    }
    return pfw_buf_check(sets, err);
}

bool pfw_sets_are_partial(const pfw_buf *sets)
{
    for (size_t i = 0; i < PFW_LENGTH(sets, pfw_copy_set); i++) {
        const pfw_copy_set *set = &PFW_ITEMS(sets, pfw_copy_set)[i];
        for (size_t k = 0; k < set->count; k++) {
            const pfw_provenance *p = &set->parts[k]->provenance;
            if (p->is_filtered || (p->set && !set->is_complete))
                return true;
        }
    }
    return false;
}

/* ---- Replacing files ---- */

pfw_maker pfw_maker_of(const char *path)
{
    struct stat info;
    pfw_file file = {.path = path};
    pfw_file_ends ends = {.input.file = &file};
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return PFW_NOT_OURS;
    if (pfw_has_output_mark(path, &info))
        return PFW_OUR_RESULT;
    if (read_opening(&ends, NULL, NULL) != PFW_OK || !ends.provenance.is_copy)
        return PFW_NOT_OURS;
    return ends.provenance.is_result ? PFW_OUR_RESULT : PFW_OUR_COPY;
}

static pfw_status check_no_trace(const char *path, pfw_error *err)
{
    pfw_file file = {.path = path};
    pfw_layout layout = {.certain = pfw_has_trace_name(pfw_text_of(path))};
    size_t size = PFW_SNIFF_BYTES;
    char *head = malloc(size);
    pfw_status st = head ? PFW_OK : pfw_fail_memory(err);
    if (st == PFW_OK && !layout.certain)
        st = read_head(&(pfw_input){.file = &file}, NULL, head, &size, err);
    if (st == PFW_OK && !layout.certain &&
        pfw_sniff(path, (pfw_text){head, size}, &layout, NULL) == PFW_ENOMEM)
        st = pfw_fail_memory(err);
    free(head);
    if (st != PFW_OK || !layout.certain)
        return st;
    return pfw_fail_os(err, EEXIST,
                       "%s is a trace, and not an earlier result of this kind, so it is not "
                       "replaced; name another output, or use --force",
                       path);
}

pfw_status pfw_check_replaceable(const char *path, pfw_error *err)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return PFW_OK;
    if (!pfw_may(path, W_OK))
        return pfw_fail_os(err, errno, "cannot write %s", path);
    return pfw_is_own_result(path) ? PFW_OK : check_no_trace(path, err);
}
