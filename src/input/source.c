#include "input/source.h"

#include <errno.h>
#include <fcntl.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "input/gzip.h"

enum { INPUT_BYTES = 256 << 10, LOOKAHEAD = 4096 };

typedef enum { START, PLAIN, BETWEEN_MEMBERS, IN_MEMBER, IN_BATCH, AT_FAULT, ENDED } phase;

struct pfw_source {
    XXH3_state_t hasher;
    pfw_source_options options;
    int fd;
    phase phase;
    bool is_gzip;
    bool idle;        /* the pipe has nothing for now */
    bool recovering;  /* after damage, until a member yields text again */
    uint64_t origin;  /* where redirected standard input stood */
    uint64_t offset;  /* on disk, of the next read */
    uint64_t reached; /* the furthest that offset has been */
    uint64_t member_offset, text_offset;
    uint64_t vetted;     /* on disk: no cut is suspected before it */
    uint64_t zeros_owed; /* to the inflater, before the unread input */
    struct inflate_state *trial;
    pfw_members *members; /* may be NULL */
    pfw_text batch;       /* what is left of the text that they gave */
    size_t next, filled;  /* of input */
    struct inflate_state inflater;
    char input[INPUT_BYTES];
};

pfw_status pfw_source_open(const pfw_source_options *options, pfw_source **out, pfw_error *err)
{
    const pfw_file *file = options->file;
    *out = NULL;
    if (file->os_errno)
        return pfw_fail_os(err, file->os_errno, "cannot read %s", file->path);
    pfw_source *source = aligned_alloc(_Alignof(pfw_source), sizeof *source);
    if (!source)
        return pfw_fail_memory(err);
    memset(source, 0, offsetof(pfw_source, inflater));
    source->options = *options;
    XXH3_128bits_reset(&source->hasher);

    if (file->is_pipe || file->is_stdin) {
        source->fd = STDIN_FILENO;
        off_t origin = file->is_pipe ? 0 : lseek(STDIN_FILENO, 0, SEEK_CUR);
        source->origin = origin > 0 ? (uint64_t)origin : 0;
    } else if (options->reopens) {
        source->fd = -1;
    } else if ((source->fd = open(file->path, O_RDONLY | O_CLOEXEC)) < 0) {
        pfw_status st = pfw_fail_os(err, errno, "cannot open %s", file->path);
        free(source);
        return st;
    }
    *out = source;
    return PFW_OK;
}

void pfw_source_close(pfw_source *source)
{
    if (source && source->fd >= 0 && !source->options.file->is_pipe &&
        !source->options.file->is_stdin)
        close(source->fd);
    if (source)
        free(source->trial);
    free(source);
}

static pfw_status read_file(const pfw_source *s, char *to, size_t *size, pfw_error *err)
{
    const char *path = s->options.file->path;
    int fd = s->fd < 0 ? open(path, O_RDONLY | O_CLOEXEC) : s->fd;
    if (fd < 0)
        return pfw_fail_os(err, errno, "cannot open %s", path);
    ssize_t got;
    do {
        got = pread(fd, to, *size, (off_t)(s->origin + s->offset));
    } while (got < 0 && errno == EINTR);
    int failure = errno;
    if (s->fd < 0)
        close(fd);
    if (got < 0)
        return pfw_fail_os(err, failure, "cannot read %s", path);
    *size = (size_t)got;
    return PFW_OK;
}

/* Sets *size to 0 at the end of the file, or if may_idle and the pipe is idle. */
static pfw_status read_disk(pfw_source *s, char *to, size_t *size, bool may_idle, pfw_error *err)
{
    const pfw_source_options *options = &s->options;
    if (pfw_stopped(options->stop))
        return pfw_fail_canceled(err);
    if (options->pipe) {
        bool *idle = may_idle && options->prompt ? &s->idle : NULL;
        PFW_TRY(pfw_pipe_read(options->pipe, s->offset, to, size, idle, options->stop, err));
    } else {
        PFW_TRY(read_file(s, to, size, err));
    }
    s->offset += *size;
    if (s->offset > s->reached) {
        size_t fresh = (size_t)(s->offset - s->reached);
        if (options->digest)
            XXH3_128bits_update(&s->hasher, to + *size - fresh, fresh);
        s->reached = s->offset;
    }
    return PFW_OK;
}

