/*
 * ipc.h - Arrow's IPC file format, from the C data interface.
 *
 * A schema is a struct of flat, nullable columns with the formats "b", "l", "L",
 * "g", "u" and "d:P,S", or "i" with a dictionary of "u" that every batch shares.
 * Arrays have no offset. Each call appends the next bytes of the file to out,
 * which the caller may empty between calls.
 */
#ifndef PFW_TABLE_ARROW_IPC_H
#define PFW_TABLE_ARROW_IPC_H

#include <pfw/reader.h>

#include "base/buf.h"

typedef struct pfw_ipc pfw_ipc;

/* Keeps what it needs of the schema. Unless key is NULL, the schema's metadata gets that pair. */
pfw_status pfw_ipc_begin(const struct ArrowSchema *schema, pfw_ipc_compression compression,
                         const char *key, const char *value, pfw_ipc **ipc, pfw_buf *out,
                         pfw_error *err);

/* Fails with PFW_EINVAL if schema differs from the file's. Skips a batch of no rows. */
pfw_status pfw_ipc_batch(pfw_ipc *ipc, const struct ArrowSchema *schema,
                         const struct ArrowArray *batch, pfw_buf *out, pfw_error *err);

/* Adds a reader's batch, and first begins the file if *ipc is NULL. */
pfw_status pfw_ipc_append(pfw_ipc **ipc, pfw_ipc_compression compression, pfw_piece *batch,
                          pfw_buf *bytes, pfw_error *err);

/* What the traces had lost is known only at the end, so only the footer's schema has it. */
#define PFW_LOSSES_KEY "pfwkit_losses"
pfw_status pfw_ipc_set_losses(pfw_ipc *ipc, const char *losses, pfw_error *err);

pfw_status pfw_ipc_end(pfw_ipc *ipc, pfw_buf *out, pfw_error *err);
void pfw_ipc_free(pfw_ipc *ipc); /* accepts NULL */

#endif
