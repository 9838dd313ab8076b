#include "output/packer.h"

#include <errno.h>
#include <fcntl.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

/* One thread's, made on first use. */
typedef struct {
    struct libdeflate_compressor *thorough;
    struct quick_deflater {
        struct isal_zstream stream;
        uint8_t memory[ISAL_DEF_LVL1_DEFAULT];
    } *quick;
} deflater;

typedef struct {
    pfw_destination to;
    pfw_buf text, packed;
    bool done;
} slot;

/* A ring of slots: those from `written` to `taken` are with the threads or done. */
struct pfw_packer {
    pthread_mutex_t lock;
    pthread_cond_t submitted_one, finished_one;
    uint64_t written, taken, submitted;
    bool closing;
    int level;
    uint64_t bytes;
    deflater own; /* if there are no threads */
    pthread_t *threads;
    unsigned thread_count, slot_count;
    slot slots[];
};

/* Each returns the size of the member, or 0. */

static size_t deflate_quickly(deflater *d, pfw_text text, pfw_buf *out)
{
    size_t bound = text.size + text.size / 64 + 1024;
    char *to = bound <= UINT32_MAX ? pfw_buf_room(out, bound) : NULL;
    if (!to || (!d->quick && !(d->quick = malloc(sizeof *d->quick))))
        return 0;
    struct isal_zstream *z = &d->quick->stream;
    isal_deflate_stateless_init(z);
    z->gzip_flag = IGZIP_GZIP;
    z->level = 1;
    z->hist_bits = 0; /* the whole window; ISA-L 2.30 leaves it unset */
    z->level_buf = d->quick->memory;
    z->level_buf_size = sizeof d->quick->memory;
    z->end_of_stream = 1;
    z->next_in = (uint8_t *)text.data;
    z->avail_in = (uint32_t)text.size;
    z->next_out = (uint8_t *)to;
    z->avail_out = (uint32_t)bound;
    return isal_deflate_stateless(z) == COMP_OK ? bound - z->avail_out : 0;
}

static size_t deflate_at_level(deflater *d, int level, pfw_text text, pfw_buf *out)
{
    if (!d->thorough && !(d->thorough = libdeflate_alloc_compressor(level)))
        return 0;
    size_t bound = libdeflate_gzip_compress_bound(d->thorough, text.size);
    char *to = pfw_buf_room(out, bound);
    return to ? libdeflate_gzip_compress(d->thorough, text.data, text.size, to, bound) : 0;
}

static void free_deflater(deflater *d)
{
    libdeflate_free_compressor(d->thorough);
    free(d->quick);
}

/* A failure is left in s->packed. */
static void pack(int level, deflater *d, slot *s)
{
    if (!s->to.gzip)
        return;
    pfw_text text = pfw_buf_view(&s->text);
    s->packed.size = level ? deflate_at_level(d, PFW_MAX(level, 0), text, &s->packed)
                           : deflate_quickly(d, text, &s->packed);
    s->packed.failed |= s->packed.size == 0;
}

static void *work(void *shared)
{
    pfw_packer *p = shared;
    deflater own = {0};
    pthread_mutex_lock(&p->lock);
    while (!p->closing) {
        if (p->taken == p->submitted) {
            pthread_cond_wait(&p->submitted_one, &p->lock);
            continue;
        }
        slot *s = &p->slots[p->taken++ % p->slot_count];
        pthread_mutex_unlock(&p->lock);
        pack(p->level, &own, s);
        pthread_mutex_lock(&p->lock);
        s->done = true;
        pthread_cond_signal(&p->finished_one);
    }
    pthread_mutex_unlock(&p->lock);
    free_deflater(&own);
    return NULL;
}

pfw_packer *pfw_packer_new(unsigned threads, int level)
{
    unsigned slots = threads > 1 ? 2 * threads : 1;
    pfw_packer *p = calloc(1, sizeof *p + slots * sizeof(slot));
    if (!p)
        return NULL;
    pthread_mutex_init(&p->lock, NULL);
    pthread_cond_init(&p->submitted_one, NULL);
    pthread_cond_init(&p->finished_one, NULL);
    p->level = level;
    p->slot_count = slots;
    p->threads = threads > 1 ? calloc(threads, sizeof *p->threads) : NULL;
    while (p->threads && p->thread_count < threads &&
           pthread_create(&p->threads[p->thread_count], NULL, work, p) == 0)
        p->thread_count++;
    return p;
}

static int append(const pfw_destination *to, pfw_text data)
{
    int fd = open(to->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return errno;
    int failure = pfw_write_all(fd, data.data, data.size);
    if (!failure && to->is_last && fsync(fd) != 0 && errno != EINVAL)
        failure = errno;
    if (close(fd) != 0 && !failure)
        failure = errno;
    return failure;
}

static pfw_status write_oldest(pfw_packer *p, pfw_error *err)
{
    slot *s = &p->slots[p->written++ % p->slot_count];
    if (!p->thread_count)
        pack(p->level, &p->own, s);
    pthread_mutex_lock(&p->lock);
    while (p->thread_count && !s->done)
        pthread_cond_wait(&p->finished_one, &p->lock);
    s->done = false;
    pthread_mutex_unlock(&p->lock);

    PFW_TRY(pfw_buf_check(&s->packed, err));
    pfw_text data = pfw_buf_view(s->to.gzip ? &s->packed : &s->text);
    int failure = append(&s->to, data);
    p->bytes += data.size;
    s->text.size = s->packed.size = 0;
    if (failure)
        return pfw_fail_os(err, failure, "cannot write %s", s->to.shown);
    return s->to.is_last && s->to.on_done ? s->to.on_done(s->to.state, err) : PFW_OK;
}

pfw_status pfw_packer_submit(pfw_packer *p, const pfw_destination *to, pfw_buf *block,
                             pfw_error *err)
{
    PFW_TRY(pfw_buf_check(block, err));
    if (p->submitted - p->written == p->slot_count)
        PFW_TRY(write_oldest(p, err));
    slot *s = &p->slots[p->submitted % p->slot_count];
    pfw_buf empty = s->text;
    s->text = *block;
    s->to = *to;
    *block = empty;
    pthread_mutex_lock(&p->lock);
    p->submitted++;
    pthread_cond_signal(&p->submitted_one);
    pthread_mutex_unlock(&p->lock);
    return PFW_OK;
}

pfw_status pfw_packer_drain(pfw_packer *p, pfw_error *err)
{
    while (p->written < p->submitted)
        PFW_TRY(write_oldest(p, err));
    return PFW_OK;
}

uint64_t pfw_packer_written(const pfw_packer *p)
{
    return p->bytes;
}

void pfw_packer_free(pfw_packer *p)
{
    if (!p)
        return;
    pthread_mutex_lock(&p->lock);
    p->closing = true;
    pthread_cond_broadcast(&p->submitted_one);
    pthread_mutex_unlock(&p->lock);
    for (unsigned i = 0; i < p->thread_count; i++)
        pthread_join(p->threads[i], NULL);
    for (unsigned i = 0; i < p->slot_count; i++) {
        pfw_buf_free(&p->slots[i].text);
        pfw_buf_free(&p->slots[i].packed);
    }
    free_deflater(&p->own);
    pthread_cond_destroy(&p->submitted_one);
    pthread_cond_destroy(&p->finished_one);
    pthread_mutex_destroy(&p->lock);
    free(p->threads);
    free(p);
}
