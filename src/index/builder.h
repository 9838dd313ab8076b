/*
 * builder.h - adding to a store, as its one writer.
 *
 * Blobs and entries collect in table files, which are ingested together. An
 * entry is added after its blobs, so it appears whole or not at all.
 */
#ifndef PFW_INDEX_BUILDER_H
#define PFW_INDEX_BUILDER_H

#include "base/bytes.h"
#include "index/db.h"
#include "index/folder.h"

/* Its user serializes the calls. After a failure, only pfw_builder_free is left. */
typedef struct pfw_builder pfw_builder;

/* home must outlive it. Waits for another writer only if stop is not NULL. */
pfw_status pfw_builder_new(const char *home, const pfw_stop *stop, pfw_builder **out,
                           pfw_error *err);

/* One that takes no lock, and so may work beside others: it only stages its tables. It ends with
 * pfw_builder_hand_over instead of pfw_builder_finish. */
pfw_status pfw_builder_new_staged(const char *home, pfw_builder **out, pfw_error *err);

/* Describes the tables and the entries, for the store's writer to adopt. The description begins
 * with the id for pfw_remove_staged, which is now the caller's duty. */
pfw_status pfw_builder_hand_over(pfw_builder *builder, pfw_buf *out, pfw_error *err);
pfw_status pfw_builder_adopt(pfw_builder *builder, pfw_text description, pfw_error *err);

pfw_status pfw_builder_add_blob(pfw_builder *builder, pfw_text data, pfw_blob_id *id,
                                pfw_error *err);
pfw_status pfw_builder_add_entry(pfw_builder *builder, pfw_text key, pfw_text entry,
                                 pfw_error *err);

/* Commits what was added, drops the entries of files that are gone, and reclaims
 * space if that is due. `suspect` says that a reader met damage: then every blob
 * is checked. Adds the number of dropped entries to *dropped. */
pfw_status pfw_builder_finish(pfw_builder *builder, bool suspect, uint64_t *dropped,
                              pfw_error *err);

/* Discards what was not committed. Accepts NULL. */
void pfw_builder_free(pfw_builder *builder);

#endif
