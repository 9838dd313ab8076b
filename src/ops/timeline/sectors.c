#include "ops/timeline/sectors.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

enum {
    SECTOR = 4096,
    PAYLOAD = SECTOR - sizeof(uint64_t),
    MOST_AHEAD = 16,
    WRITE_BYTES = 256 * SECTOR
};

/* It depends on the sector's number, so that none can stand for another. */
static uint64_t checksum_of(const char *sector, uint64_t number)
{
    return pfw_hash((pfw_text){sector, PAYLOAD}, 0) + number;
}

static void flush(pfw_sector_writer *w)
{
    if (!w->failure)
        w->failure = w->unwritten.failed
                         ? ENOMEM
                         : pfw_write_all(w->fd, w->unwritten.data, w->unwritten.size);
    w->unwritten.size = 0;
}

uint64_t pfw_sectors_add(pfw_sector_writer *w, pfw_text bytes)
{
    uint64_t start = w->size;
    for (size_t done = 0, step; done < bytes.size && !w->unwritten.failed; done += step) {
        step = PFW_MIN(bytes.size - done, PAYLOAD - (size_t)(w->size % PAYLOAD));
        pfw_buf_add(&w->unwritten, bytes.data + done, step);
        w->size += step;
        if (w->size % PAYLOAD || w->unwritten.failed)
            continue;
        uint64_t sum =
            checksum_of(w->unwritten.data + w->unwritten.size - PAYLOAD, w->size / PAYLOAD - 1);
        pfw_buf_add(&w->unwritten, &sum, sizeof sum);
        if (w->unwritten.size >= WRITE_BYTES)
            flush(w);
    }
    return start;
}

static const char zeros[PAYLOAD];

void pfw_sectors_flush(pfw_sector_writer *w)
{
    pfw_sectors_add(w, (pfw_text){zeros, (PAYLOAD - w->size % PAYLOAD) % PAYLOAD});
    flush(w);
}

int pfw_sectors_finish(pfw_sector_writer *w, pfw_text last)
{
    uint64_t place[] = {pfw_sectors_add(w, last), last.size};
    pfw_sectors_add(w, (pfw_text){zeros, PAYLOAD - 1 - (w->size + sizeof place - 1) % PAYLOAD});
    pfw_sectors_add(w, (pfw_text){(const char *)place, sizeof place});
    flush(w);
    return w->failure;
}

static int load(pfw_sector_window *w, uint64_t first, size_t needed)
{
    w->ahead = first - w->at / PAYLOAD <= w->bytes.size / PAYLOAD + 1
                   ? PFW_MIN(2 * w->ahead + 1, MOST_AHEAD)
                   : 0;
    w->at = first * PAYLOAD;
    w->bytes.size = 0;
    size_t wanted = (needed + w->ahead) * SECTOR, got = 0;
    char *room = pfw_buf_room(&w->bytes, wanted);
    if (!room)
        return ENOMEM;
    while (got < needed * SECTOR) {
        ssize_t size = pread(w->fd, room + got, wanted - got, (off_t)(first * SECTOR + got));
        if (size == 0 || (size < 0 && errno != EINTR))
            return size ? errno : EBADMSG;
        got += (size_t)PFW_MAX(size, 0);
    }
    for (size_t i = 0; i < got / SECTOR; i++, w->bytes.size += PAYLOAD) {
        uint64_t sum;
        memcpy(&sum, room + i * SECTOR + PAYLOAD, sizeof sum);
        if (sum != checksum_of(room + i * SECTOR, first + i))
            return EBADMSG;
        memmove(room + i * PAYLOAD, room + i * SECTOR, PAYLOAD);
    }
    return 0;
}

int pfw_sectors_read(pfw_sector_window *w, uint64_t at, size_t size, pfw_text *out)
{
    bool is_held = at >= w->at && at + size <= w->at + w->bytes.size;
    int failure =
        is_held ? 0 : load(w, at / PAYLOAD, (at % PAYLOAD + size + PAYLOAD - 1) / PAYLOAD);
    if (!failure)
        *out = (pfw_text){pfw_buf_view(&w->bytes).data + (at - w->at), size};
    return failure;
}

int pfw_sectors_read_last(pfw_sector_window *w, pfw_text *out)
{
    struct stat info;
    uint64_t place[2];
    if (fstat(w->fd, &info) != 0)
        return errno;
    uint64_t size = (uint64_t)info.st_size / SECTOR * PAYLOAD;
    int failure = size ? pfw_sectors_read(w, size - sizeof place, sizeof place, out) : EBADMSG;
    if (failure)
        return failure;
    memcpy(place, out->data, sizeof place);
    bool is_last = place[0] < size && size - place[0] - place[1] - sizeof place < PAYLOAD;
    return is_last ? pfw_sectors_read(w, place[0], (size_t)place[1], out) : EBADMSG;
}
