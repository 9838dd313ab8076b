#include "output/arrow_file.h"

#include <stdlib.h>

pfw_status pfw_ipc_create(const char *path, pfw_ipc_compression compression, pfw_ipc_file **out,
                          pfw_error *err)
{
    return pfw_ipc_open_file((pfw_audience){.readers = PFW_OWNER_ONLY}, path, compression, out,
                             err);
}

pfw_status pfw_ipc_open_file(pfw_audience audience, const char *path,
                             pfw_ipc_compression compression, pfw_ipc_file **out, pfw_error *err)
{
    if (!out || !path || !*path || compression > PFW_IPC_NONE)
        return pfw_fail(err, PFW_EINVAL, "an Arrow file needs a path and a known compression");
    pfw_ipc_file *file = *out = calloc(1, sizeof *file + strlen(path) + 1);
    if (!file)
        return pfw_fail_memory(err);
    file->compression = compression;
    file->writer.output.path = memcpy(file + 1, path, strlen(path) + 1);
    file->writer.audience = audience;
    pfw_status st = pfw_writer_open(&file->writer, NULL, err);
    if (st != PFW_OK) {
        pfw_ipc_close(file);
        *out = NULL;
    }
    return st;
}

static pfw_status check_usable(const pfw_ipc_file *file, pfw_error *err)
{
    return file && !file->broken
               ? PFW_OK
               : pfw_fail(err, PFW_EINVAL, "the Arrow file is finished, or has failed");
}

pfw_status pfw_ipc_add(pfw_ipc_file *file, pfw_piece *batch, pfw_error *err)
{
    PFW_TRY(check_usable(file, err));
    pfw_status st = pfw_ipc_append(&file->ipc, file->compression, batch, &file->bytes, err);
    if (st == PFW_OK) {
        pfw_write_buf(&file->writer, &file->bytes);
        st = pfw_writer_check(&file->writer, err);
    }
    file->broken = st != PFW_OK;
    return st;
}

pfw_status pfw_ipc_note_losses(pfw_ipc_file *file, const char *losses, pfw_error *err)
{
    PFW_TRY(check_usable(file, err));
    return file->ipc && losses ? pfw_ipc_set_losses(file->ipc, losses, err) : PFW_OK;
}

pfw_status pfw_ipc_commit(pfw_ipc_file *file, pfw_error *err)
{
    return pfw_ipc_finish(file, PFW_OK, err);
}

pfw_status pfw_ipc_finish(pfw_ipc_file *file, pfw_status status, pfw_error *err)
{
    PFW_TRY(check_usable(file, err));
    if (!file->ipc)
        return pfw_fail(err, PFW_EINVAL, "an Arrow file needs a batch, even one of no rows");
    file->broken = true;
    PFW_TRY(pfw_ipc_end(file->ipc, &file->bytes, err));
    pfw_write_buf(&file->writer, &file->bytes);
    return pfw_writer_commit(&file->writer, status, err);
}

void pfw_ipc_file_clear(pfw_ipc_file *file)
{
    pfw_writer_close(&file->writer);
    pfw_ipc_free(file->ipc);
    pfw_buf_free(&file->bytes);
}

void pfw_ipc_close(pfw_ipc_file *file)
{
    if (file)
        pfw_ipc_file_clear(file);
    free(file);
}
