#include "base/pager.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

typedef struct {
    char *data;
    size_t size;
    int fd;
} mapping;

void pfw_pager_release(pfw_pager *pager)
{
    for (size_t i = 0; i < PFW_LENGTH(&pager->mappings, mapping); i++) {
        const mapping *m = &PFW_ITEMS(&pager->mappings, mapping)[i];
        (void)madvise(m->data, m->size, MADV_DONTNEED); /* the file keeps what was written */
    }
}

static mapping *mapping_of(const pfw_buf *buf)
{
    mapping *m = PFW_ITEMS(&buf->pager->mappings, mapping);
    while (m->data != buf->data)
        m++;
    return m;
}

/* The space is reserved first, since a full disk would otherwise show as SIGBUS. */
static int resize(mapping *m, size_t size)
{
    int failure = posix_fallocate(m->fd, 0, (off_t)size);
    if (failure)
        return failure;
    void *data = m->data ? mremap(m->data, m->size, size, MREMAP_MAYMOVE)
                         : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, m->fd, 0);
    if (data == MAP_FAILED)
        return errno;
    *m = (mapping){data, size, m->fd};
    return 0;
}

char *pfw_pager_map(pfw_buf *buf, size_t capacity)
{
    pfw_pager *pager = buf->pager;
    if (buf->is_mapped) {
        mapping *m = mapping_of(buf);
        int failure = resize(m, capacity);
        pager->failure = failure ? failure : pager->failure;
        return failure ? NULL : m->data;
    }
    if (!pfw_buf_room(&pager->mappings, sizeof(mapping)))
        return NULL;
    mapping m = {.fd = pfw_open_unnamed(NULL)};
    int failure = m.fd < 0 ? errno : pfw_write_all(m.fd, buf->data, buf->size);
    if (failure || (failure = resize(&m, capacity))) {
        pager->failure = failure;
        if (m.fd >= 0)
            close(m.fd);
        if (!pager->mappings.size)
            pfw_buf_free(&pager->mappings);
        return NULL;
    }
    pfw_buf_add(&pager->mappings, &m, sizeof m);
    free(buf->data);
    buf->is_mapped = true;
    return m.data;
}

void pfw_pager_unmap(pfw_buf *buf)
{
    pfw_buf *list = &buf->pager->mappings;
    mapping *m = mapping_of(buf);
    munmap(m->data, m->size);
    close(m->fd);
    list->size -= sizeof *m;
    *m = PFW_ITEMS(list, mapping)[PFW_LENGTH(list, mapping)];
    if (!list->size)
        pfw_buf_free(list);
}
