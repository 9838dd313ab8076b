#include "index/codec/squeeze.h"

void pfw_squeezer_free(pfw_squeezer *squeezer)
{
    ZSTD_freeCCtx(squeezer->compressor);
    ZSTD_freeDCtx(squeezer->decompressor);
    pfw_buf_free(&squeezer->room);
    *squeezer = (pfw_squeezer){0};
}

void pfw_put_squeezed(pfw_squeezer *s, pfw_text text, pfw_buf *out)
{
    /* Setting up to decompress takes longer than reading this much more. */
    enum { NOT_WORTH_IT = 512, LEVEL = 1 };
    size_t bound = ZSTD_compressBound(text.size), size = text.size;
    char *room = NULL;
    if (text.size > NOT_WORTH_IT && (s->compressor || (s->compressor = ZSTD_createCCtx())))
        room = pfw_buf_room(&s->room, bound);
    if (room)
        size = ZSTD_compressCCtx(s->compressor, room, bound, text.data, text.size, LEVEL);
    pfw_put_varint(out, text.size);
    pfw_put_text(out, !ZSTD_isError(size) && size < text.size ? (pfw_text){room, size} : text);
}

void pfw_get_squeezed(pfw_squeezer *s, pfw_cursor *in, uint64_t largest, pfw_buf *out)
{
    size_t size = (size_t)pfw_get_at_most(in, largest);
    pfw_text data = pfw_get_text(in);
    if (data.size == size) {
        pfw_buf_text(out, data);
    } else if (in->bad || ZSTD_getFrameContentSize(data.data, data.size) != size) {
        pfw_cursor_fail(in);
    } else {
        out->failed |= !s->decompressor && !(s->decompressor = ZSTD_createDCtx());
        char *room = out->failed ? NULL : pfw_buf_room(out, size);
        if (room && ZSTD_decompressDCtx(s->decompressor, room, size, data.data, data.size) == size)
            out->size += size;
        else
            pfw_cursor_fail(in);
    }
    if (out->failed)
        pfw_cursor_fail(in);
}
