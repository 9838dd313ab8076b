/* binary_read.c - loads a .calltree. No count is trusted further than the bytes that are left. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/hash.h"
#include "ops/calltree/saved.h"
#include "json/writer.h"

enum { SMALLEST_NODE = 52, SMALLEST_LANE = 24, SMALLEST_ARG = 6, FOOTER_BYTES = 24 };

typedef struct {
    pfw_tree_loader *loader;
    pfw_cursor in, trailer;
    bool has_trailer;
    pfw_buf strings; /* of pfw_text */
    pfw_buf links;   /* of uint64_t: a child and its parent */
    bool bad_string;
} reader;

static pfw_text take(reader *r, size_t size)
{
    if (size > pfw_cursor_left(&r->in)) {
        pfw_cursor_fail(&r->in);
        size = 0;
    }
    r->in.p += size;
    return (pfw_text){r->in.p - size, size};
}

static uint64_t get_number(reader *r, size_t size)
{
    uint64_t number = 0;
    pfw_text bytes = take(r, size);
    memcpy(&number, bytes.data, bytes.size);
    return number;
}

static uint32_t get_count(reader *r, size_t smallest_item)
{
    uint32_t count = (uint32_t)get_number(r, 4);
    if (count <= pfw_cursor_left(&r->in) / smallest_item)
        return count;
    pfw_cursor_fail(&r->in);
    return 0;
}

static pfw_text get_string(reader *r)
{
    uint64_t index = get_number(r, 4);
    if (index < PFW_LENGTH(&r->strings, pfw_text))
        return PFW_ITEMS(&r->strings, pfw_text)[index];
    r->bad_string = true;
    return pfw_text_of("");
}

static pfw_status check(const reader *r)
{
    if (r->in.bad)
        return pfw_fail_damaged(r->loader, "%s", "it is truncated, or a count is out of range");
    if (r->bad_string)
        return pfw_fail_damaged(r->loader, "%s", "the index of a string is out of range");
    if (r->trailer.bad)
        return pfw_fail_damaged(r->loader, "%s", "its trailer does not fit its nodes");
    return r->strings.failed || r->links.failed ? pfw_fail_memory(r->loader->err) : PFW_OK;
}

static void put_double(pfw_buf *out, uint64_t bits)
{
    char text[2 * PFW_NUMBER_TEXT];
    double real;
    memcpy(&real, &bits, sizeof real);
    snprintf(text, sizeof text, "%.16e", real);
    /* Between the first digit and the other 16 is the locale's point. */
    size_t first = real < 0 || signbit(real) ? 2 : 1;
    if (isfinite(real))
        pfw_buf_printf(out, "%.*s.%s", (int)first, text, strchr(text, 'e') - 16);
    else
        pfw_buf_string(out, "null");
}

static pfw_status read_value(reader *r, pfw_buf *out)
{
    uint64_t type = get_number(r, 1);
    if (type == PFW_ARG_STRING)
        pfw_json_string(out, get_string(r));
    else if (type == PFW_ARG_UINT)
        pfw_buf_printf(out, "%" PRIu64, get_number(r, 8));
    else if (type == PFW_ARG_INT)
        pfw_buf_printf(out, "%" PRId64, (int64_t)get_number(r, 8));
    else if (type == PFW_ARG_DOUBLE)
        put_double(out, get_number(r, 8));
    else if (type == PFW_ARG_BOOL)
        pfw_buf_string(out, get_number(r, 1) ? "true" : "false");
    else
        return pfw_fail_damaged(r->loader, "an arg has the unknown type %" PRIu64, type);
    return PFW_OK;
}

/* `exact` lists the values that the trailer spells: 1 + the arg's place, and its JSON. */
static pfw_status read_args(reader *r, uint64_t id, pfw_cursor exact)
{
    pfw_buf *out = &r->loader->args;
    uint64_t next_exact = pfw_cursor_left(&exact) ? pfw_get_varint(&exact) : 0;
    bool has_id = r->has_trailer;
    pfw_buf_char(out, '{');
    for (uint32_t i = 1, count = get_count(r, SMALLEST_ARG); i <= count; i++) {
        pfw_text key = get_string(r);
        has_id |= pfw_text_is(key, "id");
        pfw_json_text_key(out, key);
        size_t value_at = out->size;
        PFW_TRY(read_value(r, out));
        if (i != next_exact)
            continue;
        out->size = value_at;
        pfw_buf_text(out, pfw_get_text(&exact));
        next_exact = pfw_cursor_left(&exact) ? pfw_get_varint(&exact) : 0;
    }
    if (!has_id) /* in another tool's file, a node's id is its event's */
        pfw_json_put_count(out, "id", id);
    pfw_buf_char(out, '}');
    r->trailer.bad |= exact.bad || next_exact;
    return check(r);
}

