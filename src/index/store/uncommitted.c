/* uncommitted.c - segments that one process writes and another commits, as MPI and Dask need. */
#include <stdlib.h>

#include "index/store/internal.h"

static void put_path(pfw_buf *out, const char *path)
{
    pfw_put_text(out, (pfw_text){path, strlen(path) + 1});
}

void pfw_store_describe_uncommitted(pfw_store *store, pfw_buf *out)
{
    pfw_buf work = {0};
    pfw_error err;
    if (store->builder)
        pfw_store_check_writing(store, pfw_builder_hand_over(store->builder, &work, &err), &err);
    put_path(out, store->place.home);
    put_path(out, store->place.folder);
    pfw_put_varint(out, store->place.is_cache);
    pfw_put_varint(out, store->suspect);
    pfw_put_varint(out, store->exposes);
    pfw_put_varint(out, store->audience.readers);
    pfw_put_varint(out, store->audience.group);
    pfw_put_varint(out, store->audience.owner);
    pfw_put_text(out, store->builder ? pfw_buf_view(&work) : pfw_text_of(""));
    pfw_buf_free(&work);
}

typedef struct {
    pfw_store_place place;
    bool suspect, exposes;
    pfw_audience audience;
    pfw_text work;
} uncommitted_work;

static const char *get_path(pfw_cursor *in)
{
    pfw_text path = pfw_get_text(in);
    in->bad |= !path.size || path.data[path.size - 1];
    return path.data;
}

static bool next_work(pfw_cursor *in, uncommitted_work *out)
{
    out->place.home = get_path(in);
    out->place.folder = get_path(in);
    out->place.is_cache = pfw_get_varint(in);
    out->suspect = pfw_get_varint(in);
    out->exposes = pfw_get_varint(in);
    out->audience.readers = (pfw_readers)pfw_get_at_most(in, PFW_OWNER_ONLY);
    out->audience.group = (gid_t)pfw_get_varint(in);
    out->audience.owner = (uid_t)pfw_get_varint(in);
    out->work = pfw_get_text(in);
    return !in->bad;
}

static int by_folder(const void *a, const void *b)
{
    const char *x = ((const uncommitted_work *)a)->place.folder,
               *y = ((const uncommitted_work *)b)->place.folder;
    int order = strcmp(x, y);
    return order ? order : (x > y) - (x < y);
}

static void adopt(pfw_store *store, const uncommitted_work *uncommitted)
{
    pfw_error err;
    store->is_used = store->is_open = true;
    store->suspect |= uncommitted->suspect;
    store->exposes |= uncommitted->exposes;
    store->audience = pfw_audience_of_both(store->audience, uncommitted->audience);
    if (uncommitted->work.size && pfw_store_begin_writing(store))
        pfw_store_check_writing(
            store,
            pfw_builder_adopt(store->builder, uncommitted->work, uncommitted->audience, &err),
            &err);
}

/* One store after another, so that one lock is held at a time. False if out of memory. */
static bool adopt_all(pfw_stores *stores, uncommitted_work *all, size_t count)
{
    if (count)
        qsort(all, count, sizeof *all, by_folder);
    for (size_t i = 0; i < count; i++) {
        if (all[i].place.is_cache && !stores->options.cache)
            continue;
        pfw_store *store = pfw_store_at(stores, &all[i].place);
        if (!store)
            return false;
        adopt(store, &all[i]);
        if (i + 1 == count || strcmp(all[i].place.folder, all[i + 1].place.folder) != 0)
            pfw_store_close(store, true);
    }
    return true;
}

pfw_status pfw_stores_commit(const pfw_stores_options *options, pfw_text uncommitted,
                             pfw_stores_result *result, pfw_error *err)
{
    pfw_stores *stores = pfw_stores_new(options);
    if (!stores)
        return pfw_fail_memory(err);
    stores->options.uncommitted = NULL;
    stores->result.write_error = result->write_error;
    stores->result.too_large = result->too_large;
    pfw_buf list = {0};
    uncommitted_work next;
    for (pfw_cursor in = pfw_cursor_on(uncommitted); next_work(&in, &next);)
        pfw_buf_add(&list, &next, sizeof next);
    bool ok = !list.failed && adopt_all(stores, PFW_ITEMS(&list, uncommitted_work),
                                        PFW_LENGTH(&list, uncommitted_work));
    pfw_stores_close(stores, false, result);
    pfw_buf_free(&list);
    return ok ? PFW_OK : pfw_fail_memory(err);
}

void pfw_stores_discard(pfw_text uncommitted)
{
    uncommitted_work next;
    for (pfw_cursor in = pfw_cursor_on(uncommitted); next_work(&in, &next);) {
        pfw_cursor work = pfw_cursor_on(next.work);
        if (next.work.size)
            pfw_remove_uncommitted(next.place.folder, pfw_get_varint(&work));
    }
}
