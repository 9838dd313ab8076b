#include <stdlib.h>

#include "checks.h"
#include "chunk/field.h"
#include "index/codec/codec.h"

char *padded_copy(pfw_text data)
{
    char *copy = malloc(data.size + PFW_PACK_PADDING);
    CHECK(copy);
    memset(mempcpy(copy, data.data, data.size), 0xff, PFW_PACK_PADDING);
    return copy;
}

/* `list` is NULL to share none. */
static void share_shapes(void *list, pfw_text strings, uint32_t *numbers)
{
    for (pfw_cursor in = pfw_cursor_on(strings); pfw_cursor_left(&in);) {
        pfw_text shape = pfw_get_text(&in);
        *numbers++ = list ? pfw_share_shape(list, shape) : 0;
    }
}

void store_chunk(pfw_chunk *chunk, bool shares, pfw_buf *out)
{
    /* Its plans outlive a chunk, so they also meet chunks that they do not suit. */
    static pfw_encoder *encoder;
    CHECK(encoder || (encoder = pfw_encoder_new()));
    pfw_shape_list list = {0};
    pfw_buf stored = {0};
    CHECK(pfw_encode(encoder, chunk, (pfw_shape_sharer){share_shapes, shares ? &list : NULL},
                     &stored));
    size_t start = pfw_begin_text(out);
    pfw_shape_list_write(&list, out);
    pfw_end_text(out, start);
    pfw_buf_text(out, pfw_buf_view(&stored));
    CHECK(!out->failed);
    pfw_map_free(&list.numbers);
    pfw_buf_free(&stored);
}

typedef struct {
    char *copy;
    pfw_text data;
    pfw_shape_table *table;
    pfw_page_list pages;
    pfw_decoder *decoder;
} stored_chunk;

/* Adds it to a cleared decoder. It has to be closed even if it is refused. */
static bool open_stored(pfw_text data, stored_chunk *s)
{
    static pfw_decoder *decoder;
    CHECK(decoder || (decoder = pfw_decoder_new()));
    pfw_decoder_clear(decoder);
    *s = (stored_chunk){.copy = padded_copy(data), .decoder = decoder};
    pfw_cursor in = pfw_cursor_on((pfw_text){s->copy, data.size});
    s->table = pfw_shape_table_read(pfw_get_text(&in));
    s->data = pfw_text_between(in.p, in.end);
    return s->table && pfw_decoder_add(decoder, s->data, s->table, NULL) == PFW_OK &&
           pfw_list_pages(s->data, &s->pages);
}

static void close_stored(stored_chunk *s)
{
    pfw_shape_table_free(s->table);
    free(s->copy);
}

static bool can_join_itself(const stored_chunk *s)
{
    return s->pages.count <= PFW_CHUNK_PAGES / 2 &&
           pfw_decoder_add(s->decoder, s->data, s->table, NULL) == PFW_OK;
}

static pfw_text text_of_rows(const pfw_chunk *parsed, uint32_t first, uint32_t end)
{
    return pfw_text_between(parsed->source + parsed->row_at[first],
                            parsed->source + parsed->row_at[PFW_MIN(end, parsed->rows)]);
}

static void check_rows(pfw_chunk *decoded, uint32_t first, uint32_t end, pfw_text expected)
{
    pfw_buf text = {0};
    for (uint32_t row = first; row < end; row++)
        pfw_render_row(decoded, row, &text);
    CHECK(decoded->failure.code == PFW_OK && pfw_text_equal(pfw_buf_view(&text), expected));
    pfw_buf_free(&text);
}

static void check_pages(const stored_chunk *s, const pfw_chunk *parsed, unsigned first,
                        unsigned end)
{
    pfw_chunk *decoded;
    pfw_text expected = text_of_rows(parsed, first * PFW_PAGE_ROWS, end * PFW_PAGE_ROWS);
    CHECK(pfw_decode(s->decoder, first, end, &decoded, NULL) == PFW_OK);
    CHECK(decoded->bytes == expected.size);
    check_rows(decoded, 0, decoded->rows, expected);
}

