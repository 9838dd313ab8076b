#include "input/source.h"

#include <errno.h>
#include <fcntl.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"

enum { INPUT_BYTES = 256 << 10, GZIP_HEADER = 10 };

typedef enum { START, PLAIN, BETWEEN_MEMBERS, IN_MEMBER, ENDED } phase;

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
    size_t next, filled; /* of input */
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
    if (source && !source->options.file->is_pipe && !source->options.file->is_stdin)
        close(source->fd);
    free(source);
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
        ssize_t got;
        do {
            got = pread(s->fd, to, *size, (off_t)(s->origin + s->offset));
        } while (got < 0 && errno == EINTR);
        if (got < 0)
            return pfw_fail_os(err, errno, "cannot read %s", options->file->path);
        *size = (size_t)got;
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

/* Skips count bytes or, if count is SIZE_MAX, through the next NUL. */
static pfw_status skip(pfw_source *s, size_t count, pfw_error *err)
{
    while (count) {
        PFW_TRY(want(s, 1, false, err));
        if (!waiting(s))
            break;
        char byte = s->input[s->next++];
        count = count != SIZE_MAX ? count - 1 : byte ? SIZE_MAX : 0;
    }
    return PFW_OK;
}

/* ISA-L's own header reader fails when a name or extra field spans two reads. */
static pfw_status skip_header(pfw_source *s, pfw_error *err)
{
    enum { HEADER_CRC = 2, EXTRA = 4, NAME = 8, COMMENT = 16 };
    int flags = waiting(s) > 3 ? (unsigned char)s->input[s->next + 3] : 0;
    PFW_TRY(skip(s, GZIP_HEADER, err));
    if (flags & EXTRA) {
        uint16_t size = 0;
        PFW_TRY(want(s, sizeof size, false, err));
        memcpy(&size, s->input + s->next, PFW_MIN(waiting(s), sizeof size));
        PFW_TRY(skip(s, sizeof size + size, err));
    }
    PFW_TRY(skip(s, flags & NAME ? SIZE_MAX : 0, err));
    PFW_TRY(skip(s, flags & COMMENT ? SIZE_MAX : 0, err));
    return skip(s, flags & HEADER_CRC ? 2 : 0, err);
}

/* Strict, since it has to tell a header from compressed data. */
static bool is_likely_header(const unsigned char *h)
{
    return h[0] == 0x1f && h[1] == 0x8b && h[2] == 8 && h[3] < 32 &&
           (h[8] == 0 || h[8] == 2 || h[8] == 4) && (h[9] <= 19 || h[9] == 255);
}

/* Moves on to the next member, or to the end. */
static pfw_status find_member(pfw_source *s, pfw_error *err)
{
    for (;; s->next++) {
        PFW_TRY(want(s, GZIP_HEADER, false, err));
        if (waiting(s) < GZIP_HEADER) {
            s->phase = ENDED;
            return PFW_OK;
        }
        if (is_likely_header((const unsigned char *)s->input + s->next)) {
            s->phase = BETWEEN_MEMBERS;
            return PFW_OK;
        }
    }
}

/* A member that was cut short and then appended to has eaten into the next one,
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
    PFW_TRY(want(s, GZIP_HEADER, false, err));
    if (!at_magic(s)) {
        bool cut_magic = waiting(s) == 1 && s->input[s->next] == 0x1f;
        note(s, damage, cut_magic ? PFW_DAMAGE_TRUNCATED : PFW_DAMAGE_TRAILING_BYTES);
        return find_member(s, err);
    }
    s->member_offset = s->offset - waiting(s);
    isal_inflate_init(&s->inflater);
    s->inflater.crc_flag = ISAL_GZIP_NO_HDR_VER;
    s->phase = IN_MEMBER;
    return skip_header(s, err);
}

static pfw_status inflate_some(pfw_source *s, char *to, size_t *size, bool may_idle,
                               pfw_buf *damage, pfw_error *err)
{
    struct inflate_state *z = &s->inflater;
    size_t room = *size;
    *size = 0;
    PFW_TRY(want(s, 1, may_idle, err));
    bool starved = !waiting(s);
    z->next_in = (uint8_t *)s->input + s->next;
    z->avail_in = (uint32_t)waiting(s);
    z->next_out = (uint8_t *)to;
    z->avail_out = (uint32_t)room;
    int result = isal_inflate(z);
    s->next = s->filled - PFW_MIN(z->avail_in, s->filled);
    *size = room - PFW_MIN(z->avail_out, room);
    s->text_offset += *size;
    s->recovering &= *size == 0;

    if (result == ISAL_INCORRECT_CHECKSUM) {
        note(s, damage, PFW_DAMAGE_CHECKSUM);
        s->phase = BETWEEN_MEMBERS;
    } else if (result != ISAL_DECOMP_OK) {
        return recover(s, false, damage, err);
    } else if (z->block_state == ISAL_BLOCK_FINISH) {
        s->phase = BETWEEN_MEMBERS;
    } else if (starved && *size == 0 && !s->idle) {
        return recover(s, true, damage, err);
    }
    return PFW_OK;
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
    }
    pfw_status st = PFW_OK;
    while (st == PFW_OK && *size < capacity && s->phase != ENDED && !s->idle) {
        size_t got = capacity - *size;
        bool may_idle = *size > 0;
        if (s->phase == BETWEEN_MEMBERS) {
            st = begin_member(s, may_idle, damage, err);
            continue;
        }
        st = s->phase == PLAIN ? copy_some(s, to + *size, &got, may_idle, err)
                               : inflate_some(s, to + *size, &got, may_idle, damage, err);
        *size += got;
    }
    return st == PFW_OK ? pfw_buf_check(damage, err) : st;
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