static size_t waiting(const pfw_source *s)
{
    return s->filled - s->next;
}

static pfw_text unread(const pfw_source *s)
{
    return (pfw_text){s->input + s->next, waiting(s)};
}

/* On disk, of the first unread byte. */
static uint64_t position(const pfw_source *s)
{
    return s->offset - waiting(s);
}

/* Reads until count bytes are waiting, or the input ends or idles. */
static pfw_status want(pfw_source *s, size_t count, bool may_idle, pfw_error *err)
{
    for (size_t got = 1; got && waiting(s) < count; s->filled += got) {
        memmove(s->input, s->input + s->next, waiting(s));
        s->filled -= s->next;
        s->next = 0;
        /* Plain text goes straight to the caller, so the first look is short. */
        got = s->phase == START ? count : INPUT_BYTES - s->filled;
        PFW_TRY(read_disk(s, s->input + s->filled, &got, may_idle, err));
    }
    return PFW_OK;
}

static bool at_magic(const pfw_source *s)
{
    return waiting(s) >= 2 && memcmp(s->input + s->next, "\x1f\x8b", 2) == 0;
}

static void note(pfw_source *s, pfw_buf *damage, pfw_damage_kind kind)
{
    pfw_damage_place place = {.kind = kind, .offset = s->text_offset};
    if (!s->recovering)
        pfw_buf_add(damage, &place, sizeof place);
}

/* Moves on to the next member, or to the end. */
static pfw_status find_member(pfw_source *s, pfw_error *err)
{
    for (;; s->next++) {
        PFW_TRY(want(s, PFW_GZIP_HEADER, false, err));
        if (waiting(s) < PFW_GZIP_HEADER) {
            s->phase = ENDED;
            return PFW_OK;
        }
        if (pfw_gzip_likely_header(unread(s))) {
            s->phase = BETWEEN_MEMBERS;
            return PFW_OK;
        }
    }
}

/* A damaged member may have eaten into the next one,
 * so the search starts over from the failed member's start where it can. */
static pfw_status recover(pfw_source *s, bool ran_out, pfw_buf *damage, pfw_error *err)
{
    uint64_t restart = s->member_offset + 1, buffered = s->offset - s->filled;
    if (restart >= buffered || s->options.pipe) {
        s->next = restart >= buffered ? (size_t)(restart - buffered) : 0;
    } else {
        s->offset = restart;
        s->next = s->filled = 0;
    }
    PFW_TRY(find_member(s, err));
    note(s, damage, ran_out && s->phase == ENDED ? PFW_DAMAGE_TRUNCATED : PFW_DAMAGE_CORRUPT);
    s->recovering = true;
    return PFW_OK;
}

static void inherit_losses(pfw_source *s, pfw_text header, pfw_buf *damage)
{
    pfw_text comment = {header.data + PFW_GZIP_HEADER, header.size - PFW_GZIP_HEADER};
    if (header.data[3] != PFW_GZIP_COMMENT || !pfw_text_starts(comment, PFW_LOSSES_COMMENT))
        return;
    comment.size--; /* its terminator */
    pfw_losses losses = pfw_losses_read(comment);
    for (pfw_damage_kind kind = 0; kind < PFW_DAMAGE_KINDS; kind++) {
        pfw_damage_place place = {kind, s->text_offset, .inherited = losses.counts[kind]};
        pfw_buf_add(damage, &place, place.inherited ? sizeof place : 0);
    }
}

