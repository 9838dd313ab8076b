/* arrow_file.h - batches as an Arrow IPC file, through a writer. */
#ifndef PFW_OUTPUT_ARROW_FILE_H
#define PFW_OUTPUT_ARROW_FILE_H

#include "arrow/ipc.h"
#include "output/writer.h"

/* The public functions take it once the writer is open. */
struct pfw_ipc_file {
    pfw_writer writer;
    pfw_ipc_compression compression;
    pfw_ipc *ipc; /* from the first batch on */
    pfw_buf bytes;
    bool broken;
};

/* Frees what it holds, but not itself. */
void pfw_ipc_file_clear(pfw_ipc_file *file);

#endif