static pfw_status read_node(reader *r)
{
    pfw_loose_node node = {.id = get_number(r, 8),
                           .call = {.bytes = -1, .args = r->loader->args.size}};
    pfw_call *call = &node.call;
    call->name = pfw_load_name(r->loader, get_string(r));
    call->cat = pfw_load_name(r->loader, get_string(r));
    bool overflows = __builtin_mul_overflow(get_number(r, 8), 1000, &call->start);
    overflows |= __builtin_mul_overflow(get_number(r, 8), 1000, &call->duration);
    take(r, 4); /* the level, which follows from the parents */
    node.parent_id = get_number(r, 8);
    for (uint32_t count = get_count(r, 8); count > 0; count--)
        pfw_buf_add(&r->links, (uint64_t[]){get_number(r, 8), node.id}, 2 * sizeof(uint64_t));
    pfw_text exact = pfw_text_of("");
    if (r->has_trailer) {
        overflows |= __builtin_add_overflow(
            call->start, (int64_t)pfw_unzigzag(pfw_get_varint(&r->trailer)), &call->start);
        overflows |= __builtin_add_overflow(call->duration, pfw_get_at_most(&r->trailer, 999),
                                            &call->duration);
        call->bytes = (int64_t)(pfw_get_varint(&r->trailer) - 1);
        exact = pfw_get_text(&r->trailer);
    }
    call->duration = overflows ? -1 : call->duration;
    PFW_TRY(read_args(r, node.id, pfw_cursor_on(exact)));
    return pfw_load_node(r->loader, &node);
}

static pfw_status read_lane(reader *r)
{
    pfw_tree_loader *loader = r->loader;
    uint64_t pid = get_number(r, 4), tid = get_number(r, 4), node = get_number(r, 4);
    pfw_text ids[3];
    for (size_t i = 0; r->has_trailer && i < PFW_COUNT(ids); i++)
        ids[i] = pfw_get_text(&r->trailer);
    PFW_TRY(check(r));
    PFW_TRY(r->has_trailer ? pfw_load_thread(loader, ids[0], ids[1], ids[2])
                           : pfw_load_numbered_thread(loader, node, pid, tid));

    for (uint32_t count = get_count(r, SMALLEST_NODE); count > 0; count--)
        PFW_TRY(read_node(r));
    for (uint32_t count = get_count(r, 8); count > 0; count--)
        pfw_buf_add(&r->links, (uint64_t[]){get_number(r, 8), 0}, 2 * sizeof(uint64_t));
    take(r, get_count(r, 8) * sizeof(uint64_t)); /* the order of the input */
    PFW_TRY(check(r));
    return pfw_load_lane(loader, &r->links);
}

/* Sets *intact to whether the checksum fits. */
static pfw_status find_trailer(reader *r, pfw_text file, bool *intact)
{
    uint64_t footer[2];
    size_t left = pfw_cursor_left(&r->in);
    if (left < FOOTER_BYTES || !pfw_text_ends(file, PFW_TRAILER_MAGIC))
        return pfw_fail_damaged(r->loader, "%s", "it is truncated");
    memcpy(footer, r->in.end - FOOTER_BYTES, sizeof footer);
    if (footer[0] > left - FOOTER_BYTES)
        return pfw_fail_damaged(r->loader, "%s", "the size of its trailer is out of range");
    *intact = footer[1] == XXH3_64bits(file.data, file.size - FOOTER_BYTES + sizeof footer[0]);
    r->in.end -= FOOTER_BYTES + footer[0];
    r->trailer = pfw_cursor_on((pfw_text){r->in.end, footer[0]});
    if (pfw_get_varint(&r->trailer) > PFW_TRAILER_VERSION && *intact)
        return pfw_fail(r->loader->err, PFW_EFORMAT,
                        "%s has a trailer version above %d; upgrade pfwkit", r->loader->path,
                        PFW_TRAILER_VERSION);
    r->loader->tree->figures.left_out.unmatched_begins = pfw_get_varint(&r->trailer);
    r->loader->tree->figures.left_out.unmatched_ends = pfw_get_varint(&r->trailer);
    return PFW_OK;
}

static pfw_status read_file(reader *r, pfw_text file)
{
    take(r, strlen(PFW_CALLTREE_MAGIC));
    uint64_t version = get_number(r, 4);
    take(r, 4); /* flags */
    if (version != PFW_CALLTREE_VERSION && !r->in.bad)
        return pfw_fail(r->loader->err, PFW_EFORMAT,
                        "%s is a call tree of version %" PRIu64 "; only %d is known",
                        r->loader->path, version, PFW_CALLTREE_VERSION);
    for (uint32_t count = get_count(r, 4); count > 0; count--) {
        pfw_text string = take(r, get_count(r, 1));
        r->has_trailer |= pfw_text_is(string, PFW_TRAILER_MARK);
        if (pfw_text_starts(string, PFW_LOSSES_MARK))
            r->loader->tree->losses = pfw_losses_read(string);
        pfw_buf_add(&r->strings, &string, sizeof string);
    }
    bool intact = true;
    PFW_TRY(check(r));
    if (r->has_trailer)
        PFW_TRY(find_trailer(r, file, &intact));
    for (uint32_t count = get_count(r, SMALLEST_LANE); count > 0; count--)
        PFW_TRY(read_lane(r));
    PFW_TRY(check(r));
    /* Last, since any other fault says more. */
    return intact ? PFW_OK : pfw_fail_damaged(r->loader, "%s", "its checksum does not fit");
}

pfw_status pfw_load_binary(pfw_tree_loader *loader, pfw_text file)
{
    reader r = {.loader = loader, .in = pfw_cursor_on(file)};
    pfw_status st = read_file(&r, file);
    pfw_buf_free(&r.strings);
    pfw_buf_free(&r.links);
    return st;
}
