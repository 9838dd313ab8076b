/* cache.c - pfw_cache_describe and pfw_cache_clear. */
#include <time.h>

#include "index/store/cache.h"
#include "output/grid.h"
#include "output/writer.h"
#include "json/writer.h"

static const int64_t nanoseconds_per_second = 1000000000;

static size_t run_count(const pfw_cache_list *list)
{
    return PFW_LENGTH(&list->runs, pfw_cached_run);
}

static void put_json(const pfw_cache *cache, const pfw_cache_list *list, pfw_buf *out)
{
    pfw_buf_char(out, '{');
    pfw_json_put_string(out, "directory", *cache->directory ? cache->directory : NULL);
    pfw_json_put_count(out, "limit", cache->limit);
    pfw_json_put_count(out, "bytes", list->bytes);
    pfw_json_open(out, "runs", '[');
    for (size_t i = 0; i < run_count(list); i++) {
        const pfw_cached_run *run = &PFW_ITEMS(&list->runs, pfw_cached_run)[i];
        pfw_buf_string(out, i ? ",\n{" : "\n{");
        pfw_json_put_string(out, "path", run->path);
        pfw_json_put_count(out, "bytes", run->bytes);
        pfw_json_put_count(out, "last_used", (uint64_t)(run->used_ns / nanoseconds_per_second));
        pfw_buf_char(out, '}');
    }
    pfw_buf_string(out, "]}\n");
}

static void put_text(const pfw_cache *cache, const pfw_cache_list *list, pfw_buf *out)
{
    if (!*cache->directory) {
        pfw_buf_string(out, "There is no cache, for want of a home directory; set PFW_CACHE_DIR\n");
        return;
    }
    pfw_buf_string(out, "The cache in ");
    pfw_buf_printable(out, pfw_text_of(cache->directory));
    pfw_buf_printf(out, " holds %zu run%s: ", run_count(list), pfw_plural(run_count(list)));
    pfw_put_bytes(out, (double)list->bytes);
    pfw_buf_string(out, " of ");
    pfw_put_bytes(out, (double)cache->limit);
    pfw_buf_char(out, '\n');
    if (!run_count(list))
        return;
    pfw_grid grid = {.alignment = "lrl"};
    pfw_grid_header(&grid, "Last used|Size|Traces");
    for (size_t i = 0; i < run_count(list); i++) {
        const pfw_cached_run *run = &PFW_ITEMS(&list->runs, pfw_cached_run)[i];
        time_t used = (time_t)(run->used_ns / nanoseconds_per_second);
        struct tm local;
        char date[32];
        size_t size =
            localtime_r(&used, &local) ? strftime(date, sizeof date, "%F %H:%M", &local) : 0;
        pfw_grid_text(&grid, (pfw_text){date, size});
        pfw_grid_bytes(&grid, (double)run->bytes);
        pfw_grid_text(&grid, pfw_text_of(run->path));
        pfw_grid_end_row(&grid, 0);
    }
    pfw_grid_render(&grid, 0, out);
}

pfw_status pfw_cache_describe(const pfw_output *output, pfw_error *err)
{
    static const pfw_format formats[] = {PFW_FORMAT_TABLE, PFW_FORMAT_JSON, 0};
    pfw_cache cache;
    pfw_writer writer = {0};
    PFW_TRY(pfw_cache_locate(&cache, err));
    PFW_TRY(pfw_writer_init(&writer, output, formats, err));
    pfw_cache_list list = {0};
    pfw_buf text = {0};
    pfw_status st = pfw_cache_list_runs(&cache, &list, err);
    if (st == PFW_OK && (st = pfw_writer_open(&writer, NULL, err)) == PFW_OK) {
        (writer.output.format == PFW_FORMAT_JSON ? put_json : put_text)(&cache, &list, &text);
        pfw_write_buf(&writer, &text);
        st = pfw_writer_commit(&writer, st, err);
    }
    pfw_writer_close(&writer);
    pfw_buf_free(&text);
    pfw_cache_list_free(&list);
    return st;
}

pfw_status pfw_cache_clear(uint64_t *runs, pfw_error *err)
{
    pfw_cache cache;
    pfw_cache_list list = {0};
    PFW_TRY(pfw_cache_locate(&cache, err));
    pfw_status st = pfw_cache_list_runs(&cache, &list, err);
    size_t count = st == PFW_OK ? run_count(&list) : 0, removed = 0;
    for (size_t i = 0; i < count; i++) {
        pfw_error cause;
        if (pfw_cache_evict(&PFW_ITEMS(&list.runs, pfw_cached_run)[i], NULL, &cause) == PFW_OK)
            removed++;
        else if (st == PFW_OK)
            st = pfw_fail_as(err, &cause);
    }
    if (runs)
        *runs = removed;
    pfw_cache_list_free(&list);
    return st;
}
