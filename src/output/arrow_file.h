/* arrow_file.h - batches as an Arrow IPC file, through a writer. */
#ifndef PFW_OUTPUT_ARROW_FILE_H
#define PFW_OUTPUT_ARROW_FILE_H

#include "output/writer.h"
#include "table/arrow/ipc.h"

/* The public functions take it once the writer is open. */
struct pfw_ipc_file {
    pfw_writer writer;
    pfw_ipc_compression compression;
    pfw_ipc *ipc; /* from the first batch on */
    pfw_buf bytes;
    bool broken;
};

/* pfw_ipc_create, for a known audience. */
pfw_status pfw_ipc_open_file(pfw_audience audience, const char *path,
                             pfw_ipc_compression compression, pfw_ipc_file **out, pfw_error *err);

/* pfw_ipc_commit, with a status as for pfw_writer_commit. */
pfw_status pfw_ipc_finish(pfw_ipc_file *file, pfw_status status, pfw_error *err);

/* Frees what it holds, but not itself. */
void pfw_ipc_file_clear(pfw_ipc_file *file);

#endif
