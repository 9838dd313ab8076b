/*
 * kernel_body.h - the matching loop, compiled once for each instruction set.
 *
 * The including file defines KERNEL and KERNEL_ENTRY (attributes) and these
 * primitives, which may read 32 bytes on either side of their text:
 *
 *   uint32_t differing_bytes(a, b)   a bit for each of 32 bytes that differs
 *   size_t count_digits(p)           the digits at p, up to 32
 *   uint64_t digits_value(end, n)    the n <= 16 digits before end
 *   const char *skip_plain(p)        the first quote, backslash, control or non-ASCII byte
 *   uint64_t name_key(p)             see pfw_kernel
 *
 * No loop here checks for the end of the text. The NULs after it stop them all,
 * since valid JSON has none.
 */

KERNEL bool constant_matches(const pfw_step *step, const char *p)
{
    size_t at = 0;
    for (; at + 32 < step->size; at += 32)
        if (differing_bytes(p + at, step->text + at))
            return false;
    return (differing_bytes(p + at, step->text + at) & step->last_bits) == 0;
}

/* Up to 19 digits, which always fit. */
KERNEL uint64_t long_digits_value(const char *end, size_t count)
{
    if (__builtin_expect(count <= 16, 1))
        return digits_value(end, count);
    return digits_value(end - 16, count - 16) * pfw_powers_of_ten[16] + digits_value(end, 16);
}

/* Reads only what pfw_format_fixed would write again. Returns its end, or NULL. */
KERNEL const char *read_fixed(const char *p, unsigned scale, int64_t *cell)
{
    bool negative = *p == '-';
    p += negative;
    size_t digits = count_digits(p);
    if (digits == 0 || digits + scale > 19 || (*p == '0' && digits > 1))
        return NULL;
    p += digits;
    uint64_t value = long_digits_value(p, digits);
    if (scale) {
        if (*p != '.' || count_digits(p + 1) != scale)
            return NULL;
        p += 1 + scale;
        value = value * pfw_powers_of_ten[scale] + long_digits_value(p, scale);
    }
    if (value > INT64_MAX || (negative && value == 0))
        return NULL;
    *cell = negative ? -(int64_t)value : (int64_t)value;
    return p;
}

/* The usual case of read_fixed, with one branch that is not predictable from the shape. */
KERNEL const char *read_integer(const char *p, int64_t *cell)
{
    size_t digits = count_digits(p);
    size_t most = *p == '0' ? 1 : 16;
    if (__builtin_expect(digits - 1 >= most, 0))
        return read_fixed(p, 0, cell);
    *cell = (int64_t)digits_value(p + digits, digits);
    return p + digits;
}

KERNEL const char *read_string(const char *p, const char *end, const char *source, int64_t *cell)
{
    bool escaped = false;
    const char *stop = skip_plain(p);
    if (__builtin_expect(*stop != '"', 0) && !(stop = pfw_json_check_string(stop, end, &escaped)))
        return NULL;
    *cell = pfw_text_cell((size_t)(p - source), (size_t)(stop - p), escaped);
    return stop;
}

KERNEL const char *read_rare(const pfw_step *step, const char *p, const char *end,
                             const char *source, int64_t *cell)
{
    if (step->type == PFW_STEP_DECIMAL)
        return read_fixed(p, step->scale, cell);
    size_t size = 0;
    if (step->type == PFW_STEP_NUMBER) {
        size = pfw_number_length(p, end);
    } else {
        const char *stop = pfw_json_check_array(p, end, step->depth);
        size = stop ? (size_t)(stop - p) : 0;
        if (memchr(p, '\n', size) || memchr(p, '\r', size)) /* shapes count the lines */
            return NULL;
    }
    *cell = pfw_text_cell((size_t)(p - source), size, false);
    return size ? p + size : NULL;
}

/* What does not change from row to row. */
typedef struct {
    const char *source, *end;
    size_t stride;
} row_bounds;

/* Returns the end of the row, or NULL. A failed match leaves stray cells, which
 * is harmless: only the row's final shape says which cells count. */
KERNEL const char *match_pattern(const pfw_pattern *pattern, const char *p, row_bounds bounds,
                                 int64_t *row_cells)
{
    for (const pfw_step *step = pattern->steps;; step++) {
        if (!constant_matches(step, p))
            return NULL;
        p += step->size;
        int64_t *cell = row_cells + step->column * bounds.stride;
        if (step->type == PFW_STEP_INTEGER)
            p = read_integer(p, cell);
        else if (step->type == PFW_STEP_END)
            return p;
        else if (step->type == PFW_STEP_STRING)
            p = read_string(p, bounds.end, bounds.source, cell);
        else
            p = read_rare(step, p, bounds.end, bounds.source, cell);
        if (!p)
            return NULL;
    }
}

/* Finds the pattern that fits the row at *p, moves it to the front, and advances *p. */
KERNEL pfw_pattern *match_chain(pfw_pattern **chain, uint64_t key, const char **p,
                                row_bounds bounds, int64_t *row_cells)
{
    for (pfw_pattern **link = chain, *pattern; (pattern = *link); link = &pattern->next) {
        const char *after;
        if (pattern->name_key != key || !(after = match_pattern(pattern, *p, bounds, row_cells)))
            continue;
        /* The general path refuses a record over the limit. */
        if (after - *p > PFW_MAX_RECORD)
            return NULL;
        if (link != chain) {
            *link = pattern->next;
            pattern->next = *chain;
            *chain = pattern;
        }
        *p = after;
        return pattern;
    }
    return NULL;
}

KERNEL_ENTRY const char *match_rows(pfw_patterns *patterns, pfw_chunk *chunk, uint32_t row_limit,
                                    const char *p, const char *end)
{
    const row_bounds bounds = {chunk->source, end, chunk->stride};
    uint32_t row = chunk->rows;
    for (; row < row_limit; row++) {
        chunk->row_at[row] = (uint32_t)(p - bounds.source);
        pfw_pattern *pattern;
        for (uint64_t key = name_key(p);; key = 0) {
            pattern =
                match_chain(pfw_chain_for(patterns, key), key, &p, bounds, chunk->cells + row);
            if (pattern || !key)
                break;
        }
        if (!pattern)
            break;
        if (pattern->chunk_serial != patterns->chunk_serial) {
            pattern->chunk_serial = patterns->chunk_serial;
            pattern->shape_id = (uint16_t)chunk->shape_count++;
            chunk->shapes[pattern->shape_id] = pattern->shape;
            chunk->shape_rows[pattern->shape_id] = 0;
        }
        chunk->shape_of[row] = pattern->shape_id;
        chunk->shape_rows[pattern->shape_id]++;
    }
    chunk->rows = row;
    return p;
}

KERNEL_ENTRY uint64_t name_key_of_row(const char *p)
{
    return name_key(p);
}

static const pfw_kernel kernel = {name_key_of_row, match_rows};
