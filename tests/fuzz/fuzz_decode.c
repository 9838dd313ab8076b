/* Whatever the index holds, reading it stays in bounds. Checksums are the store's business, so none
 * stands in the way here. Text inputs are first encoded, and then damaged at a place that their
 * last bytes choose. */
#include <stdlib.h>

#include "chunk/summary.h"
#include "fuzz.h"
#include "index/codec/codec.h"
#include "index/codec/figures.h"
#include "index/store/entry.h"

static uint8_t damage[3];

static void encode_and_damage(pfw_chunk *chunk)
{
    pfw_buf stored = {0};
    store_chunk(chunk, damage[1] & 1, &stored);
    ((uint8_t *)stored.data)[(size_t)(damage[0] << 8 | damage[1]) % stored.size] ^= damage[2];
    CHECK(check_decoding(pfw_buf_view(&stored)) || damage[2]);
    pfw_buf_free(&stored);
}

/* Whatever unpacks must survive packing again. */
static void read_numbers(pfw_text bytes)
{
    static char packed[PFW_MOST_PACKED + PFW_PACK_PADDING];
    char *copy = padded_copy(bytes);
    pfw_cursor in = pfw_cursor_on((pfw_text){copy, bytes.size});
    size_t count = 1 + pfw_get_varint(&in) % PFW_PAGE_ROWS, size = count * sizeof(uint64_t);
    uint64_t *values = malloc(size + PFW_PACK_SLACK * sizeof *values);
    uint64_t again[PFW_PAGE_ROWS + PFW_PACK_SLACK];
    CHECK(values);
    pfw_unpack(&in, values, count);
    if (!in.bad) {
        pfw_packing packing;
        pfw_choose_packing(values, (count + 1) / 2, &packing);
        memcpy(again, values, size);
        in = pfw_cursor_on(pfw_text_between(packed, pfw_pack(again, count, packing, packed)));
        pfw_unpack(&in, again, count);
        CHECK(!in.bad && memcmp(again, values, size) == 0);
    }
    free(values);
    free(copy);
}

static void read_shape_table(pfw_text bytes)
{
    pfw_shape_table *table = pfw_shape_table_read(bytes);
    const pfw_shape *shape;
    for (size_t number = 0; table && number < 20; number++)
        (void)pfw_shared_shape(table, number, &shape);
    pfw_shape_table_free(table);
}

static void read_sketch(pfw_text bytes)
{
    pfw_sketch sketch = {0};
    pfw_cursor in = pfw_cursor_on(bytes);
    if (pfw_sketch_take(&sketch, pfw_sketch_shift(PFW_DEFAULT_ACCURACY), &in)) {
        pfw_sketch_seal(&sketch);
        (void)pfw_sketch_quantile(&sketch, 0.5);
    }
    pfw_sketch_free(&sketch);
}

static void read_figures(pfw_text bytes)
{
    static pfw_chunk keys;
    const pfw_stored_figures *by_row;
    if (pfw_read_figures(bytes, &keys, &by_row, NULL) != PFW_OK)
        return;
    pfw_call_figures total = PFW_NO_FIGURES;
    pfw_buf text = {0};
    for (uint32_t row = 0; row < keys.rows; row++) {
        pfw_render_record(&keys, row, &text);
        pfw_call_figures_merge(&total, &by_row[row].figures);
        read_sketch(by_row[row].times);
        read_sketch(by_row[row].sizes);
    }
    pfw_buf_free(&text);
}

static void read_summary(pfw_text bytes)
{
    pfw_chunk_summary summary = {0};
    if (pfw_summary_read(bytes, &summary) && summary.fields.size) {
        (void)pfw_summary_may_have(&summary, PFW_ITEMS(&summary.fields, pfw_field_summary), bytes);
        for (unsigned page = 0; page < PFW_CHUNK_PAGES; page++)
            (void)pfw_summary_next_page(&summary);
    }
    pfw_buf_free(&summary.fields);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pfw_text bytes = {(const char *)data, size};
    if (size > sizeof damage && (data[0] == '{' || data[0] == '[')) {
        memcpy(damage, data + size - sizeof damage, sizeof damage);
        parse_result result = check_parse(bytes, (parse_plan){.visit = encode_and_damage});
        pfw_buf_free(&result.findings);
        return 0;
    }
    (void)check_decoding(bytes);
    read_numbers(bytes);
    read_shape_table(bytes);
    read_figures(bytes);
    read_summary(bytes);
    pfw_index_entry entry = {0};
    (void)pfw_entry_read(bytes, &entry);
    pfw_entry_free(&entry);
    return 0;
}
