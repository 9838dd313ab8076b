/*
 * tracks.c - lays a process's async spans out on tracks, which nest as threads do.
 *
 * A span lies inside another only if both have one scope: the same category and id. Any other
 * goes to the track that has been free the longest, or else to a new one.
 */
#include <stdlib.h>

#include "model/spans/gather.h"

typedef struct {
    int64_t end; /* of its last outermost span */
    uint32_t number;
} track;

static bool frees_before(track a, track b)
{
    return a.end != b.end ? a.end < b.end : a.number < b.number;
}

/* The heap has room for one more. */
static track take_track(track *heap, size_t *count, const pfw_span *span)
{
    size_t at = 0;
    track taken = {span->end, (uint32_t)*count};
    if (*count && heap->end <= span->start && heap->end < span->end) {
        taken.number = heap->number;
        for (size_t child; (child = 2 * at + 1) < *count; at = child) {
            child += child + 1 < *count && frees_before(heap[child + 1], heap[child]);
            if (frees_before(taken, heap[child]))
                break;
            heap[at] = heap[child];
        }
    } else {
        for (at = (*count)++; at > 0 && frees_before(taken, heap[(at - 1) / 2]); at = (at - 1) / 2)
            heap[at] = heap[(at - 1) / 2];
    }
    return heap[at] = taken;
}

/* Fills track_of, by span. False if out of memory. */
static bool choose_tracks(const pfw_id *scopes, const pfw_span *spans, size_t count,
                          uint32_t *track_of, size_t *tracks)
{
    track *heap = calloc(count + 1, sizeof *heap);
    pfw_map outermost = {0}; /* of track, by scope */
    bool ok = heap;
    for (size_t i = 0; ok && i < count; i++) {
        size_t known = outermost.count;
        pfw_text scope = {(const char *)&scopes[spans[i].order], sizeof(pfw_id)};
        pfw_entry *entry = pfw_map_put(&outermost, scope, sizeof(track));
        if (!(ok = entry))
            break;
        track *own = PFW_VALUE(entry, track);
        /* Once its end has come, the track may have gone to another scope. */
        if (outermost.count > known || spans[i].end > own->end || spans[i].start == own->end)
            *own = take_track(heap, tracks, &spans[i]);
        track_of[i] = own->number;
    }
    pfw_map_free(&outermost);
    free(heap);
    return ok;
}

bool pfw_lay_out_tracks(pfw_span_sorter *sorter, pfw_buf *buffer, pfw_buf *track_ends)
{
    pfw_span *spans = PFW_ITEMS(buffer, pfw_span);
    size_t count = PFW_LENGTH(buffer, pfw_span), tracks = 0;
    if (!count)
        return true;
    uint32_t *track_of = calloc(count, sizeof *track_of);
    pfw_span *copy = (void *)pfw_buf_room(&sorter->spare, buffer->size);
    bool ok = track_of && copy &&
              choose_tracks(PFW_ITEMS(&sorter->scopes, pfw_id), spans, count, track_of, &tracks);
    pfw_buf_repeat(track_ends, 0, tracks * sizeof(size_t));
    if ((ok = ok && !track_ends->failed)) {
        size_t *next = PFW_ITEMS(track_ends, size_t);
        for (size_t i = 0; i < count; i++)
            next[track_of[i]]++;
        for (size_t i = 0, before = 0; i < tracks; i++) {
            size_t size = next[i];
            next[i] = before;
            before += size;
        }
        memcpy(copy, spans, buffer->size);
        for (size_t i = 0; i < count; i++)
            spans[next[track_of[i]]++] = copy[i];
    }
    free(track_of);
    return ok;
}
