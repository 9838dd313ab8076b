/* staged.c - work that one process stages and another commits, as MPI and Dask need. */
#include <stdlib.h>

#include "index/store.h"
#include "index/tidy.h"

void pfw_store_describe_staged(pfw_store *store, pfw_buf *out)
{
    pfw_buf work = {0};
    pfw_error err;
    if (store->builder)
        pfw_store_check_writing(store, pfw_builder_hand_over(store->builder, &work, &err), &err);
    pfw_put_text(out, (pfw_text){store->home, strlen(store->home) + 1});
    pfw_put_varint(out, store->suspect);
    pfw_put_text(out, store->builder ? pfw_buf_view(&work) : pfw_text_of(""));
    pfw_buf_free(&work);
}

typedef struct {
    const char *home;
    bool suspect;
    pfw_text work;
} staging;

static bool next_staging(pfw_cursor *in, staging *out)
{
    pfw_text home = pfw_get_text(in);
    *out = (staging){.home = home.data, .suspect = pfw_get_varint(in)};
    out->work = pfw_get_text(in);
    return !in->bad && home.size && !home.data[home.size - 1];
}

static int by_home(const void *a, const void *b)
{
    const staging *x = a, *y = b;
    int order = strcmp(x->home, y->home);
    return order ? order : (x->home > y->home) - (x->home < y->home);
}

/* One store after another, so that one lock is held at a time. False if out of memory. */
static bool adopt_all(pfw_stores *stores, staging *all, size_t count)
{
    if (count)
        qsort(all, count, sizeof *all, by_home);
    for (size_t i = 0; i < count; i++) {
        pfw_store *store = pfw_store_at(stores, all[i].home);
        pfw_error err;
        if (!store)
            return false;
        store->is_used = store->is_open = true;
        store->suspect |= all[i].suspect;
        if (all[i].work.size && pfw_store_begin_writing(store))
            pfw_store_check_writing(store, pfw_builder_adopt(store->builder, all[i].work, &err),
                                    &err);
        if (i + 1 == count || strcmp(all[i].home, all[i + 1].home) != 0)
            pfw_store_close(store, true);
    }
    return true;
}

pfw_status pfw_stores_ingest(const pfw_stores_options *options, pfw_text staged,
                             pfw_stores_result *result, pfw_error *err)
{
    pfw_stores *stores = pfw_stores_new(options);
    if (!stores)
        return pfw_fail_memory(err);
    stores->options.staged = NULL;
    stores->result.write_error = result->write_error;
    pfw_buf list = {0};
    staging next;
    for (pfw_cursor in = pfw_cursor_on(staged); next_staging(&in, &next);)
        pfw_buf_add(&list, &next, sizeof next);
    bool ok =
        !list.failed && adopt_all(stores, PFW_ITEMS(&list, staging), PFW_LENGTH(&list, staging));
    pfw_stores_close(stores, false, result);
    pfw_buf_free(&list);
    return ok ? PFW_OK : pfw_fail_memory(err);
}

void pfw_stores_unstage(pfw_text staged)
{
    staging next;
    for (pfw_cursor in = pfw_cursor_on(staged); next_staging(&in, &next);) {
        pfw_cursor work = pfw_cursor_on(next.work);
        if (next.work.size)
            pfw_remove_staged(next.home, pfw_get_varint(&work));
    }
}
