#include "input/twins.h"

#include <fcntl.h>
#include <isa-l/crc.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

enum { COMPARED_BYTES = 1 << 20, BLOCK_BYTES = 64 << 10 };

/* A file as it is on disk. */
typedef struct {
    int fd;
    uint64_t size;
    bool is_gzip;
} side;

/* Whether the shorter file's last bytes are in the other, at the same place. */
static bool have_same_bytes_at_end(const side sides[2], char room[BLOCK_BYTES])
{
    uint64_t end = PFW_MIN(sides[0].size, sides[1].size);
    size_t size = (size_t)PFW_MIN(end, BLOCK_BYTES / 2);
    return pfw_read_all_at(sides[0].fd, room, size, end - size) == 0 &&
           pfw_read_all_at(sides[1].fd, room + size, size, end - size) == 0 &&
           memcmp(room, room + size, size) == 0;
}

/* A gzip file ends with the checksum and the length of its last member's text. */
static bool ends_like(const side *gzip, const side *plain, char room[BLOCK_BYTES])
{
    enum { SMALL_BYTES = 8 << 20, LONGEST_CHECKED = 64 << 20 };
    struct {
        uint32_t crc, length;
    } last;
    if (gzip->size < sizeof last ||
        pfw_read_all_at(gzip->fd, &last, sizeof last, gzip->size - sizeof last) != 0)
        return false;
    if (last.length == (uint32_t)plain->size && plain->size > SMALL_BYTES)
        return true;
    if (!last.length || last.length > PFW_MIN(plain->size, LONGEST_CHECKED))
        return false;
    uint32_t crc = 0;
    for (uint64_t at = plain->size - last.length; at < plain->size; at += BLOCK_BYTES) {
        size_t size = (size_t)PFW_MIN(plain->size - at, BLOCK_BYTES);
        if (pfw_read_all_at(plain->fd, room, size, at) != 0)
            return false;
        crc = crc32_gzip_refl(crc, (unsigned char *)room, size);
    }
    return crc == last.crc;
}

/* PFW_TEXTS_DIFFER only means that the ends prove nothing. */
static pfw_likeness compare_ends(const pfw_text_file files[2], pfw_thoroughness how)
{
    char room[BLOCK_BYTES];
    side sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = (side){open(files[i].file.path, O_RDONLY | O_CLOEXEC), files[i].file.stamp.size,
                          pfw_source_is_gzip(files[i].source)};
    pfw_likeness likeness = PFW_TEXTS_DIFFER;
    if (sides[0].is_gzip != sides[1].is_gzip) {
        if (ends_like(&sides[sides[1].is_gzip], &sides[sides[0].is_gzip], room))
            likeness = PFW_TEXTS_SAME;
    } else if (have_same_bytes_at_end(sides, room)) {
        likeness = sides[0].size == sides[1].size  ? PFW_TEXTS_SAME
                   : sides[0].size < sides[1].size ? PFW_FIRST_IS_START
                                                   : PFW_SECOND_IS_START;
    } else if (sides[0].is_gzip && how == PFW_COMPARE_STARTS) {
        likeness = PFW_TEXTS_SAME;
    }
    for (int i = 0; i < 2; i++)
        if (sides[i].fd >= 0)
            close(sides[i].fd);
    return likeness;
}

static pfw_status compare(pfw_text_file files[2], pfw_thoroughness how, pfw_likeness *likeness,
                          pfw_error *err)
{
    for (uint64_t compared = 0;;) {
        PFW_TRY(pfw_text_fill(&files[0], 1, err));
        PFW_TRY(pfw_text_fill(&files[1], 1, err));
        pfw_text first = pfw_text_ahead(&files[0]), second = pfw_text_ahead(&files[1]);
        size_t size = PFW_MIN(first.size, second.size);
        *likeness = size          ? PFW_TEXTS_DIFFER
                    : second.size ? PFW_FIRST_IS_START
                    : first.size  ? PFW_SECOND_IS_START
                                  : PFW_TEXTS_SAME;
        if (!size || memcmp(first.data, second.data, size) != 0)
            return PFW_OK;
        files[0].used += size;
        files[1].used += size;
        if (how != PFW_COMPARE_WHOLE && compared < COMPARED_BYTES &&
            (compared += size) >= COMPARED_BYTES &&
            (*likeness = compare_ends(files, how)) != PFW_TEXTS_DIFFER)
            return PFW_OK;
    }
}

pfw_status pfw_compare_texts(const pfw_input *first, const pfw_input *second, pfw_thoroughness how,
                             const pfw_stop *stop, pfw_text_comparison *result, pfw_error *err)
{
    pfw_text_file files[2] = {{.is_tolerant = true}, {.is_tolerant = true}};
    pfw_status st = pfw_text_open_input(&files[0], first, stop, err);
    if (st == PFW_OK)
        st = pfw_text_open_input(&files[1], second, stop, err);
    if (st == PFW_OK)
        st = compare(files, how, &result->likeness, err);
    for (int i = 0; i < 2; i++) {
        result->is_damaged[i] = files[i].damage.size > 0;
        pfw_text_close(&files[i]);
    }
    return st;
}
