/*
 * kernel_body.h - the matching loop, compiled once for each instruction set.
 *
 * The including file defines KERNEL and KERNEL_ENTRY (attributes) and these
 * primitives, which may read 64 bytes on either side of their text:
 *
 *   uint64_t places_of(p, c)         a bit for each of 64 bytes that is c
 *   bool is_within(p, bounds, n)     n blocks are within their bounds, and have no backslash
 *   uint32_t differing_bytes(a, b)   a bit for each of 32 bytes that differs
 *   size_t count_digits(p)           the digits at p, up to 32
 *   uint64_t digits_value(end, n)    the n <= 16 digits before end
 *   const char *skip_plain(p)        the first quote, backslash, control or non-ASCII byte
 *   uint64_t name_key(p)             see pfw_kernel
 *
 * A line is first tried against the layouts, which only proves it. Any other row is walked slot by
 * slot, converted on the way, and gets a layout for the next line like it.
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

/* Out of line, so that the loop over lines keeps its registers. */
KERNEL_ENTRY __attribute__((noinline)) pfw_pattern *
walk_row(pfw_patterns *patterns, pfw_chunk *chunk, uint32_t row, const char **p, const char *end)
{
    const row_bounds bounds = {chunk->source, end, chunk->stride};
    for (uint64_t key = name_key(*p);; key = 0) {
        pfw_pattern *pattern =
            match_chain(pfw_chain_for(patterns, key), key, p, bounds, chunk->cells + row);
        if (pattern || !key)
            return pattern;
    }
}

/* Lines are taken some at a time, one step after another, so that no line waits for the one before
 * it. */
enum { FEWEST_LINES = 2, MOST_LINES = 64, LINES_REACH = 8192 };

typedef struct {
    uint32_t ends[MOST_LINES + 64];
    uint64_t hashes[MOST_LINES];
    const pfw_row_layout *first_tried[MOST_LINES];
} line_batch;

/* Lists where the next lines end, counting from p, and returns how many. */
KERNEL size_t find_lines(const char *p, const char *end, size_t most, uint32_t *ends)
{
    size_t count = 0, reach = PFW_MIN((size_t)(end - p), LINES_REACH);
    for (uint32_t at = 0; at < reach && count < most; at += 64) {
        /* A block seldom has two newlines, so the first is taken without a branch. */
        uint64_t newlines = places_of(p + at, '\n');
        ends[count] = at + 1 + (uint32_t)__builtin_ctzll(newlines | (uint64_t)1 << 63);
        count += newlines != 0;
        while (__builtin_expect((newlines &= newlines - 1) != 0, 0))
            ends[count++] = at + 1 + (uint32_t)__builtin_ctzll(newlines);
    }
    return PFW_MIN(count, most);
}