/* The data after a corrupt header is still tried, since its own checksum will tell. */
static pfw_status read_header(pfw_source *s, pfw_buf *damage, pfw_error *err)
{
    size_t size;
    bool is_sound;
    for (size_t had = 0;
         !pfw_gzip_read_header(s->input + s->next, waiting(s), &s->inflater, &size, &is_sound);) {
        if (had == waiting(s) || waiting(s) == INPUT_BYTES)
            return recover(s, had == waiting(s), damage, err);
        had = waiting(s);
        PFW_TRY(want(s, had + 1, false, err));
    }
    if (!is_sound)
        note(s, damage, PFW_DAMAGE_HEADER);
    inherit_losses(s, (pfw_text){s->input + s->next, size}, damage);
    s->next += size;
    isal_inflate_init(&s->inflater);
    s->inflater.crc_flag = ISAL_GZIP_NO_HDR_VER;
    s->phase = IN_MEMBER;
    return PFW_OK;
}

/* Passes over the members that another thread has inflated, if it has. */
static bool take_batch(pfw_source *s)
{
    pfw_member_batch batch;
    uint64_t start = position(s);
    if (!s->members || !pfw_members_take(s->members, start, &batch))
        return false;
    s->offset = start + batch.disk.size;
    s->next = s->filled = 0;
    if (s->offset > s->reached && s->options.digest)
        XXH3_128bits_update(&s->hasher, batch.disk.data + (s->reached - start),
                            s->offset - s->reached);
    s->reached = PFW_MAX(s->reached, s->offset);
    s->batch = batch.text;
    s->recovering = false;
    s->phase = IN_BATCH;
    return true;
}

static pfw_status copy_batch(pfw_source *s, char *to, size_t *size)
{
    *size = PFW_MIN(*size, s->batch.size);
    memcpy(to, s->batch.data, *size);
    s->batch = (pfw_text){s->batch.data + *size, s->batch.size - *size};
    s->text_offset += *size;
    s->phase = s->batch.size ? IN_BATCH : BETWEEN_MEMBERS;
    return PFW_OK;
}

static pfw_status begin_member(pfw_source *s, bool may_idle, pfw_buf *damage, pfw_error *err)
{
    do { /* zero padding */
        while (waiting(s) && s->input[s->next] == 0)
            s->next++;
        PFW_TRY(want(s, 1, may_idle, err));
    } while (waiting(s) && s->input[s->next] == 0);
    if (!waiting(s)) {
        s->phase = s->idle ? BETWEEN_MEMBERS : ENDED;
        return PFW_OK;
    }
    PFW_TRY(want(s, PFW_GZIP_HEADER, false, err));
    if (!at_magic(s)) {
        bool cut_magic = waiting(s) == 1 && s->input[s->next] == 0x1f;
        note(s, damage, cut_magic ? PFW_DAMAGE_TRUNCATED : PFW_DAMAGE_TRAILING_BYTES);
        return find_member(s, err);
    }
    if (take_batch(s))
        return PFW_OK;
    s->member_offset = s->vetted = position(s);
    s->zeros_owed = 0;
    return read_header(s, damage, err);
}

/* Passes over a run of zeros. If the file or the member ends with it, it is
 * padding, and the member was cut short; otherwise the inflater is owed it. */
static pfw_status pass_zeros(pfw_source *s, bool *is_padding, pfw_error *err)
{
    uint64_t start = position(s);
    do {
        while (waiting(s) && s->input[s->next] == 0)
            s->next++;
        PFW_TRY(want(s, PFW_GZIP_HEADER, false, err));
    } while (waiting(s) && s->input[s->next] == 0);
    *is_padding = !waiting(s) || pfw_gzip_likely_header(unread(s));
    s->zeros_owed = *is_padding ? 0 : position(s) - start;
    return PFW_OK;
}

/* The inflater has used up all before a place where a member may have been cut.
 * Going on blindly would turn what follows into plausible, invented records. */
