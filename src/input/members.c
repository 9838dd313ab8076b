#include "input/members.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "input/gzip.h"

enum {
    MOST_BATCHES = 16,
    LEAST_DISK_BYTES = 256 << 10, /* of a batch, so that tiny members come many at a time */
    MOST_DISK_BYTES = 8 << 20,
    MOST_TEXT_BYTES = 40 << 20,
    STEP = 128 << 10,
    TRAILER = 8
};

typedef enum { FREE, BUSY, READY, TAKEN } batch_state;

typedef struct {
    batch_state state;
    uint64_t start; /* on disk; 0 while that is not known */
    pfw_buf disk, text;
    pfw_buf ends; /* of size_t: where each member ends in `disk` */
} batch;

struct pfw_members {
    int fd;
    uint64_t file_size;
    size_t batch_count;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    uint64_t reached;  /* the start of the member that the source is at */
    uint64_t searched; /* batches are looked for from here on */
    bool is_searching; /* one thread at a time does that, since each batch starts at the last one's
                          end */
    bool gave_up;      /* until the source has come as far as the search did */
    batch batches[MOST_BATCHES];
};

pfw_members *pfw_members_new(int fd, uint64_t file_size, unsigned threads)
{
    pfw_members *m = malloc(sizeof *m);
    if (!m)
        return NULL;
    *m = (pfw_members){.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
                       .file_size = file_size,
                       .batch_count = PFW_MIN(threads + 1, MOST_BATCHES),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .finished = PTHREAD_COND_INITIALIZER};
    if (m->fd >= 0)
        return m;
    free(m);
    return NULL;
}

void pfw_members_free(pfw_members *m)
{
    if (!m)
        return;
    for (batch *b = m->batches; b < m->batches + m->batch_count; b++) {
        pfw_buf_free(&b->disk);
        pfw_buf_free(&b->text);
        pfw_buf_free(&b->ends);
    }
    close(m->fd);
    pthread_cond_destroy(&m->finished);
    pthread_mutex_destroy(&m->lock);
    free(m);
}

/* ---- Finding and inflating a batch ---- */

/* Reads on from `from`, which is where b->disk starts, and finds the next place after *at in it at
 * which a member may start or end. False if there is none within reach. */
static bool find_boundary(const pfw_members *m, uint64_t from, batch *b, size_t *at)
{
    for (++*at;;) {
        uint64_t left = m->file_size - from - b->disk.size;
        size_t have = b->disk.size > *at ? b->disk.size - *at : 0;
        if (have > PFW_GZIP_ZERO_RUN || !left) {
            *at += pfw_gzip_unsuspected((pfw_text){b->disk.data + b->disk.size - have, have}, left);
            if (!left || b->disk.size - *at > PFW_GZIP_ZERO_RUN)
                return *at <= b->disk.size;
        }
        size_t size = (size_t)PFW_MIN(left, STEP);
        char *room = b->disk.size < MOST_DISK_BYTES ? pfw_buf_room(&b->disk, size) : NULL;
        if (!room || pfw_read_all_at(m->fd, room, size, from + b->disk.size) != 0)
            return false;
        b->disk.size += size;
    }
}

/* A comment may tell of losses, which are the source's to note. */
static bool is_plain_header(const batch *b, size_t at)
{
    pfw_text rest = {b->disk.data + at, b->disk.size - at};
    return pfw_gzip_likely_header(rest) && !(rest.data[3] & PFW_GZIP_COMMENT);
}

static uint32_t text_size_before(const batch *b, size_t end)
{
    uint32_t size;
    memcpy(&size, b->disk.data + end - sizeof size, sizeof size);
    return size;
}

/* Reads the members from *start on, or if `is_inside`, from the first that begins after it. Sets
 * *start to where they begin, and returns where the search is to go on. b->ends may be empty. */
static uint64_t find_batch(const pfw_members *m, uint64_t *start, bool is_inside, batch *b)
{
    size_t at = 0, text_size = 0;
    b->disk.size = b->ends.size = 0;
    if (is_inside && !find_boundary(m, *start, b, &at))
        return *start + b->disk.size;
    *start += at;
    b->disk.size = at = 0;
    for (size_t end = 0; at < LEAST_DISK_BYTES && *start + at < m->file_size; at = end) {
        if (!find_boundary(m, *start, b, &end) || !is_plain_header(b, at) ||
            end - at < PFW_GZIP_HEADER + TRAILER ||
            (text_size += text_size_before(b, end)) > MOST_TEXT_BYTES)
            return *start + (at ? at : end);
        pfw_buf_add(&b->ends, &end, sizeof end);
    }
    return *start + at;
}

