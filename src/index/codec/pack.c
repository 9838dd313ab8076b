#include "index/codec/pack.h"

enum {
    RUNS = 0x7f,
    MORE = 0x80,
    BITMAP = 0xff,
    WIDEST_SHIFTED = 56, /* with up to 7 bits before it, such a value fits a word */
    WIDEST_BY_FOURS = WIDEST_SHIFTED / 4
};

static unsigned width_of(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static uint64_t load_word(const char *p)
{
    uint64_t word;
    memcpy(&word, p, sizeof word);
    return word;
}

/* ---- Choosing ---- */

static size_t cost_of_places(size_t count, size_t among)
{
    enum { OVERHEAD_BITS = 32 };
    size_t gap_width = width_of(among) - width_of(count) + 3;
    return OVERHEAD_BITS + PFW_MIN(among, count * gap_width);
}

/* `widths` counts the values of each width. */
static size_t choose_cuts(const uint32_t widths[65], size_t count, pfw_packing *packing)
{
    /* A level is worth its time only if it saves half a bit for each of its values. */
    enum { LEVEL_PRICE = 2 };
    /* Stop 0 stands for the start, and the others for the widths at which a level may end. */
    uint8_t bit[66] = {0}, next[PFW_MOST_LEVELS][66];
    size_t left[66] = {count}, cost[PFW_MOST_LEVELS][66], stops = 1;
    for (unsigned width = 0; left[stops - 1]; width++) {
        if (!widths[width])
            continue;
        bit[stops] = (uint8_t)width;
        left[stops] = left[stops - 1] - widths[width];
        stops++;
    }
    size_t last = stops - 1;
    for (size_t cuts = 0; cuts < PFW_MOST_LEVELS; cuts++) {
        for (size_t from = 0; from < (cuts + 1 < PFW_MOST_LEVELS ? stops : 1); from++) {
            cost[cuts][from] = left[from] * (size_t)(bit[last] - bit[from]);
            next[cuts][from] = (uint8_t)last;
            for (size_t to = from + 1; cuts && to < last && bit[to] <= WIDEST_SHIFTED; to++) {
                size_t bits = left[from] * (size_t)(bit[to] - bit[from]) +
                              left[from] / LEVEL_PRICE + cost_of_places(left[to], left[from]) +
                              cost[cuts - 1][to];
                if (bits < cost[cuts][from]) {
                    cost[cuts][from] = bits;
                    next[cuts][from] = (uint8_t)to;
                }
            }
        }
    }
    /* A spare cut after the widest of the sample keeps an outlier from widening a whole page. */
    packing->cuts = 0;
    for (size_t from = 0; from < last && packing->cuts < PFW_MOST_LEVELS - 1;) {
        size_t to = next[PFW_MOST_LEVELS - 1 - packing->cuts][from];
        if (bit[to] > WIDEST_SHIFTED)
            break;
        packing->widths[packing->cuts++] = (uint8_t)(bit[to] - bit[from]);
        from = to;
    }
    return cost[PFW_MOST_LEVELS - 1][0];
}

size_t pfw_choose_packing(const uint64_t *sample, size_t count, pfw_packing *packing)
{
    uint32_t all[65] = {0}, changed[65] = {0};
    size_t changes = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_new = sample[i] != (i ? sample[i - 1] : 0);
        all[width_of(sample[i])]++;
        changed[width_of(sample[i])] += is_new;
        changes += is_new;
    }
    pfw_packing in_runs = {.in_runs = true};
    *packing = (pfw_packing){0};
    size_t plain = choose_cuts(all, count, packing);
    size_t runs = changes > count * 7 / 8
                      ? SIZE_MAX
                      : cost_of_places(changes, count) + choose_cuts(changed, changes, &in_runs);
    if (runs < plain)
        *packing = in_runs;
    return PFW_MIN(runs, plain);
}

/* ---- Packing ---- */

static char *put_bits(char *out, const uint64_t *values, size_t count, unsigned width)
{
    if (width == 0)
        return out;
    if (width > WIDEST_SHIFTED)
        return mempcpy(out, values, count * sizeof *values);
    uint64_t mask = ((uint64_t)1 << width) - 1, waiting = 0;
    unsigned used = 0;
    for (size_t i = 0; i < count;) {
        uint64_t bits = values[i++] & mask;
        unsigned size = width;
        if (width <= WIDEST_BY_FOURS && i + 3 <= count) {
            bits |= (values[i] & mask) << width | (values[i + 1] & mask) << 2 * width |
                    (values[i + 2] & mask) << 3 * width;
            size *= 4;
            i += 3;
        }
        waiting |= bits << used;
        used += size;
        memcpy(out, &waiting, sizeof waiting);
        out += used / 8;
        waiting >>= used & ~7U;
        used %= 8;
    }
    *out = (char)waiting;
    return out + (used > 0);
}

static char *put_places(char *out, const uint16_t *places, size_t count, size_t among)
{
    memcpy(out, &(uint16_t){(uint16_t)count}, 2);
    out += 2;
    uint64_t gaps[PFW_PAGE_ROWS / 4], any = 0;
    for (size_t i = 0; count < among / 4 && i < count; i++)
        any |= gaps[i] = places[i] - (i ? places[i - 1] + 1U : 0);
    if (count < among / 4 && count * width_of(any) < among) {
        *out++ = (char)width_of(any);
        return put_bits(out, gaps, count, width_of(any));
    }
    *out++ = (char)BITMAP;
    size_t next = 0;
    for (size_t first = 0; first < among; first += 64) {
        uint64_t word = 0;
        for (; next < count && places[next] < first + 64; next++)
            word |= (uint64_t)1 << places[next] % 64;
        memcpy(out + first / 8, &word, sizeof word);
    }
    return out + (among + 7) / 8;
}

