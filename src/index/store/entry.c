#include "index/store/entry.h"

#include <time.h>

#include "base/bytes.h"

/* One description of the layout serves both directions: a run of varints. */
typedef struct {
    pfw_buf *out; /* NULL when reading */
    pfw_cursor in;
    uint64_t segment; /* of the previous blob */
} transfer;

static void number(transfer *t, uint64_t *value)
{
    if (t->out)
        pfw_put_varint(t->out, *value);
    else
        *value = pfw_get_varint(&t->in);
}

static void flag(transfer *t, bool *value)
{
    if (t->out)
        pfw_put_varint(t->out, *value);
    else
        *value = pfw_get_at_most(&t->in, 1);
}

static void position(transfer *t, pfw_position *p)
{
    number(t, &p->rows);
    number(t, &p->newlines);
    number(t, &p->bytes);
}

static void blob(transfer *t, pfw_blob *b)
{
    enum { LARGEST = 1 << 30 };
    number(t, &b->size);
    t->in.bad |= b->size > LARGEST;
    if (!b->size)
        return;
    uint64_t step = pfw_zigzag(b->segment - t->segment);
    number(t, &step);
    t->segment += pfw_unzigzag(step);
    if (!t->out)
        b->segment = t->segment;
    number(t, &b->at);
    number(t, &b->checksum);
}

/* Returns the length of an array, which a reader then has room for. */
static size_t array(transfer *t, pfw_buf *items, size_t item_size)
{
    if (t->out) {
        pfw_put_varint(t->out, items->size / item_size);
    } else {
        pfw_buf_repeat(items, 0, pfw_get_at_most(&t->in, pfw_cursor_left(&t->in)) * item_size);
        t->in.bad |= items->failed;
    }
    return items->size / item_size;
}

static void transfer_report(transfer *t, pfw_report *report)
{
    position(t, &report->extent);
    number(t, &report->events);
    number(t, &report->metadata);
    flag(t, &report->is_gzip);
    flag(t, &report->lines);
    flag(t, &report->wrapped);
    flag(t, &report->ends_mid_line);
    flag(t, &report->has_halves);
    flag(t, &report->context.has_other_units);
    flag(t, &report->context.unit_overruled);
    flag(t, &report->context.has_base);
    flag(t, &report->context.has_ranks);
    flag(t, &report->context.depends_on_row);
    number(t, &report->context.least_base);
    number(t, &report->context.world_size);
    number(t, &report->context.colliding_hashes);
    for (size_t kind = 0; kind < PFW_HASH_KINDS; kind++)
        number(t, &report->context.collision_rows[kind]);
    for (size_t kind = 0; kind < PFW_DAMAGE_KINDS; kind++) {
        number(t, &report->damage.counts[kind]);
        number(t, &report->damage.inherited[kind]);
    }
    size_t count = array(t, &report->damage.places, sizeof(pfw_damage_place));
    for (size_t i = 0; i < count; i++) {
        pfw_damage_place *place = &PFW_ITEMS(&report->damage.places, pfw_damage_place)[i];
        number(t, &place->kind);
        number(t, &place->offset);
        number(t, &place->line);
        number(t, &place->row);
        number(t, &place->inherited);
        t->in.bad |= place->kind >= PFW_DAMAGE_KINDS;
    }
}

static void transfer_entry(transfer *t, pfw_index_entry *entry)
{
    uint64_t version = PFW_INDEX_VERSION;
    number(t, &version);
    t->in.bad |= version != PFW_INDEX_VERSION;
    number(t, &entry->stamp.size);
    number(t, &entry->stamp.inode);
    number(t, (uint64_t *)&entry->stamp.modified_ns);
    number(t, (uint64_t *)&entry->stamp.changed_ns);
    flag(t, &entry->stamp_in_doubt);
    number(t, &entry->digest[0]);
    number(t, &entry->digest[1]);
    flag(t, &entry->is_public);
    number(t, &entry->opening);
    transfer_report(t, &entry->report);
    flag(t, &entry->defines_its_names);
    number(t, &entry->build);
    t->segment = entry->build;
    blob(t, &entry->figures);
    size_t summaries = array(t, &entry->summaries, sizeof(pfw_blob));
    for (size_t i = 0; i < summaries; i++)
        blob(t, &PFW_ITEMS(&entry->summaries, pfw_blob)[i]);
    size_t count = array(t, &entry->chunks, sizeof(pfw_stored_chunk));
    for (size_t i = 0; i < count; i++) {
        pfw_stored_chunk *chunk = &PFW_ITEMS(&entry->chunks, pfw_stored_chunk)[i];
        blob(t, &chunk->blob);
        number(t, &chunk->head_size);
        number(t, &chunk->head_checksum);
        position(t, &chunk->extent);
        number(t, &chunk->events);
        number(t, &chunk->summary_blob);
        number(t, &chunk->summary_at);
        number(t, &chunk->summary_size);
        t->in.bad |= chunk->head_size > chunk->blob.size || chunk->summary_blob >= summaries;
        number(t, &chunk->path_pages);
        number(t, &chunk->fact_pages);
        flag(t, &chunk->has_metadata);
        flag(t, &chunk->has_notes);
    }
}

void pfw_entry_write(const pfw_index_entry *entry, pfw_buf *out)
{
    pfw_index_entry copy = *entry;
    transfer_entry(&(transfer){.out = out}, &copy);
}

bool pfw_entry_read(pfw_text data, pfw_index_entry *entry)
{
    transfer t = {.in = pfw_cursor_on(data)};
    transfer_entry(&t, entry);
    return !t.in.bad && pfw_cursor_left(&t.in) == 0;
}

void pfw_entry_free(pfw_index_entry *entry)
{
    pfw_report_free(&entry->report);
    pfw_buf_free(&entry->chunks);
    pfw_buf_free(&entry->summaries);
    *entry = (pfw_index_entry){0};
}

bool pfw_stamp_is_recent(const pfw_stamp *stamp)
{
    /* File times advance with the kernel's tick, or in whole seconds as on Lustre. */
    const int64_t second = 1000000000;
    int64_t tick = stamp->changed_ns % second == 0 ? 2 * second : second / 50;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return stamp->changed_ns > (int64_t)now.tv_sec * second + now.tv_nsec - tick;
}