static pfw_status check_for_cut(pfw_source *s, pfw_buf *damage, pfw_error *err)
{
    if (!s->trial && !(s->trial = malloc(sizeof *s->trial)))
        return pfw_fail_memory(err);
    bool is_cut = false;
    s->vetted = position(s) + 1;
    if (s->input[s->next] != 0)
        is_cut = pfw_gzip_starts_member(unread(s), s->trial);
    else if (pfw_gzip_zeros_finish(&s->inflater, s->trial))
        s->vetted = position(s) + PFW_GZIP_ZERO_RUN;
    else
        PFW_TRY(pass_zeros(s, &is_cut, err));
    if (is_cut) {
        note(s, damage, PFW_DAMAGE_TRUNCATED);
        s->phase = BETWEEN_MEMBERS;
    }
    return PFW_OK;
}

/* The input that the inflater may have now. */
static pfw_text next_input(pfw_source *s)
{
    static const char zeros[4096];
    if (s->zeros_owed)
        return (pfw_text){zeros, (size_t)PFW_MIN(s->zeros_owed, sizeof zeros)};
    pfw_text input = unread(s);
    if (s->vetted <= position(s))
        s->vetted = position(s) + pfw_gzip_unsuspected(input, input.size >= LOOKAHEAD);
    input.size = (size_t)PFW_MIN(s->vetted - position(s), input.size);
    return input;
}

static pfw_status inflate_some(pfw_source *s, char *to, size_t *size, bool may_idle,
                               pfw_buf *damage, pfw_error *err)
{
    struct inflate_state *z = &s->inflater;
    size_t room = *size;
    *size = 0;
    PFW_TRY(want(s, 1, may_idle, err));
    if (!s->idle && s->vetted <= position(s))
        PFW_TRY(want(s, LOOKAHEAD, true, err));
    pfw_text input = next_input(s);
    z->next_in = (uint8_t *)input.data;
    z->avail_in = (uint32_t)input.size;
    z->next_out = (uint8_t *)to;
    z->avail_out = (uint32_t)room;
    int result = isal_inflate(z);
    size_t used = input.size - PFW_MIN(z->avail_in, input.size);
    if (s->zeros_owed)
        s->zeros_owed -= used;
    else
        s->next += used;
    /* After a fault avail_out is wrong, and a match that was never copied may count as output. */
    *size = (size_t)((char *)z->next_out - to);
    if (result == ISAL_INVALID_LOOKBACK || result == ISAL_INVALID_SYMBOL) {
        int32_t held = PFW_MIN(z->tmp_out_valid - z->tmp_out_processed, ISAL_DEF_MAX_MATCH);
        z->tmp_out_valid -= held;
        *size -= PFW_MIN(*size, (size_t)(ISAL_DEF_MAX_MATCH - held));
    }
    s->text_offset += *size;
    s->recovering &= *size == 0;

    if (result == ISAL_INCORRECT_CHECKSUM) {
        note(s, damage, PFW_DAMAGE_CHECKSUM);
        s->phase = BETWEEN_MEMBERS;
    } else if (result != ISAL_DECOMP_OK) {
        s->phase = AT_FAULT;
    } else if (z->block_state == ISAL_BLOCK_FINISH) {
        s->phase = BETWEEN_MEMBERS;
    } else if (input.size == 0 && *size == 0 && waiting(s)) {
        return check_for_cut(s, damage, err);
    } else if (input.size == 0 && *size == 0 && !s->idle) {
        return recover(s, true, damage, err);
    }
    return PFW_OK;
}

/* ISA-L reports a fault while it still holds text from before it. */
static pfw_status drain_some(pfw_source *s, char *to, size_t *size, pfw_buf *damage, pfw_error *err)
{
    struct inflate_state *z = &s->inflater;
    *size = PFW_MIN(*size, (size_t)PFW_MAX(z->tmp_out_valid - z->tmp_out_processed, 0));
    memcpy(to, z->tmp_out_buffer + z->tmp_out_processed, *size);
    z->tmp_out_processed += (int32_t)*size;
    s->text_offset += *size;
    s->recovering &= *size == 0;
    return *size ? PFW_OK : recover(s, false, damage, err);
}

