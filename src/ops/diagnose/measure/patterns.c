/* patterns.c - groups the files whose names differ only in their digits. */
#include "ops/diagnose/measure/gather.h"

/* The run of digits at the start of some text, or else its first character. */
static pfw_text next_piece(pfw_text *rest)
{
    size_t size = 1;
    while (pfw_is_digit(*rest->data) && size < rest->size && pfw_is_digit(rest->data[size]))
        size++;
    pfw_text piece = {rest->data, size};
    *rest = (pfw_text){rest->data + size, rest->size - size};
    return piece;
}

/* A pattern's key is the scope, and then the name with a 0 for each run of digits. */
bool pfw_place_pattern(pfw_gatherer *g, pfw_file_figures *file)
{
    g->key.size = 0;
    pfw_buf_char(&g->key, (char)file->scope);
    for (pfw_text rest = file->name; rest.size;) {
        char first = *next_piece(&rest).data;
        pfw_buf_char(&g->key, pfw_is_digit(first) ? (char)'0' : first);
    }
    const pfw_entry *entry = g->key.failed
                                 ? NULL
                                 : pfw_map_put(&g->profile->patterns, pfw_buf_view(&g->key),
                                               sizeof(pfw_pattern_figures));
    file->pattern = entry ? (uint32_t)entry->index : 0;
    return entry;
}

static uint64_t bit_of(unsigned run)
{
    return UINT64_C(1) << PFW_MIN(run, 63U);
}

static uint64_t differing_runs(pfw_text a, pfw_text b)
{
    uint64_t bits = 0;
    for (unsigned run = 0; a.size && b.size;) {
        pfw_text x = next_piece(&a), y = next_piece(&b);
        bits |= pfw_text_equal(x, y) ? 0 : bit_of(run);
        run += pfw_is_digit(*x.data);
    }
    return bits;
}

bool pfw_name_patterns(pfw_profile *p)
{
    for (uint32_t i = 1; i < PFW_FILE_COUNT(p); PFW_NEXT_FILE(p, i)) {
        pfw_pattern_figures *pattern = pfw_pattern_at(p, PFW_FILES(p)[i].pattern);
        if (pattern->example)
            pattern->varying |=
                differing_runs(PFW_FILES(p)[pattern->example].name, PFW_FILES(p)[i].name);
        else
            pattern->example = i;
    }
    for (size_t i = 0; i < p->patterns.count; i++) {
        pfw_pattern_figures *pattern = pfw_pattern_at(p, i);
        pfw_text rest = pattern->text = PFW_FILES(p)[pattern->example].name;
        if (!pattern->varying)
            continue;
        char *start = pfw_arena_alloc(&p->patterns.arena, rest.size), *end = start;
        if (!start)
            return false;
        for (unsigned run = 0; rest.size;) {
            pfw_text piece = next_piece(&rest);
            if (pfw_is_digit(*piece.data) && pattern->varying & bit_of(run++))
                piece = pfw_text_of("#");
            end = mempcpy(end, piece.data, piece.size);
        }
        pattern->text = pfw_text_between(start, end);
    }
    return true;
}
