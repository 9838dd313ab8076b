/* layers.c - self time by layer. Of spans that overlap, the one that began last has the time. */
#include "ops/diagnose/measure/gather.h"

typedef struct {
    int64_t end;
    pfw_layer *layer;
} open_span;

enum { REMEMBERED = 64 };

pfw_layer *pfw_put_layer(pfw_profile *p, pfw_id category, uint32_t kind)
{
    uint32_t key[] = {category, kind};
    pfw_entry *entry =
        pfw_map_put(&p->layers, (pfw_text){(const char *)key, sizeof key}, sizeof(pfw_layer));
    if (!entry)
        return NULL;
    pfw_layer *layer = PFW_VALUE(entry, pfw_layer);
    layer->category = category;
    layer->kind = kind;
    return layer;
}

/* NULL if out of memory. */
static pfw_layer *layer_of(pfw_profile *p, const pfw_span *span, pfw_layer *recent[REMEMBERED])
{
    uint32_t kind = span->tag & PFW_TAG_OPERATION;
    if (kind != PFW_DOES_NO_IO)
        kind = PFW_MIN(kind, PFW_DOES_METADATA);
    else
        kind = span->tag & PFW_TAG_COMPUTE ? PFW_LAYER_COMPUTE : PFW_LAYER_OTHER;
    uint32_t key[] = {kind < PFW_IO_KINDS || p->settings->by_category ? span->cat : 0, kind};
    pfw_layer **known = &recent[(key[0] * (PFW_LAYER_OTHER + 1) + kind) % REMEMBERED];
    if (*known && (*known)->category == key[0] && (*known)->kind == kind)
        return *known;
    return *known = pfw_put_layer(p, key[0], kind);
}

/* Gives out the time from *now to `until`. */
static void advance(pfw_gatherer *g, int64_t *now, int64_t until)
{
    pfw_buf *stack = &g->open_spans;
    for (; stack->size; stack->size -= sizeof(open_span)) {
        const open_span *top = &PFW_ITEMS(stack, open_span)[PFW_LENGTH(stack, open_span) - 1];
        int64_t to = PFW_MIN(top->end, until);
        if (to > *now) {
            top->layer->usage.time += to - *now;
            *now = to;
        }
        if (top->end > until)
            break;
    }
    *now = until;
}

void pfw_gather_layers(pfw_gatherer *g, const pfw_thread *thread)
{
    pfw_layer *recent[REMEMBERED] = {0};
    int64_t now = INT64_MIN;
    for (PFW_EACH_SPAN(span, thread)) {
        bool is_call = (span->tag & PFW_TAG_OPERATION) != PFW_DOES_NO_IO;
        if (!is_call &&
            (span->kind > PFW_SPAN_COMPLETE || span->tag & (PFW_TAG_START | PFW_TAG_END)))
            continue;
        pfw_layer *layer = layer_of(g->profile, span, recent);
        if ((g->failed |= !layer))
            return;
        pfw_note note =
            span->kind > PFW_SPAN_COMPLETE ? pfw_read_note(thread, span) : (pfw_note){.count = -1};
        pfw_usage_merge(&layer->usage, &(pfw_usage){PFW_MAX(span->bytes, 0), note.time,
                                                    note.count < 0 ? 1 : (uint64_t)note.count});
        if (span->end > span->start) {
            advance(g, &now, span->start);
            pfw_buf_add(&g->open_spans, &(open_span){span->end, layer}, sizeof(open_span));
        }
    }
    advance(g, &now, INT64_MAX);
    g->failed |= g->open_spans.failed;
}
