/*
 * builder.h - adding to a store, as its one writer.
 *
 * Blobs collect in a segment. A commit moves that into the store, and then writes the entries and
 * the table of shapes in one batch, so an entry appears whole or not at all.
 */
#ifndef PFW_INDEX_STORE_BUILDER_H
#define PFW_INDEX_STORE_BUILDER_H

#include "base/bytes.h"
#include "index/store/compact.h"

/* Its user serializes the calls. After a failure, only pfw_builder_free is left. */
typedef struct pfw_builder pfw_builder;

/* The arguments are those of pfw_lock_take. */
pfw_status pfw_builder_new(const pfw_store_place *place, pfw_audience audience,
                           const pfw_waiting *waiting, pfw_builder **out, pfw_error *err);

/* One that takes no lock, and so may work beside others: it leaves its segments uncommitted. It
 * ends with pfw_builder_hand_over instead of pfw_builder_finish. */
pfw_status pfw_builder_new_uncommitted(const pfw_store_place *place, pfw_audience audience,
                                       pfw_builder **out, pfw_error *err);

/* Describes the segments and the entries, for the store's writer to adopt. The description begins
 * with the id for pfw_remove_uncommitted, which is now the caller's duty. */
pfw_status pfw_builder_hand_over(pfw_builder *builder, pfw_buf *out, pfw_error *err);
pfw_status pfw_builder_adopt(pfw_builder *builder, pfw_text description, pfw_audience audience,
                             pfw_error *err);

/* As pfw_share_shape, for each of some strings. Returns the id of the build. */
uint64_t pfw_builder_share_shapes(pfw_builder *builder, pfw_text strings, uint32_t *numbers);

/* As pfw_segment_add. */
pfw_status pfw_builder_add_blob(pfw_builder *builder, pfw_text data, pfw_blob *blob,
                                pfw_error *err);
pfw_status pfw_builder_add_entry(pfw_builder *builder, pfw_text key, pfw_text entry,
                                 pfw_error *err);

/* Commits what was added, and then does what pfw_compact does. */
pfw_status pfw_builder_finish(pfw_builder *builder, pfw_compact_options options, uint64_t *dropped,
                              pfw_error *err);

/* Discards what was not committed. Accepts NULL. */
void pfw_builder_free(pfw_builder *builder);

#endif