static bool inflate_batch(batch *b)
{
    struct inflate_state *z = b->ends.failed ? NULL : malloc(sizeof *z);
    bool is_sound = z;
    size_t at = b->text.size = 0;
    for (size_t i = 0; is_sound && i < PFW_LENGTH(&b->ends, size_t); i++) {
        size_t end = PFW_ITEMS(&b->ends, size_t)[i], size = text_size_before(b, end), header;
        char *room = pfw_buf_room(&b->text, size);
        if (!(is_sound = room &&
                         pfw_gzip_read_header(b->disk.data + at, end - at, z, &header, &is_sound) &&
                         is_sound))
            break;
        isal_inflate_init(z);
        z->crc_flag = ISAL_GZIP_NO_HDR_VER;
        z->next_in = (uint8_t *)b->disk.data + at + header;
        z->avail_in = (uint32_t)(end - at - header);
        z->next_out = (uint8_t *)room;
        z->avail_out = (uint32_t)size;
        is_sound = isal_inflate(z) == ISAL_DECOMP_OK && z->block_state == ISAL_BLOCK_FINISH &&
                   z->avail_in == 0 && z->avail_out == 0;
        b->text.size += size;
        at = end;
    }
    b->disk.size = at;
    free(z);
    return is_sound && b->text.size;
}

/* ---- Sharing the work. Each is entered and left under the lock. ---- */

static batch *free_batch(pfw_members *m)
{
    bool may_search =
        !m->is_searching && !m->gave_up && PFW_MAX(m->searched, m->reached) < m->file_size;
    for (batch *b = m->batches; may_search && b < m->batches + m->batch_count; b++)
        if (b->state == FREE)
            return b;
    return NULL;
}

/* Returns whether there was work. */
static bool work(pfw_members *m)
{
    batch *b = free_batch(m);
    if (!b)
        return false;
    /* The member that the source has begun is its own. */
    bool is_inside = m->searched <= m->reached;
    uint64_t start = PFW_MAX(m->searched, m->reached);
    b->state = BUSY;
    b->start = is_inside ? 0 : start;
    m->is_searching = true;
    pthread_mutex_unlock(&m->lock);
    uint64_t end = find_batch(m, &start, is_inside, b);
    pthread_mutex_lock(&m->lock);
    m->is_searching = false;
    m->searched = end;
    m->gave_up = !b->ends.size;
    b->start = start;
    bool is_wanted = b->ends.size && start >= m->reached;
    pthread_mutex_unlock(&m->lock);
    bool is_sound = is_wanted && inflate_batch(b);
    pthread_mutex_lock(&m->lock);
    b->state = is_sound ? READY : FREE;
    pthread_cond_broadcast(&m->finished);
    return true;
}

bool pfw_members_have_work(pfw_members *m)
{
    pthread_mutex_lock(&m->lock);
    bool has_work = free_batch(m);
    pthread_mutex_unlock(&m->lock);
    return has_work;
}

void pfw_members_help(pfw_members *m)
{
    pthread_mutex_lock(&m->lock);
    work(m);
    pthread_mutex_unlock(&m->lock);
}

bool pfw_members_take(pfw_members *m, uint64_t offset, pfw_member_batch *taken)
{
    batch *found = NULL;
    pthread_mutex_lock(&m->lock);
    m->reached = offset;
    m->gave_up &= offset < m->searched;
    for (batch *b = m->batches; b < m->batches + m->batch_count; b++) {
        if (b->state == TAKEN || (b->state == READY && b->start < offset))
            b->state = FREE;
        found = b->state != FREE && offset && b->start == offset ? b : found;
    }
    /* Rather than wait for another thread's batch, this one inflates a later one. */
    while (found && found->state == BUSY && found->start == offset)
        if (!work(m))
            pthread_cond_wait(&m->finished, &m->lock);
    bool is_ready = found && found->state == READY && found->start == offset;
    if (is_ready) {
        found->state = TAKEN;
        *taken = (pfw_member_batch){pfw_buf_view(&found->disk), pfw_buf_view(&found->text)};
    }
    pthread_mutex_unlock(&m->lock);
    return is_ready;
}
