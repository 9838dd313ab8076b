#include "input/gzip.h"

static const char zero_run[PFW_GZIP_ZERO_RUN];

/* Each attempt starts over, since ISA-L cannot resume inside a field that it is to ignore. */
bool pfw_gzip_read_header(char *data, size_t size, struct inflate_state *scratch,
                          size_t *header_size, bool *is_sound)
{
    enum { DEFLATE = 8, RESERVED_FLAGS = 0xe0 };
    if (size < PFW_GZIP_HEADER)
        return false;
    /* ISA-L stops at another method, and overlooks the reserved flags. */
    char method = data[2];
    data[2] = DEFLATE;
    struct isal_gzip_header header = {0};
    isal_inflate_init(scratch);
    scratch->next_in = (uint8_t *)data;
    scratch->avail_in = (uint32_t)size;
    int result = isal_read_gzip_header(scratch, &header);
    data[2] = method;
    *header_size = size - scratch->avail_in;
    *is_sound = result == ISAL_DECOMP_OK && method == DEFLATE && !(data[3] & RESERVED_FLAGS);
    return result != ISAL_END_INPUT;
}

bool pfw_gzip_likely_header(pfw_text data)
{
    const unsigned char *h = (const unsigned char *)data.data;
    return data.size >= PFW_GZIP_HEADER && h[0] == 0x1f && h[1] == 0x8b && h[2] == 8 && h[3] < 32 &&
           (h[8] == 0 || h[8] == 2 || h[8] == 4) && (h[9] <= 19 || h[9] == 255);
}

static size_t first_zero_run(pfw_text data)
{
    /* Any such run covers one of these words. */
    for (size_t at = 0; at + 8 <= data.size; at += 8) {
        if (memcmp(data.data + at, zero_run, 8) != 0)
            continue;
        size_t start = at;
        while (start > 0 && data.data[start - 1] == 0)
            start--;
        if (data.size - start >= sizeof zero_run &&
            memcmp(data.data + start, zero_run, sizeof zero_run) == 0)
            return start;
    }
    return data.size;
}

size_t pfw_gzip_unsuspected(pfw_text data, bool more_follows)
{
    size_t clear = PFW_MIN(first_zero_run(data), data.size - (more_follows ? sizeof zero_run : 0));
    const char *end = data.data + data.size, *limit = data.data + clear;
    for (const char *p = data.data; (p = memchr(p, 0x1f, (size_t)(limit - p))); p++)
        if (pfw_gzip_likely_header(pfw_text_between(p, end)))
            return (size_t)(p - data.data);
    return clear;
}

static int try_inflating(struct inflate_state *trial, pfw_text data, uint8_t *out, size_t room)
{
    trial->next_in = (uint8_t *)data.data;
    trial->avail_in = (uint32_t)data.size;
    trial->next_out = out;
    trial->avail_out = (uint32_t)room;
    return isal_inflate(trial);
}

bool pfw_gzip_starts_member(pfw_text data, struct inflate_state *trial)
{
    enum { TRIED = 4096, CONVINCING = 32 };
    uint8_t text[256];
    isal_inflate_init(trial);
    trial->crc_flag = ISAL_GZIP;
    data.size = PFW_MIN(data.size, TRIED);
    if (try_inflating(trial, data, text, sizeof text) != ISAL_DECOMP_OK)
        return false;
    size_t size = sizeof text - trial->avail_out, printable = 0;
    for (size_t i = 0; i < size; i++)
        printable += (text[i] >= ' ' && text[i] <= '~') || pfw_is_space((char)text[i]);
    return trial->block_state == ISAL_BLOCK_FINISH ||
           (size >= CONVINCING && printable > size * 3 / 4);
}

bool pfw_gzip_zeros_finish(const struct inflate_state *inflater, struct inflate_state *trial)
{
    uint8_t text[4096];
    *trial = *inflater;
    return try_inflating(trial, (pfw_text){zero_run, sizeof zero_run}, text, sizeof text) ==
               ISAL_DECOMP_OK &&
           trial->block_state == ISAL_BLOCK_FINISH;
}
