/* ipc_read.h - reads an Arrow IPC file of flat columns from memory, trusting none of it. */
#ifndef PFW_TABLE_ARROW_IPC_READ_H
#define PFW_TABLE_ARROW_IPC_READ_H

#include "base/arena.h"
#include "base/buf.h"

typedef enum { PFW_IPC_INTEGER, PFW_IPC_BOOL, PFW_IPC_TEXT, PFW_IPC_OTHER } pfw_ipc_kind;

typedef struct {
    size_t rows;
    pfw_text validity, values, text; /* validity is empty if there are no nulls */
} pfw_ipc_array;

typedef struct {
    pfw_text name;
    pfw_ipc_kind kind;
    unsigned bits; /* of a value, or of a text's offset */
    bool is_signed;
    unsigned index_bits; /* 0 unless it is dictionary-encoded */
    uint64_t dictionary_id;
    pfw_ipc_array array, dictionary; /* the first is of the batch that was loaded last */
} pfw_ipc_column;

typedef struct {
    const char *path;
    pfw_text file, footer;
    size_t metadata, batches; /* in the footer */
    size_t batch_count, column_count;
    pfw_ipc_column *columns;
    pfw_arena lasting, scratch;
    bool bad; /* a reference led out of bounds */
} pfw_ipc_reader;

/* Fills a zeroed reader, which the caller frees even after a failure. The file must outlast it. */
pfw_status pfw_ipc_open(pfw_ipc_reader *reader, const char *path, pfw_text file, pfw_error *err);
void pfw_ipc_reader_free(pfw_ipc_reader *reader);

const pfw_ipc_column *pfw_ipc_find(const pfw_ipc_reader *reader, const char *name); /* or NULL */
pfw_text pfw_ipc_metadata(pfw_ipc_reader *reader, const char *key);                 /* or empty */

/* Checks every offset and index, so that the functions below need not. */
pfw_status pfw_ipc_load_batch(pfw_ipc_reader *reader, size_t index, size_t *rows, pfw_error *err);

/* A null is 0, or empty. */
bool pfw_ipc_exists(const pfw_ipc_column *column, size_t row);
uint64_t pfw_ipc_number(const pfw_ipc_column *column, size_t row);
pfw_text pfw_ipc_text(const pfw_ipc_column *column, size_t row);

#endif
