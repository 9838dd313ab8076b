/* reader.h - one store as it was when opened: its catalogue, segments and tables of shapes. */
#ifndef PFW_INDEX_STORE_READER_H
#define PFW_INDEX_STORE_READER_H

#include "index/codec/shape_table.h"
#include "index/store/db.h"

/* Threads may share it. */
typedef struct {
    pfw_db *db;
    pfw_segments segments;
    pthread_mutex_t lock;
    pfw_map tables; /* of pfw_shape_table *, by key */
    char path[];
} pfw_store_reader;

/* Fails as pfw_db_open does. */
pfw_status pfw_store_reader_open(const char *path, pfw_store_reader **out, pfw_error *err);
void pfw_store_reader_close(pfw_store_reader *reader); /* accepts NULL */

/* The table of a build, which lasts as long as the reader. NULL if it cannot be read. */
pfw_shape_table *pfw_store_reader_table(pfw_store_reader *reader, uint64_t build);

#endif
