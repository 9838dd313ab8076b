#include "chunk/summary.h"

#include "base/hash.h"
#include "base/number.h"

/* With 10 bits a key, about 1% of absent values seem present. */
enum { BITS_PER_KEY = 10, PROBES = 5, FEWEST_BYTES = 32 };

uint64_t pfw_summary_key(pfw_text path, pfw_text value)
{
    return pfw_mix(pfw_hash(path, 0)) + pfw_hash(value, 0);
}

static size_t bit_for(uint64_t key, unsigned probe, size_t bytes)
{
    uint32_t hash = (uint32_t)key + probe * (uint32_t)(key >> 32);
    return (size_t)((uint64_t)hash * bytes * 8 >> 32);
}

void pfw_summary_write(const pfw_chunk_summary *summary, const uint64_t *keys, size_t key_count,
                       pfw_buf *out)
{
    size_t count = PFW_LENGTH(&summary->fields, pfw_field_summary);
    pfw_put_varint(out, summary->complete);
    pfw_put_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        const pfw_field_summary *field = &PFW_ITEMS(&summary->fields, pfw_field_summary)[i];
        pfw_put_text(out, field->path);
        pfw_put_varint(out, field->flags);
        if (field->flags & PFW_HAS_NUMBERS) {
            pfw_put_varint(out, pfw_zigzag((uint64_t)field->min));
            pfw_put_varint(out, (uint64_t)field->max - (uint64_t)field->min);
        }
        if (field->flags & PFW_HAS_ONE_STRING)
            pfw_put_varint(out, field->only);
        if (field->flags & PFW_HAS_ZONES)
            pfw_put_text(out, field->zones);
    }

    size_t bytes = FEWEST_BYTES + key_count * BITS_PER_KEY / 8;
    pfw_put_varint(out, bytes);
    pfw_buf_repeat(out, 0, bytes);
    if (out->failed)
        return;
    unsigned char *bloom = (unsigned char *)out->data + out->size - bytes;
    for (size_t i = 0; i < key_count; i++) {
        for (unsigned probe = 0; probe < PROBES; probe++) {
            size_t bit = bit_for(keys[i], probe, bytes);
            bloom[bit / 8] |= 1U << bit % 8;
        }
    }
}

void pfw_put_zone(const pfw_field_summary *field, const pfw_field_summary *page, pfw_buf *zones)
{
    bool has_numbers = page->flags & PFW_HAS_NUMBERS;
    pfw_put_varint(zones, has_numbers ? (uint64_t)page->min - (uint64_t)field->min + 1 : 0);
    if (has_numbers)
        pfw_put_varint(zones, (uint64_t)page->max - (uint64_t)page->min);
}

bool pfw_summary_next_page(pfw_chunk_summary *summary)
{
    bool any = false;
    for (size_t i = 0; i < PFW_LENGTH(&summary->fields, pfw_field_summary); i++) {
        pfw_field_summary *field = &PFW_ITEMS(&summary->fields, pfw_field_summary)[i];
        if (!(field->flags & PFW_HAS_ZONES))
            continue;
        any = true;
        pfw_cursor in = pfw_cursor_on(field->zones);
        uint64_t start = pfw_get_varint(&in);
        field->flags =
            start ? field->flags | PFW_HAS_NUMBERS : field->flags & ~(unsigned)PFW_HAS_NUMBERS;
        field->min = (int64_t)((uint64_t)field->zones_base + start - 1);
        field->max = (int64_t)((uint64_t)field->min + (start ? pfw_get_varint(&in) : 0));
        field->zones = pfw_text_between(in.p, in.end);
    }
    return any;
}

bool pfw_summary_read(pfw_text data, pfw_chunk_summary *summary)
{
    pfw_cursor in = pfw_cursor_on(data);
    summary->fields.size = 0;
    summary->complete = pfw_get_at_most(&in, 1);
    for (uint64_t left = pfw_get_varint(&in); left && !in.bad; left--) {
        pfw_field_summary field = {.path = pfw_get_text(&in)};
        field.flags = (unsigned)pfw_get_at_most(&in, UINT8_MAX);
        if (field.flags & PFW_HAS_NUMBERS) {
            field.min = (int64_t)pfw_unzigzag(pfw_get_varint(&in));
            field.max = (int64_t)((uint64_t)field.min + pfw_get_varint(&in));
        }
        if (field.flags & PFW_HAS_ONE_STRING)
            field.only = pfw_get_varint(&in);
        if (field.flags & PFW_HAS_ZONES)
            field.zones = pfw_get_text(&in);
        field.zones_base = field.min;
        pfw_buf_add(&summary->fields, &field, sizeof field);
    }
    summary->bloom = pfw_get_text(&in);
    return !in.bad && !summary->fields.failed && summary->bloom.size > 0;
}

const pfw_field_summary *pfw_summary_find(const pfw_chunk_summary *summary, const char *prefix,
                                          pfw_text path)
{
    size_t skip = strlen(prefix);
    for (size_t i = 0; i < PFW_LENGTH(&summary->fields, pfw_field_summary); i++) {
        const pfw_field_summary *field = &PFW_ITEMS(&summary->fields, pfw_field_summary)[i];
        if (field->path.size == skip + path.size && pfw_text_starts(field->path, prefix) &&
            pfw_text_equal((pfw_text){field->path.data + skip, path.size}, path))
            return field;
    }
    return NULL;
}

bool pfw_summary_may_have(const pfw_chunk_summary *summary, const pfw_field_summary *field,
                          pfw_text value)
{
    uint64_t key = pfw_summary_key(field->path, value);
    if (field->flags & PFW_HAS_ONE_STRING)
        return key == field->only;
    int64_t number;
    unsigned scale;
    if (field->flags & PFW_HAS_UNLISTED ||
        (field->flags & PFW_HAS_QUOTED && pfw_parse_fixed(value, &number, &scale) &&
         number >= field->min && number <= field->max))
        return true;

    for (unsigned probe = 0; probe < PROBES; probe++) {
        size_t bit = bit_for(key, probe, summary->bloom.size);
        if (!((unsigned char)summary->bloom.data[bit / 8] >> bit % 8 & 1))
            return false;
    }
    return true;
}
