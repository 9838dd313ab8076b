/* sort.c - holds events for --sort: all of them, or only the best within a limit. */
#include <stdlib.h>

#include "ops/view/view.h"

/* Negative if a comes first. Missing values come last in either direction. */
static int compare_keys(const pfw_sorter *sorter, pfw_value a, pfw_value b)
{
    bool both_whole = a.kind == PFW_FIXED && b.kind == PFW_FIXED && a.scale == b.scale;
    int order = both_whole ? (a.number > b.number) - (a.number < b.number) : pfw_value_order(a, b);
    return sorter->descending && pfw_value_exists(a) && pfw_value_exists(b) ? -order : order;
}

static int compare_events(const void *a, const void *b, void *sorter)
{
    const pfw_sorted_event *x = *(pfw_sorted_event *const *)a, *y = *(pfw_sorted_event *const *)b;
    int order = compare_keys(sorter, x->key, y->key);
    return order ? order : (x->arrival > y->arrival) - (x->arrival < y->arrival);
}

static pfw_sorted_event **events_of(const pfw_sorter *sorter)
{
    return PFW_ITEMS(&sorter->events, pfw_sorted_event *);
}

static size_t count_of(const pfw_sorter *sorter)
{
    return PFW_LENGTH(&sorter->events, pfw_sorted_event *);
}

static bool is_full(const pfw_sorter *sorter)
{
    return sorter->limit && count_of(sorter) == sorter->limit;
}

void pfw_sorter_shortlist(pfw_sorter *sorter, const pfw_field *key, pfw_selection *selection)
{
    pthread_mutex_lock(&sorter->lock);
    bool full = is_full(sorter);
    pfw_value worst = full ? events_of(sorter)[0]->key : PFW_NO_VALUE;
    if (pfw_value_has_text(worst)) {
        char *copy = pfw_chunk_alloc(key->chunk, worst.size);
        full = copy;
        worst.text = copy ? memcpy(copy, worst.text, worst.size) : NULL;
    }
    pthread_mutex_unlock(&sorter->lock);
    if (!full)
        return;
    /* Everything in the heap came from earlier rows, and so wins a tie. */
    uint32_t kept = 0;
    for (uint32_t i = 0; i < selection->count; i++) {
        pfw_row row = selection->rows[kept] = selection->rows[i];
        kept += compare_keys(sorter, pfw_field_get(key, row), worst) < 0;
    }
    selection->count = kept;
}

static pfw_text place(char **to, pfw_text text)
{
    pfw_text copy = {*to, text.size};
    *to = mempcpy(*to, text.data, text.size);
    return copy;
}

/* One allocation, with all texts after the struct. */
static pfw_sorted_event *copy_event(pfw_value key, pfw_text line, const pfw_definition *needs,
                                    size_t need_count)
{
    size_t size = line.size + (pfw_value_has_text(key) ? key.size : 0);
    for (size_t i = 0; i < need_count; i++)
        size += sizeof *needs + needs[i].key.size + needs[i].name.size + needs[i].record.size;
    pfw_sorted_event *event = malloc(sizeof *event + size);
    if (!event)
        return NULL;
    char *to = (char *)&event->needs[need_count];
    *event = (pfw_sorted_event){.key = key, .need_count = need_count};
    event->line = place(&to, line);
    if (pfw_value_has_text(key))
        event->key.text = place(&to, (pfw_text){key.text, key.size}).data;
    for (size_t i = 0; i < need_count; i++) {
        event->needs[i].key = place(&to, needs[i].key);
        event->needs[i].name = place(&to, needs[i].name);
        event->needs[i].record = place(&to, needs[i].record);
    }
    return event;
}

static void sift_down(pfw_sorter *sorter, size_t at)
{
    pfw_sorted_event **heap = events_of(sorter);
    for (size_t child; (child = 2 * at + 1) < count_of(sorter); at = child) {
        if (child + 1 < count_of(sorter) &&
            compare_events(&heap[child + 1], &heap[child], sorter) > 0)
            child++;
        if (compare_events(&heap[child], &heap[at], sorter) <= 0)
            break;
        pfw_sorted_event *moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

bool pfw_sorter_add(pfw_sorter *sorter, const pfw_mark *mark, pfw_text line,
                    const pfw_definition *needs, size_t need_count)
{
    pfw_value key = mark->sort_key;
    if (is_full(sorter) && compare_keys(sorter, key, events_of(sorter)[0]->key) >= 0)
        return true;
    pfw_sorted_event *event = copy_event(key, line, needs, need_count);
    if (!event)
        return false;
    event->present = mark->present;
    event->arrival = sorter->arrivals++;
    pthread_mutex_lock(&sorter->lock);
    if (is_full(sorter)) {
        free(events_of(sorter)[0]);
        events_of(sorter)[0] = event;
        sift_down(sorter, 0);
    } else {
        pfw_buf_add(&sorter->events, &event, sizeof(pfw_sorted_event *));
        if (sorter->events.failed)
            free(event);
        for (size_t at = is_full(sorter) ? count_of(sorter) / 2 : 0; at > 0; at--)
            sift_down(sorter, at - 1);
    }
    pthread_mutex_unlock(&sorter->lock);
    return !sorter->events.failed;
}

void pfw_sorter_finish(pfw_sorter *sorter)
{
    if (count_of(sorter))
        qsort_r(events_of(sorter), count_of(sorter), sizeof(pfw_sorted_event *), compare_events,
                sorter);
}

void pfw_sorter_free(pfw_sorter *sorter)
{
    for (size_t i = 0; i < count_of(sorter); i++)
        free(events_of(sorter)[i]);
    pfw_buf_free(&sorter->events);
    pthread_mutex_destroy(&sorter->lock);
}