static void check_page(const stored_chunk *s, const pfw_chunk *parsed, unsigned number)
{
    const pfw_page *page = &s->pages.pages[number];
    pfw_text text = text_of_rows(parsed, number * PFW_PAGE_ROWS, (number + 1) * PFW_PAGE_ROWS);
    CHECK(page->extent.bytes == text.size && page->extent.newlines == pfw_count_newlines(text));
    CHECK(page->checksum == pfw_checksum((pfw_text){s->data.data + page->at, page->size}));
    if (s->pages.count > 1)
        check_pages(s, parsed, number, number + 1);
}

static void check_narrowed(const stored_chunk *s, const pfw_chunk *parsed, pfw_row row)
{
    pfw_chunk *decoded;
    CHECK(pfw_decode(s->decoder, 0, PFW_CHUNK_PAGES, &decoded, NULL) == PFW_OK);
    pfw_chunk_narrow(decoded, (pfw_selection){&row, 1});
    check_rows(decoded, row, row + 1U, text_of_rows(parsed, row, row + 1U));
}

void check_codec(pfw_chunk *chunk)
{
    pfw_buf bytes = {0};
    stored_chunk s;
    store_chunk(chunk, chunk->bytes % 4, &bytes);
    CHECK(open_stored(pfw_buf_view(&bytes), &s));
    check_pages(&s, chunk, 0, PFW_CHUNK_PAGES);
    for (unsigned page = 0; page < s.pages.count; page++)
        check_page(&s, chunk, page);
    if (s.pages.count > 1) {
        check_pages(&s, chunk, 1, PFW_MIN(s.pages.count, 4));
        check_narrowed(&s, chunk, (pfw_row)(chunk->bytes % chunk->rows));
    }
    if (can_join_itself(&s)) {
        pfw_chunk *twice;
        CHECK(pfw_decode(s.decoder, 0, PFW_CHUNK_PAGES, &twice, NULL) == PFW_OK);
        check_rows(twice, 0, chunk->rows, text_of_rows(chunk, 0, chunk->rows));
        check_rows(twice, chunk->rows, twice->rows, text_of_rows(chunk, 0, chunk->rows));
    }
    close_stored(&s);
    pfw_buf_free(&bytes);
}

static void read_row(pfw_chunk *chunk, uint32_t row, pfw_buf *text)
{
    const pfw_shape *shape = pfw_row_shape(chunk, row);
    text->size = 0;
    pfw_render_row(chunk, row, text);
    for (uint32_t i = 0; i < shape->record.count; i++) {
        pfw_binding binding = pfw_bind_member(chunk, shape, &shape->record.members[i]);
        pfw_value value = pfw_binding_get(&binding, chunk, row);
        CHECK(pfw_value_order(value, value) == 0);
        pfw_value_write_json(value, text);
    }
}

static bool read_pages(const stored_chunk *s, unsigned first, unsigned end, bool narrows)
{
    enum { MOST_ROWS = 100 }; /* a few bytes can stand for gigabytes */
    pfw_chunk *chunk;
    if (pfw_decode(s->decoder, first, end, &chunk, NULL) != PFW_OK)
        return false;
    pfw_row rows[MOST_ROWS];
    pfw_selection read = {rows, narrows ? 1 : PFW_MIN(chunk->rows, MOST_ROWS)};
    for (uint32_t i = 0; i < read.count; i++)
        rows[i] = (pfw_row)((i + 1) * chunk->rows / read.count - 1);
    if (narrows)
        pfw_chunk_narrow(chunk, read);
    pfw_buf text = {0};
    for (uint32_t i = 0; i < read.count; i++)
        read_row(chunk, rows[i], &text);
    pfw_buf_free(&text);
    return chunk->failure.code == PFW_OK;
}

bool check_decoding(pfw_text data)
{
    static bool used[PFW_MOST_SHARED_SHAPES];
    stored_chunk s;
    bool is_open = open_stored(data, &s);
    bool is_accepted = is_open && read_pages(&s, 0, PFW_CHUNK_PAGES, false);
    (void)pfw_flag_shared_shapes(s.data, used);
    if (is_open && s.pages.count > 1) {
        (void)read_pages(&s, 1, 2, false);
        (void)read_pages(&s, 0, PFW_CHUNK_PAGES, true);
    }
    if (is_open && can_join_itself(&s))
        (void)read_pages(&s, s.pages.count - 1, s.pages.count, false);
    close_stored(&s);
    return is_accepted;
}
