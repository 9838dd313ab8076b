/*
 * owners.c - deals whole processes out to the ranks of a team.
 *
 * Each rank gets a run of the order in which one scan would hand the processes over, so results
 * that are joined in the order of the ranks keep that order. It then reads every file that has
 * one of its processes. A file's size is split evenly among the processes in it.
 */
#include <stdlib.h>

#include "model/spans/gather.h"

typedef struct {
    pfw_trace *trace;
    pfw_dictionary *dictionary;
    pfw_map *found;
} census;

static pfw_thread_key key_at(const pfw_map *map, size_t index)
{
    pfw_thread_key key = {0};
    memcpy(&key, map->entries[index]->key.data, map->entries[index]->key.size);
    return key;
}

static void put_census(void *state, pfw_buf *out)
{
    const census *c = state;
    pfw_dictionary_put(c->dictionary, out);
    for (size_t i = 0; i < c->found->count; i++) {
        pfw_thread_key key = key_at(c->found, i);
        pfw_put_varint(out, key.host);
        pfw_put_varint(out, key.pid);
        pfw_put_varint(out, key.tid);
    }
}

static bool take_census(void *state, pfw_cursor *in)
{
    census *c = state;
    pfw_buf ids = {0};
    bool ok = pfw_dictionary_take(c->dictionary, in, &ids);
    while (ok && pfw_cursor_left(in)) {
        pfw_thread_key key = {.host = pfw_get_id(in, &ids)};
        key.pid = pfw_get_id(in, &ids);
        key.tid = (pfw_id)pfw_get_at_most(in, c->trace->input_count - 1);
        ok = pfw_map_put(c->found, (pfw_text){(const char *)&key, sizeof key}, 0);
    }
    pfw_buf_free(&ids);
    return ok;
}

typedef struct {
    pfw_thread thread;
    size_t place, last_input; /* `place` is its index in the map of places */
    uint64_t weight;
} process;

typedef struct {
    uint32_t processes;
    uint32_t first_reader; /* the rank that answers for it */
} file;

static int by_last_input(const void *a, const void *b)
{
    const process *x = a, *y = b;
    if (x->last_input != y->last_input)
        return x->last_input < y->last_input ? -1 : 1;
    return pfw_process_order(&x->thread, &y->thread);
}

static size_t place_of(const pfw_map *places, const pfw_thread_key *key)
{
    return pfw_map_find(places, pfw_process_id(key))->index;
}

/* Fills `owners`, by place. False if out of memory. */
static bool choose_owners(const census *c, const pfw_map *places, const file *files,
                          uint32_t *owners)
{
    size_t count = places->count;
    process *all = calloc(count + 1, sizeof *all);
    uint64_t *weights = calloc(count + 1, sizeof *weights);
    uint32_t *ranks = calloc(count + 1, sizeof *ranks);
    bool ok = all && weights && ranks;
    for (size_t i = 0; ok && i < count; i++) {
        pfw_thread_key key = key_at(places, i);
        all[i] =
            (process){.thread = {.host = pfw_dictionary_value(c->dictionary, key.host),
                                 .pid = pfw_dictionary_value(c->dictionary, key.pid)},
                      .place = i,
                      .last_input = PFW_VALUE(places->entries[i], pfw_process_place)->last_input};
    }
    for (size_t i = 0; ok && i < c->found->count; i++) {
        pfw_thread_key key = key_at(c->found, i);
        all[place_of(places, &key)].weight +=
            pfw_input_weight(&c->trace->inputs[key.tid]) / files[key.tid].processes + 1;
    }
    if (ok) {
        qsort(all, count, sizeof *all, by_last_input);
        for (size_t i = 0; i < count; i++)
            weights[i] = all[i].weight;
        pfw_balance(weights, count, c->trace->team.size, ranks);
        for (size_t i = 0; i < count; i++)
            owners[all[i].place] = ranks[i];
    }
    free(all);
    free(weights);
    free(ranks);
    return ok;
}

/* A file with no process stays with the rank that has it by size. */
static void choose_uses(const census *c, pfw_map *places, file *files, const uint32_t *owners,
                        uint8_t *uses)
{
    uint32_t rank = c->trace->team.rank;
    for (size_t i = 0; i < places->count; i++)
        PFW_VALUE(places->entries[i], pfw_process_place)->is_foreign = owners[i] != rank;
    for (size_t i = 0; i < c->trace->input_count; i++)
        uses[i] = files[i].processes ? PFW_SKIPS : uses[i];
    for (size_t i = 0; i < c->found->count; i++) {
        pfw_thread_key key = key_at(c->found, i);
        uint32_t owner = owners[place_of(places, &key)];
        files[key.tid].first_reader = PFW_MIN(files[key.tid].first_reader, owner);
        uses[key.tid] = owner == rank ? PFW_VISITS : uses[key.tid];
    }
    for (size_t i = 0; i < c->trace->input_count; i++)
        uses[i] = files[i].first_reader == rank ? PFW_OWNS : uses[i];
}

static bool list_places(const census *c, pfw_map *places, file *files)
{
    for (size_t i = 0; i < c->trace->input_count; i++)
        files[i].first_reader = UINT32_MAX;
    for (size_t i = 0; i < c->found->count; i++) {
        pfw_thread_key key = key_at(c->found, i);
        if (!pfw_note_place(places, &key))
            return false;
        files[key.tid].processes++;
    }
    return true;
}

bool pfw_note_place(pfw_map *places, const pfw_thread_key *key)
{
    size_t known = places->count;
    pfw_entry *entry = pfw_map_put(places, pfw_process_id(key), sizeof(pfw_process_place));
    pfw_process_place *place = entry ? PFW_VALUE(entry, pfw_process_place) : NULL;
    if (place) {
        place->is_in_several |= places->count == known && place->last_input != key->tid;
        place->last_input = PFW_MAX(place->last_input, key->tid);
    }
    return place;
}

pfw_status pfw_deal_processes(pfw_trace *trace, pfw_dictionary *dictionary, pfw_map *found,
                              pfw_map *places, uint8_t *uses, pfw_error *err)
{
    census c = {trace, dictionary, found};
    PFW_TRY(pfw_team_reduce(trace, put_census, take_census, &c, err));
    PFW_TRY(pfw_team_spread(trace, put_census, take_census, &c, err));
    file *files = calloc(trace->input_count + 1, sizeof *files);
    uint32_t *owners = calloc(found->count + 1, sizeof *owners);
    bool ok = files && owners && list_places(&c, places, files) &&
              choose_owners(&c, places, files, owners);
    if (ok)
        choose_uses(&c, places, files, owners, uses);
    free(files);
    free(owners);
    return ok ? PFW_OK : pfw_fail_memory(err);
}