char *pfw_pack(uint64_t *values, size_t count, pfw_packing packing, char out[PFW_MOST_PACKED])
{
    uint16_t places[PFW_PAGE_ROWS];
    if (packing.in_runs) {
        uint64_t previous = 0;
        size_t changes = 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t value = values[i];
            values[changes] = value;
            places[changes] = (uint16_t)i;
            changes += value != previous;
            previous = value;
        }
        *out++ = RUNS;
        out = put_places(out, places, changes, count);
        count = changes;
    }
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= values[i];
    for (unsigned level = 0; level < packing.cuts && any >> packing.widths[level]; level++) {
        unsigned width = packing.widths[level];
        *out++ = (char)(width | MORE);
        out = put_bits(out, values, count, width);
        size_t wider = 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t rest = values[i] >> width;
            values[wider] = rest;
            places[wider] = (uint16_t)i;
            wider += rest != 0;
        }
        out = put_places(out, places, wider, count);
        count = wider;
        any >>= width;
    }
    *out++ = (char)width_of(any);
    return put_bits(out, values, count, width_of(any));
}

/* ---- Unpacking ---- */

/* NULL, and a failed cursor, if there are not so many bytes. */
static const char *take_bytes(pfw_cursor *in, size_t size)
{
    if (in->bad || size > pfw_cursor_left(in)) {
        pfw_cursor_fail(in);
        return NULL;
    }
    in->p += size;
    return in->p - size;
}

static unsigned get_byte(pfw_cursor *in)
{
    const char *byte = take_bytes(in, 1);
    return byte ? (uint8_t)*byte : 0;
}

static void get_bits(pfw_cursor *in, uint64_t *restrict values, size_t count, unsigned width)
{
    width = width > WIDEST_SHIFTED ? 64 : width;
    const char *p = take_bytes(in, (count * width + 7) / 8);
    uint64_t mask = ((uint64_t)1 << width % 64) - 1;
    if (!p || width == 0) {
        memset(values, 0, count * sizeof *values);
    } else if (width == 64) {
        memcpy(values, p, count * sizeof *values);
    } else if (width <= WIDEST_BY_FOURS) {
        for (size_t i = 0, bit = 0; i < count; i += 4, bit += (size_t)4 * width) {
            uint64_t word = load_word(p + bit / 8) >> bit % 8;
            for (size_t k = 0; k < 4; k++, word >>= width)
                values[i + k] = word & mask;
        }
    } else {
        for (size_t i = 0, bit = 0; i < count; i++, bit += width)
            values[i] = load_word(p + bit / 8) >> bit % 8 & mask;
    }
}

/* Returns their count. Each is below `among`. `gaps` is working memory. */
static size_t get_places(pfw_cursor *in, uint16_t *restrict places, size_t among, uint64_t *gaps)
{
    size_t count = get_byte(in);
    count |= get_byte(in) << 8;
    unsigned width = get_byte(in);
    size_t found = 0;
    if (width == BITMAP) {
        const char *p = take_bytes(in, (among + 7) / 8);
        for (size_t first = 0; p && first < among; first += 64) {
            uint64_t word = load_word(p + first / 8);
            word &= among - first < 64 ? ((uint64_t)1 << (among - first)) - 1 : UINT64_MAX;
            for (; word; word &= word - 1)
                places[found++] = (uint16_t)(first + (unsigned)__builtin_ctzll(word));
        }
    } else if (count <= among && width <= WIDEST_BY_FOURS) {
        get_bits(in, gaps, count, width);
        for (size_t place = 0; found < count && (place += gaps[found]) < among; place++)
            places[found++] = (uint16_t)place;
    }
    if (found != count)
        pfw_cursor_fail(in);
    return found;
}

static void get_level(pfw_cursor *in, unsigned head, uint64_t *restrict values, size_t count,
                      unsigned level)
{
    unsigned width = head & ~(unsigned)MORE;
    get_bits(in, values, count, width);
    if (!(head & MORE))
        return;
    if (level + 1 == PFW_MOST_LEVELS || width > WIDEST_SHIFTED) {
        pfw_cursor_fail(in);
        return;
    }
    uint16_t places[PFW_PAGE_ROWS];
    uint64_t rest[PFW_PAGE_ROWS + PFW_PACK_SLACK];
    size_t wider = get_places(in, places, count, rest);
    get_level(in, get_byte(in), rest, wider, level + 1);
    for (size_t i = 0; i < wider; i++)
        values[places[i]] |= rest[i] << width;
}

void pfw_unpack(pfw_cursor *in, uint64_t *values, size_t count)
{
    unsigned head = get_byte(in);
    if (head != RUNS) {
        get_level(in, head, values, count, 0);
        return;
    }
    uint16_t places[PFW_PAGE_ROWS];
    uint64_t changed[PFW_PAGE_ROWS + PFW_PACK_SLACK], value = 0;
    size_t changes = get_places(in, places, count, changed);
    get_level(in, get_byte(in), changed, changes, 0);
    /* Summing the steps has no branch, where filling each run would mispredict its end. */
    memset(values, 0, count * sizeof *values);
    for (size_t i = 0; i < changes; i++)
        values[places[i]] = changed[i] - (i ? changed[i - 1] : 0);
    for (size_t i = 0; i < count; i++)
        values[i] = value += values[i];
}
