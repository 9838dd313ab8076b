#include "index/store/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "index/codec/codec.h"

bool pfw_segment_path(const char *directory, uint64_t segment, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s/%016" PRIx64 PFW_SEGMENT_SUFFIX, directory, segment) <
           PATH_MAX;
}

/* ---- Writing ---- */

pfw_status pfw_segment_create(pfw_segment_writer *w, const char *directory, uint64_t segment,
                              pfw_error *err)
{
    if (!pfw_segment_path(directory, segment, w->path))
        return pfw_fail_os(err, ENAMETOOLONG, "cannot write in %s", directory);
    w->fd = open(w->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (w->fd < 0)
        return pfw_fail_os(err, errno, "cannot write %s", w->path);
    w->is_open = true;
    w->segment = segment;
    w->size = 0;
    return PFW_OK;
}

static pfw_status write_out(pfw_segment_writer *w, pfw_text data, pfw_error *err)
{
    int failure = pfw_write_all(w->fd, data.data, data.size);
    return failure ? pfw_fail_os(err, failure, "cannot write %s", w->path) : PFW_OK;
}

static pfw_status flush(pfw_segment_writer *w, pfw_error *err)
{
    pfw_text data = pfw_buf_view(&w->unwritten);
    w->unwritten.size = 0;
    return write_out(w, data, err);
}

pfw_status pfw_segment_add(pfw_segment_writer *w, pfw_text data, pfw_blob *blob, pfw_error *err)
{
    enum { BUFFER_BYTES = 512 << 10 };
    *blob = (pfw_blob){w->segment, w->size, data.size, blob->checksum};
    w->size += data.size;
    if (w->unwritten.size + data.size > BUFFER_BYTES)
        PFW_TRY(flush(w, err));
    if (data.size > BUFFER_BYTES)
        return write_out(w, data, err);
    pfw_buf_text(&w->unwritten, data);
    return pfw_buf_check(&w->unwritten, err);
}

pfw_status pfw_segment_finish(pfw_segment_writer *w, pfw_error *err)
{
    PFW_TRY(flush(w, err));
    w->is_open = false;
    return close(w->fd) == 0 ? PFW_OK : pfw_fail_os(err, errno, "cannot write %s", w->path);
}

void pfw_segment_close(pfw_segment_writer *w)
{
    if (w->is_open)
        close(w->fd);
    w->is_open = false;
    pfw_buf_free(&w->unwritten);
}

/* ---- Reading ---- */

/* Others may be able to write in the store, so a link is not followed and a pipe not waited for.
 * Returns 0 or an errno value. */
static int open_segment(const pfw_segments *s, struct pfw_open_segment *file)
{
    char path[PATH_MAX];
    struct stat info;
    if (!pfw_segment_path(s->directory, file->segment, path))
        return ENAMETOOLONG;
    if ((file->fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)) < 0)
        return errno;
    if (fstat(file->fd, &info) != 0) {
        int failure = errno;
        close(file->fd);
        return failure;
    }
    file->size = (uint64_t)info.st_size;
    file->is_open = true;
    return 0;
}

/* Under the lock. The segment's slot, or else one that is not in use, closed; or NULL. */
static struct pfw_open_segment *find_slot(pfw_segments *s, uint64_t segment)
{
    for (size_t i = 0; i < PFW_OPEN_SEGMENTS; i++)
        if (s->open[i].is_open && s->open[i].segment == segment)
            return &s->open[i];
    for (size_t tried = 0; tried < PFW_OPEN_SEGMENTS; tried++) {
        struct pfw_open_segment *slot = &s->open[s->next++ % PFW_OPEN_SEGMENTS];
        if (slot->readers)
            continue;
        if (slot->is_open)
            close(slot->fd);
        *slot = (struct pfw_open_segment){.segment = segment};
        return slot;
    }
    return NULL;
}

int pfw_segments_read(pfw_segments *s, const pfw_blob *blob, size_t from, size_t size, char *to)
{
    struct pfw_open_segment own = {.segment = blob->segment};
    pthread_mutex_lock(&s->lock);
    struct pfw_open_segment *slot = find_slot(s, blob->segment), *file = slot ? slot : &own;
    int failure = file->is_open ? 0 : open_segment(s, file);
    if (!failure && (blob->at > file->size || blob->size > file->size - blob->at))
        failure = EBADMSG;
    bool reads = !failure && size;
    file->readers += reads;
    pthread_mutex_unlock(&s->lock);
    if (reads) {
        failure = pfw_read_all_at(file->fd, to, size, blob->at + from);
        pthread_mutex_lock(&s->lock);
        file->readers--;
        pthread_mutex_unlock(&s->lock);
    }
    if (own.is_open)
        close(own.fd);
    return failure;
}

int pfw_segments_find(pfw_segments *s, const pfw_blob *blob)
{
    return blob->size ? pfw_segments_read(s, blob, 0, 0, NULL) : 0;
}

int pfw_segments_get(pfw_segments *s, const pfw_blob *blob, pfw_buf *out)
{
    char *room = pfw_buf_room(out, blob->size + PFW_PACK_PADDING);
    int failure = !room ? ENOMEM : blob->size ? pfw_segments_read(s, blob, 0, blob->size, room) : 0;
    if (failure)
        return failure;
    if (blob->size && pfw_checksum((pfw_text){room, blob->size}) != blob->checksum)
        return EBADMSG;
    memset(room + blob->size, 0, PFW_PACK_PADDING);
    out->size += blob->size;
    return 0;
}

void pfw_segments_free(pfw_segments *s)
{
    for (size_t i = 0; i < PFW_OPEN_SEGMENTS; i++)
        if (s->open[i].is_open)
            close(s->open[i].fd);
    pthread_mutex_destroy(&s->lock);
}
