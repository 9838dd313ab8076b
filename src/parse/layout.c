#include "parse/layout.h"

#include "base/number.h"
#include "parse/pattern.h"

enum {
    MOST_BYTES = 4 << 20,
    LONGEST_FIRST_CHAIN = 2,
    LONGEST_CHAIN = 8,
    MOST_DIGITS = 18,  /* any more could overflow */
    PATIENCE = 1 << 17 /* lines, which cost far more than filling the table again */
};

static void allow(pfw_bounds *bounds, size_t at, char lowest, char highest)
{
    bounds[at / PFW_BOUNDS_BLOCK].lowest[at % PFW_BOUNDS_BLOCK] = (uint8_t)lowest;
    bounds[at / PFW_BOUNDS_BLOCK].span[at % PFW_BOUNDS_BLOCK] = (uint8_t)(highest - lowest);
}

/* Spaces and other characters than ASCII stay as they are, so UTF-8 stays valid. */
static void allow_string(pfw_bounds *bounds, const char *line, pfw_place place)
{
    for (size_t at = place.at; at < (size_t)place.at + place.size; at++)
        if (line[at] >= '#' && line[at] <= '~')
            allow(bounds, at, '#', '~');
}

/* The first digit may be 0 only if it stands alone, and makes no "-0". */
static void allow_number(pfw_bounds *bounds, const char *line, pfw_place place)
{
    size_t first = place.at + (line[place.at] == '-');
    for (size_t at = first; at < (size_t)place.at + place.size; at++)
        if (pfw_is_digit(line[at]))
            allow(bounds, at, '0', '9');
    if (first > place.at || pfw_is_digit(line[first + 1]))
        allow(bounds, first, '1', '9');
}

/* Finds where the row's values lie. False if a layout could not vouch for others like them. */
static bool find_places(const pfw_chunk *chunk, uint32_t row, const pfw_shape *shape,
                        pfw_place *places)
{
    const char *line = chunk->source + chunk->row_at[row];
    size_t growth = 0;
    for (uint32_t i = 0; i < shape->slot_count; i++) {
        pfw_slot slot = shape->slots[i];
        int64_t cell = chunk->cells[(size_t)slot.column * chunk->stride + row];
        char room[PFW_NUMBER_TEXT];
        size_t size = pfw_slot_is_text(slot.type) ? pfw_slot_text(chunk->source, cell).size
                                                  : pfw_format_fixed(cell, slot.scale, room);
        places[i] = (pfw_place){(uint16_t)(slot.at + growth), (uint16_t)size};
        growth += size - 1;
        const char *value = line + places[i].at;
        if (slot.type == PFW_SLOT_ARRAY ||
            (slot.type != PFW_SLOT_STRING && !memcmp(value, "-0", 2)))
            return false;
        if (!pfw_slot_is_text(slot.type) && size - (cell < 0) - (slot.scale > 0) > MOST_DIGITS)
            return false;
    }
    return true;
}

/* Unlinks the layouts of patterns that were replaced, and counts the others. */
static size_t tidy_chain(pfw_row_layout **link)
{
    size_t length = 0;
    while (*link) {
        if ((*link)->pattern->is_retired) {
            *link = (*link)->next;
        } else {
            link = &(*link)->next;
            length++;
        }
    }
    return length;
}

void pfw_add_layout(pfw_layouts *layouts, pfw_row_layout **const chains[2], pfw_pattern *pattern,
                    const pfw_chunk *chunk, uint32_t size)
{
    uint32_t row = chunk->rows - 1;
    const pfw_shape *shape = pattern->shape;
    const char *line = chunk->source + chunk->row_at[row];
    size_t blocks = pfw_bounds_blocks(size), bounds_size = blocks * sizeof(pfw_bounds);
    if (layouts->arena.size > MOST_BYTES) {
        layouts->turned_away++;
        return;
    }
    /* A backslash just after the line fails it too, though its layout may exist. */
    pfw_place places[PFW_COLUMNS];
    if (size > PFW_LONGEST_LINE || memchr(line, '\\', blocks * PFW_BOUNDS_BLOCK))
        return;
    pfw_row_layout **chain = chains[tidy_chain(chains[0]) >= LONGEST_FIRST_CHAIN];
    if (tidy_chain(chain) >= LONGEST_CHAIN || !find_places(chunk, row, shape, places))
        return;
    size_t places_size = shape->slot_count * sizeof *places;
    char *room =
        pfw_arena_alloc(&layouts->arena, _Alignof(pfw_row_layout) + sizeof(pfw_row_layout) +
                                             bounds_size + places_size);
    if (!room)
        return;
    pfw_row_layout *layout = (void *)(room + (0 - (uintptr_t)room) % _Alignof(pfw_row_layout));
    *layout = (pfw_row_layout){.pattern = pattern, .size = size};
    layout->places = memcpy(&layout->bounds[blocks], places, places_size);
    for (size_t i = 0; i < blocks; i++) {
        size_t at = i * PFW_BOUNDS_BLOCK,
               used = at < size ? PFW_MIN(size - at, PFW_BOUNDS_BLOCK) : 0;
        memcpy(layout->bounds[i].lowest, line + at, PFW_BOUNDS_BLOCK);
        memset(layout->bounds[i].span, UINT8_MAX, PFW_BOUNDS_BLOCK);
        memset(layout->bounds[i].span, 0, used);
    }
    for (uint32_t i = 0; i < shape->slot_count; i++)
        (shape->slots[i].type == PFW_SLOT_STRING ? allow_string : allow_number)(layout->bounds,
                                                                                line, places[i]);
    /* Common rows tend to come first, so the newest goes last. */
    while (*chain)
        chain = &(*chain)->next;
    *chain = layout;
}

void pfw_layouts_init(pfw_layouts *layouts)
{
    for (size_t count = 1; count <= PFW_LINE_WINDOW; count++) {
        memcpy(layouts->first_bits[count], layouts->first_bits[count - 1],
               sizeof *layouts->first_bits);
        layouts->first_bits[count][(count - 1) / 64] |= (uint64_t)1 << (count - 1) % 64;
    }
}

bool pfw_layouts_are_stale(const pfw_layouts *layouts)
{
    return layouts->turned_away > PATIENCE;
}

void pfw_layouts_clear(pfw_layouts *layouts)
{
    if (layouts->arena.size)
        memset((void *)layouts->chains, 0, sizeof layouts->chains);
    pfw_arena_free(&layouts->arena);
    layouts->turned_away = 0;
}