static pfw_status copy_some(pfw_source *s, char *to, size_t *size, bool may_idle, pfw_error *err)
{
    if (waiting(s)) {
        *size = PFW_MIN(*size, waiting(s));
        memcpy(to, s->input + s->next, *size);
        s->next += *size;
        return PFW_OK;
    }
    pfw_status st = read_disk(s, to, size, may_idle, err);
    if (st != PFW_OK)
        *size = 0;
    else if (*size == 0 && !s->idle)
        s->phase = ENDED;
    return st;
}

pfw_status pfw_source_read(pfw_source *s, char *to, size_t *size, pfw_buf *damage, pfw_error *err)
{
    size_t capacity = *size;
    *size = 0;
    s->idle = false;
    if (s->phase == START) {
        PFW_TRY(want(s, 2, false, err));
        s->is_gzip = at_magic(s);
        s->phase = s->is_gzip ? BETWEEN_MEMBERS : PLAIN;
        if (s->options.start) {
            s->offset = s->options.start;
            s->next = s->filled = 0;
            PFW_TRY(s->is_gzip ? find_member(s, err) : PFW_OK);
        }
    }
    pfw_status st = PFW_OK;
    while (st == PFW_OK && *size < capacity && s->phase != ENDED && !s->idle) {
        size_t got = capacity - *size;
        bool may_idle = *size > 0;
        if (s->phase == BETWEEN_MEMBERS) {
            st = begin_member(s, may_idle, damage, err);
            continue;
        }
        st = s->phase == PLAIN      ? copy_some(s, to + *size, &got, may_idle, err)
             : s->phase == IN_BATCH ? copy_batch(s, to + *size, &got)
             : s->phase == AT_FAULT ? drain_some(s, to + *size, &got, damage, err)
                                    : inflate_some(s, to + *size, &got, may_idle, damage, err);
        *size += got;
    }
    return st == PFW_OK ? pfw_buf_check(damage, err) : st;
}

pfw_members *pfw_source_share(pfw_source *s, unsigned threads)
{
    enum { SMALLEST = 1 << 20 };
    const pfw_file *file = s->options.file;
    if (threads > 1 && s->is_gzip && s->phase != ENDED && s->fd >= 0 && !file->is_pipe &&
        !file->is_stdin && file->stamp.size >= SMALLEST)
        s->members = pfw_members_new(s->fd, file->stamp.size, threads);
    return s->members;
}

bool pfw_source_ended(const pfw_source *source)
{
    return source->phase == ENDED;
}

bool pfw_source_is_gzip(const pfw_source *source)
{
    return source->is_gzip;
}

uint64_t pfw_source_progress(const pfw_source *source)
{
    return source->reached;
}

uint64_t pfw_source_consumed(const pfw_source *source)
{
    return source->offset - (source->filled - source->next);
}

bool pfw_source_digest(const pfw_source *source, uint64_t digest[2])
{
    XXH128_hash_t hash = XXH3_128bits_digest(&source->hasher);
    digest[0] = hash.low64;
    digest[1] = hash.high64;
    struct stat info;
    if (fstat(source->fd, &info) != 0)
        return false;
    pfw_stamp now = pfw_stamp_of(&info);
    return pfw_stamp_equal(&now, &source->options.file->stamp) && source->reached == now.size;
}

bool pfw_file_digest(const pfw_file *file, const pfw_stop *stop, uint64_t digest[2])
{
    pfw_source *source;
    pfw_source_options options = {.file = file, .stop = stop, .digest = true};
    if (pfw_source_open(&options, &source, NULL) != PFW_OK)
        return false;
    pfw_status st = PFW_OK;
    for (size_t got = INPUT_BYTES; got && st == PFW_OK;) {
        got = INPUT_BYTES;
        st = read_disk(source, source->input, &got, false, NULL);
    }
    bool whole = st == PFW_OK && pfw_source_digest(source, digest);
    pfw_source_close(source);
    return whole;
}
