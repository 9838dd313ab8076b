#include "index/codec/row_list.h"

void pfw_row_list_begin(pfw_row_list *l, const pfw_chunk *chunk)
{
    l->chunk = chunk;
    l->unwanted = chunk->unwanted;
    l->count = l->listings = 0;
    memset(l->listed, 0, chunk->shape_count);
}

static size_t list_by_row(pfw_row_list *l)
{
    const uint16_t *shape_of = l->chunk->shape_of;
    size_t count = 0;
    for (uint32_t first = 0, rows = l->chunk->rows; first < rows; first += PFW_PAGE_ROWS) {
        uint32_t end =
            l->unwanted >> first / PFW_PAGE_ROWS & 1 ? first : PFW_MIN(first + PFW_PAGE_ROWS, rows);
        for (uint32_t row = first; row < end; row++) {
            l->rows[count] = (pfw_row)row;
            count += l->wanted[shape_of[row]];
        }
    }
    return count;
}

static void map_shapes(pfw_row_list *l, size_t words)
{
    const uint16_t *shape_of = l->chunk->shape_of;
    memset(l->bits_by_shape, 0, l->chunk->shape_count * words * sizeof(uint64_t));
    for (uint32_t first = 0, rows = l->chunk->rows; first < rows; first += 64) {
        uint32_t end = l->unwanted >> first / PFW_PAGE_ROWS & 1 ? first : PFW_MIN(first + 64, rows);
        uint64_t *words_here = l->bits_by_shape + first / 64, bit = 1;
        for (uint32_t row = first; row < end; row++, bit <<= 1)
            words_here[shape_of[row] * words] |= bit;
    }
}

static void mark_by_shape(pfw_row_list *l, size_t words)
{
    memset(l->bits, 0, words * sizeof(uint64_t));
    for (uint32_t shape = 0; shape < l->chunk->shape_count; shape++) {
        const uint64_t *restrict own = l->bits_by_shape + shape * words;
        for (size_t i = 0, end = l->wanted[shape] ? words : 0; i < end; i++)
            l->bits[i] |= own[i];
    }
}

size_t pfw_list_rows(pfw_row_list *l, unsigned column)
{
    const pfw_chunk *chunk = l->chunk;
    if (l->unwanted != chunk->unwanted)
        pfw_row_list_begin(l, chunk);
    for (uint32_t i = 0; i < chunk->shape_count; i++)
        l->wanted[i] = pfw_shape_uses(chunk->shapes[i], column);
    /* Neighbouring fields often have the same rows. */
    if (memcmp(l->wanted, l->listed, chunk->shape_count) == 0)
        return l->count;
    memcpy(l->listed, l->wanted, chunk->shape_count);

    /* A map of each shape's rows pays only if many columns are listed. */
    enum { FEW_LISTINGS = 3 };
    if (++l->listings <= FEW_LISTINGS || chunk->shape_count > PFW_MOST_MAPPED_SHAPES)
        return l->count = list_by_row(l);
    size_t words = (chunk->rows + 63) / 64, count = 0;
    if (l->listings == FEW_LISTINGS + 1)
        map_shapes(l, words);
    mark_by_shape(l, words);
    for (size_t i = 0; i < words; i++)
        for (uint64_t bits = l->bits[i]; bits; bits &= bits - 1)
            l->rows[count++] = (pfw_row)(64 * i + (unsigned)__builtin_ctzll(bits));
    return l->count = count;
}
