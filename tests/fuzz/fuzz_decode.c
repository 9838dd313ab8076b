/* Whatever the index holds, reading it stays in bounds. Text inputs are first
 * encoded, and then damaged at a place that their last bytes choose. */
#include "chunk/summary.h"
#include "fuzz.h"
#include "index/codec/codec.h"
#include "index/store/entry.h"

static uint8_t damage[3];

static void encode_and_damage(pfw_chunk *chunk)
{
    static pfw_encoder *encoder;
    CHECK(encoder || (encoder = pfw_encoder_new()));
    pfw_buf stored = {0};
    CHECK(pfw_encode(encoder, chunk, &stored));
    ((uint8_t *)stored.data)[(size_t)(damage[0] << 8 | damage[1]) % stored.size] ^= damage[2];
    CHECK(check_decoding(pfw_buf_view(&stored)) || damage[2]);
    pfw_buf_free(&stored);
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
    pfw_index_entry entry = {0};
    (void)pfw_entry_read(bytes, &entry);
    pfw_entry_free(&entry);
    pfw_chunk_summary summary = {0};
    if (pfw_summary_read(bytes, &summary) && summary.fields.size)
        (void)pfw_summary_may_have(&summary, PFW_ITEMS(&summary.fields, pfw_field_summary), bytes);
    pfw_buf_free(&summary.fields);
    return 0;
}
