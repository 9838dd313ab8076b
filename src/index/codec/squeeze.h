/* squeeze.h - text in the index: its size, and a string that is zstd data unless it has that size.
 */
#ifndef PFW_INDEX_CODEC_SQUEEZE_H
#define PFW_INDEX_CODEC_SQUEEZE_H

#include <zstd.h>

#include "base/bytes.h"

/* One thread's zstd contexts, made on first use. A zeroed one is ready. */
typedef struct {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    pfw_buf room;
} pfw_squeezer;

void pfw_squeezer_free(pfw_squeezer *squeezer);

void pfw_put_squeezed(pfw_squeezer *squeezer, pfw_text text, pfw_buf *out);

/* Appends the text to out. One of more than `largest` bytes fails the cursor, as does a lack of
 * memory, which fails out too. */
void pfw_get_squeezed(pfw_squeezer *squeezer, pfw_cursor *in, uint64_t largest, pfw_buf *out);

#endif
