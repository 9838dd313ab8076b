#include "index/store/reader.h"

#include <stdlib.h>

pfw_status pfw_store_reader_open(const char *path, pfw_store_reader **out, pfw_error *err)
{
    size_t size = strlen(path) + 1;
    pfw_store_reader *reader = malloc(sizeof *reader + size);
    *out = NULL;
    if (!reader)
        return pfw_fail_memory(err);
    *reader = (pfw_store_reader){.lock = PTHREAD_MUTEX_INITIALIZER,
                                 .segments.lock = PTHREAD_MUTEX_INITIALIZER};
    reader->segments.directory = memcpy(reader->path, path, size);
    pfw_status st = pfw_db_open(path, false, &reader->db, err);
    if (st == PFW_OK)
        *out = reader;
    else
        pfw_store_reader_close(reader);
    return st;
}

void pfw_store_reader_close(pfw_store_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->tables.count; i++)
        pfw_shape_table_free(*PFW_VALUE(reader->tables.entries[i], pfw_shape_table *));
    pfw_map_free(&reader->tables);
    pfw_segments_free(&reader->segments);
    pfw_db_close(reader->db);
    pthread_mutex_destroy(&reader->lock);
    free(reader);
}

pfw_shape_table *pfw_store_reader_table(pfw_store_reader *reader, uint64_t build)
{
    char room[PFW_TABLE_KEY_BYTES];
    pfw_text key = pfw_table_key(build, room);
    pthread_mutex_lock(&reader->lock);
    pfw_entry *entry = pfw_map_put(&reader->tables, key, sizeof(pfw_shape_table *));
    pfw_shape_table *table = entry ? *PFW_VALUE(entry, pfw_shape_table *) : NULL;
    pfw_db_value value = {0};
    if (entry && !table && pfw_db_get(reader->db, key, &value) == PFW_OK)
        table = *PFW_VALUE(entry, pfw_shape_table *) = pfw_shape_table_read(value.data);
    pthread_mutex_unlock(&reader->lock);
    pfw_db_value_release(&value);
    return table;
}