/* Where a line's quotes stand, with its size, all but decides its layout. */
KERNEL uint64_t hash_quotes(const pfw_layouts *layouts, const char *p, size_t size)
{
    const uint64_t *in_line = layouts->first_bits[PFW_MIN(size, PFW_LINE_WINDOW)];
    uint64_t hash = size;
    for (size_t i = 0; i < PFW_LINE_WINDOW / 64; i++)
        hash += (places_of(p + 64 * i, '"') & in_line[i]) * (0x9e3779b97f4a7c15U << 2 * i | 1);
    return (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9U;
}

KERNEL const pfw_row_layout *find_layout(const pfw_row_layout *layout, const char *p, size_t size)
{
    for (; layout; layout = layout->next) {
        if (layout->size != size || layout->pattern->is_retired)
            continue;
        /* With a constant count, the usual case has no loop. */
        if (size <= PFW_LINE_WINDOW ? is_within(p, layout->bounds, pfw_bounds_blocks(0))
                                    : is_within(p, layout->bounds, pfw_bounds_blocks(size)))
            break;
    }
    return layout;
}

KERNEL void count_row(const pfw_patterns *patterns, pfw_pattern *pattern, pfw_chunk *chunk,
                      uint32_t row)
{
    if (__builtin_expect(pattern->chunk_serial != patterns->chunk_serial, 0)) {
        pattern->chunk_serial = patterns->chunk_serial;
        pattern->shape_id = (uint16_t)chunk->shape_count++;
        chunk->shapes[pattern->shape_id] = pattern->shape;
        chunk->shape_rows[pattern->shape_id] = 0;
    }
    chunk->shape_of[row] = pattern->shape_id;
    chunk->shape_rows[pattern->shape_id]++;
}

/* Adds the row at p by walking it, and returns its end or NULL. */
KERNEL const char *add_walked(pfw_patterns *patterns, pfw_chunk *chunk, const char *p,
                              const char *end, pfw_pattern **pattern)
{
    if (!(*pattern = walk_row(patterns, chunk, chunk->rows, &p, end)))
        return NULL;
    patterns->after_line = (*pattern)->is_line;
    chunk->places[chunk->rows] = NULL;
    count_row(patterns, *pattern, chunk, chunk->rows++);
    return p;
}

/* For a line that the first layouts under its hash did not fit. Others are filed under its name
 * too. Returns the row's end, which need not be the line's, or NULL. */
KERNEL_ENTRY __attribute__((noinline)) const char *add_odd_line(pfw_patterns *patterns,
                                                                pfw_chunk *chunk, pfw_text line,
                                                                uint64_t hash, const char *end)
{
    pfw_row_layout **chains[] = {
        pfw_layout_chain(&patterns->layouts, hash),
        pfw_layout_chain(&patterns->layouts, (hash ^ name_key(line.data)) * 0x9e3779b97f4a7c15U)};
    const pfw_row_layout *layout = find_layout(*chains[1], line.data, line.size);
    /* The first chain may have grown since the batch looked at it. */
    if (layout || (layout = find_layout(*chains[0], line.data, line.size))) {
        chunk->places[chunk->rows] = layout->places;
        count_row(patterns, layout->pattern, chunk, chunk->rows++);
        return line.data + line.size;
    }
    pfw_pattern *pattern;
    const char *after = add_walked(patterns, chunk, line.data, end, &pattern);
    if (after && pattern->is_line)
        pfw_add_layout(&patterns->layouts, chains, pattern, chunk, (uint32_t)line.size);
    return after;
}

/* Adds rows from *p on while they are the batch's lines. False if one fits no pattern. */
KERNEL bool add_lines(pfw_patterns *patterns, pfw_chunk *chunk, line_batch *batch, size_t count,
                      const char **p, const char *end)
{
    const char *start = *p;
    for (size_t i = 0, from = 0; i < count; from = batch->ends[i++]) {
        batch->hashes[i] = hash_quotes(&patterns->layouts, start + from, batch->ends[i] - from);
        batch->first_tried[i] = *pfw_layout_chain(&patterns->layouts, batch->hashes[i]);
    }
    uint32_t offset = (uint32_t)(start - chunk->source), from = 0;
    for (size_t i = 0; i < count; from = batch->ends[i++]) {
        pfw_text line = {start + from, batch->ends[i] - from};
        const pfw_row_layout *layout = find_layout(batch->first_tried[i], line.data, line.size);
        chunk->row_at[chunk->rows] = offset + from;
        if (__builtin_expect(layout != NULL, 1)) {
            chunk->places[chunk->rows] = layout->places;
            count_row(patterns, layout->pattern, chunk, chunk->rows++);
            continue;
        }
        const char *after = add_odd_line(patterns, chunk, line, batch->hashes[i], end);
        if (after != line.data + line.size) {
            *p = after ? after : line.data;
            return after;
        }
    }
    *p = start + from;
    return true;
}

KERNEL_ENTRY const char *match_rows(pfw_patterns *patterns, pfw_chunk *chunk, uint32_t row_limit,
                                    const char *p, const char *end)
{
    line_batch batch;
    /* Batches start small, since a row that is no line or fits no pattern wastes the rest. */
    for (size_t most = FEWEST_LINES; chunk->rows < row_limit;) {
        size_t wanted = patterns->after_line ? PFW_MIN(most, row_limit - chunk->rows) : 0;
        size_t count = find_lines(p, end, wanted, batch.ends);
        if (count) {
            const char *expected = p + batch.ends[count - 1];
            if (!add_lines(patterns, chunk, &batch, count, &p, end))
                break;
            most = p == expected ? PFW_MIN(2 * most, MOST_LINES) : FEWEST_LINES;
            continue;
        }
        pfw_pattern *pattern;
        chunk->row_at[chunk->rows] = (uint32_t)(p - chunk->source);
        const char *after = add_walked(patterns, chunk, p, end, &pattern);
        if (!after)
            break;
        p = after;
    }
    return p;
}

/* Of a number that a layout has proved. */
KERNEL int64_t fixed_value(const char *p, size_t size, unsigned scale)
{
    size_t sign = *p == '-';
    const char *end = p + size - scale - (scale > 0);
    uint64_t value = long_digits_value(end, (size_t)(end - p) - sign);
    if (scale)
        value = value * pfw_powers_of_ten[scale] + long_digits_value(p + size, scale);
    return sign ? -(int64_t)value : (int64_t)value;
}

/* Inlined for each kind of slot, so that its loop has nothing to decide. */
KERNEL void convert_slot(const pfw_chunk *chunk, pfw_selection rows, size_t slot, bool is_text,
                         unsigned scale, int64_t *restrict cells)
{
    for (uint32_t i = 0; i < rows.count; i++) {
        pfw_row row = rows.rows[i];
        if (!chunk->places[row])
            continue;
        pfw_place place = chunk->places[row][slot];
        size_t at = chunk->row_at[row] + (size_t)place.at;
        cells[row] = is_text ? pfw_text_cell(at, place.size, false)
                             : fixed_value(chunk->source + at, place.size, scale);
    }
}

KERNEL_ENTRY void convert(pfw_chunk *chunk, unsigned column)
{
    int64_t *cells = chunk->cells + (size_t)column * chunk->stride;
    const pfw_selection *by_shape = pfw_rows_by_shape(chunk);
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        const pfw_shape *shape = chunk->shapes[i];
        const pfw_slot *slot = pfw_shape_slot(shape, column);
        if (!slot)
            continue;
        size_t number = (size_t)(slot - shape->slots);
        if (pfw_slot_is_text(slot->type))
            convert_slot(chunk, by_shape[i], number, true, 0, cells);
        else if (slot->scale == 0)
            convert_slot(chunk, by_shape[i], number, false, 0, cells);
        else
            convert_slot(chunk, by_shape[i], number, false, slot->scale, cells);
    }
    pfw_note_if_uniform(chunk, column);
}

KERNEL_ENTRY uint64_t name_key_of_row(const char *p)
{
    return name_key(p);
}

static const pfw_kernel kernel = {name_key_of_row, match_rows, convert};
