/* paths.c - merges a tree by call path. */
#include "ops/calltree/tree.h"
#include "stats/moments.h"

/* A call's bytes are its own, or else those of the calls inside it: a read inside an fread
 * moves the same data. */
static void add_bytes(pfw_call_paths *paths, const pfw_lane *lane, const uint32_t *of_call,
                      int64_t *inside)
{
    memset(inside, 0xff, lane->count * sizeof *inside);
    for (uint32_t i = lane->count; i-- > 0;) {
        const pfw_call *call = &lane->calls[i];
        int64_t bytes = call->bytes >= 0 ? call->bytes : inside[i];
        if (bytes < 0)
            continue;
        int64_t *outer = call->parent == PFW_NO_PARENT ? NULL : &inside[call->parent];
        if (outer && __builtin_add_overflow(PFW_MAX(*outer, 0), bytes, outer))
            *outer = INT64_MAX;
        if (!of_call[i])
            continue;
        pfw_limbs_add(pfw_call_path_at(paths, of_call[i] - 1)->bytes, (uint64_t)bytes);
        pfw_call_path_at(paths, of_call[i] - 1)->has_bytes = true;
    }
}

/* Finds or adds a path, and sets *number to 1 + its index. NULL if out of memory. */
static pfw_call_path *put_path(pfw_call_paths *paths, pfw_path_key key, uint32_t depth,
                               uint32_t *number)
{
    pfw_entry *entry = pfw_map_put(&paths->paths, (pfw_text){(const char *)&key, sizeof key},
                                   sizeof(pfw_call_path));
    if (!entry)
        return NULL;
    *number = (uint32_t)entry->index + 1;
    pfw_call_path *p = PFW_VALUE(entry, pfw_call_path);
    p->key = key;
    p->depth = depth;
    return p;
}

bool pfw_call_paths_add_lane(pfw_call_paths *paths, const pfw_lane *lane)
{
    uint32_t *of_call = (void *)pfw_buf_room(&paths->of_call, lane->count * sizeof *of_call);
    int64_t *inside = (void *)pfw_buf_room(&paths->bytes, lane->count * sizeof *inside);
    if (!of_call || !inside || paths->paths.count >= UINT32_MAX - lane->count)
        return false;
    for (uint32_t i = 0; i < lane->count; i++) {
        const pfw_call *call = &lane->calls[i];
        of_call[i] = 0;
        if (paths->max_depth && call->depth >= paths->max_depth)
            continue;
        pfw_path_key key = {call->depth ? of_call[call->parent] : 0, call->name, call->cat};
        pfw_call_path *p = put_path(paths, key, call->depth, &of_call[i]);
        if (!p)
            return false;
        p->calls++;
        p->unfinished += pfw_call_is_unfinished(lane, call);
        pfw_limbs_add(p->total, (uint64_t)call->duration);
        /* The last level shown takes in all that is below it. */
        pfw_limbs_add(
            p->self, (uint64_t)(call->depth + 1 == paths->max_depth ? call->duration : call->self));
    }
    add_bytes(paths, lane, of_call, inside);
    return true;
}

void pfw_call_paths_put(const pfw_call_paths *paths, pfw_buf *out)
{
    pfw_put_varint(out, paths->paths.count);
    for (size_t i = 0; i < paths->paths.count; i++)
        pfw_put_words(out, pfw_call_path_at(paths, i), sizeof(pfw_call_path));
}

/* A path comes after its parent. */
bool pfw_call_paths_take(pfw_call_paths *paths, const pfw_buf *ids, pfw_cursor *in)
{
    size_t count = pfw_get_count(in);
    uint32_t *own = (void *)pfw_buf_room(&paths->of_call, (count + 1) * sizeof *own);
    if (!own || paths->paths.count + count >= UINT32_MAX)
        return false;
    own[0] = 0;
    for (size_t i = 0; i < count && !in->bad; i++) {
        pfw_call_path other;
        pfw_get_words(in, &other, sizeof other);
        if (other.key.parent > i) {
            pfw_cursor_fail(in);
            break;
        }
        pfw_path_key key = {own[other.key.parent], pfw_own_id(ids, other.key.name, in),
                            pfw_own_id(ids, other.key.cat, in)};
        pfw_call_path *p = put_path(paths, key, other.depth, &own[i + 1]);
        if (!p)
            return false;
        p->calls += other.calls;
        p->unfinished += other.unfinished;
        pfw_limbs_add(p->total, pfw_limbs_get(other.total));
        pfw_limbs_add(p->self, pfw_limbs_get(other.self));
        pfw_limbs_add(p->bytes, pfw_limbs_get(other.bytes));
        p->has_bytes |= other.has_bytes;
    }
    return true;
}

void pfw_call_paths_free(pfw_call_paths *paths)
{
    pfw_map_free(&paths->paths);
    pfw_buf_free(&paths->of_call);
    pfw_buf_free(&paths->bytes);
}
