/* collisions.c - tells apart the hosts or the files of a default key that share a hash. */
#include <stdlib.h>

#include "ops/aggregate/aggregate.h"

typedef struct {
    pfw_id name; /* in the first row that has the hash */
    bool is_seen, collides;
} hash_use;

/* Fills zeroed uses, which are by id. Returns how many hashes collide. */
static size_t find_collisions(const pfw_aggregation *a, pfw_fact_kind kind, hash_use *uses)
{
    const pfw_groups *groups = &a->fold.groups;
    int part = pfw_place_of_hashes(a, kind);
    size_t count = 0;
    for (size_t i = 0; i < groups->count; i++) {
        hash_use *use = &uses[groups->rows[i]->key[part]];
        pfw_id name = pfw_name_in_key(a, groups->rows[i], kind);
        if (!use->is_seen) {
            *use = (hash_use){.name = name, .is_seen = true};
        } else if (use->name != name && !use->collides) {
            use->collides = true;
            count++;
        }
    }
    return count;
}

static void put_names(pfw_aggregation *a, pfw_fact_kind kind, const hash_use *uses,
                      pfw_interner *interner)
{
    int part = pfw_place_of_hashes(a, kind);
    for (size_t i = 0; i < a->fold.groups.count; i++) {
        pfw_group *group = a->fold.groups.rows[i];
        pfw_id name = pfw_name_in_key(a, group, kind);
        if (name && uses[group->key[part]].collides)
            group->key[part] = pfw_intern(interner, (uint8_t)part,
                                          pfw_dictionary_value(&a->dictionary, name), PFW_KEY_HASH);
    }
}

/* Sorts the rows anew, and joins those whose keys have become equal. False if out of memory. */
static bool regroup(pfw_aggregation *a)
{
    if (!pfw_dictionary_rank(&a->dictionary))
        return false;
    pfw_groups old = a->fold.groups;
    bool ok = pfw_groups_roll_up(&a->fold.groups, &old, NULL, old.parts, &a->dictionary);
    pfw_groups_clear(&old);
    return ok;
}

pfw_status pfw_settle_collisions(pfw_aggregation *a, pfw_trace *trace, pfw_error *err)
{
    if (!a->has_default_key)
        return PFW_OK;
    hash_use *uses = calloc(a->dictionary.values.count + 1, sizeof *uses);
    if (!uses)
        return pfw_fail_memory(err);
    size_t count = find_collisions(a, PFW_FACT_HOST, uses);
    count += find_collisions(a, PFW_FACT_FILE, uses);
    pfw_interner interner = {.dictionary = &a->dictionary};
    if (count) {
        put_names(a, PFW_FACT_HOST, uses, &interner);
        put_names(a, PFW_FACT_FILE, uses, &interner);
    }
    bool ok = !interner.key.failed && (!count || regroup(a));
    pfw_interner_free(&interner);
    free(uses);
    if (!ok)
        return pfw_fail_memory(err);
    if (count)
        pfw_say(trace, PFW_WARNING,
                "%zu of the hashes stand for several names, so their rows have the names instead; "
                "the latest definition before each event is used, which is a best guess",
                count);
    return PFW_OK;
}
