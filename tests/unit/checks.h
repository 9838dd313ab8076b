/* checks.h - properties of the parser and the codec, for tests. Each aborts if it fails. */
#ifndef PFW_TESTS_CHECKS_H
#define PFW_TESTS_CHECKS_H

#include "parse/parser.h"

#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))
_Noreturn void check_failed(const char *condition, const char *file, int line);

typedef struct {
    const pfw_kernel *kernel;
    bool lines;
    size_t first_block, block;       /* 0: all that is left */
    void (*visit)(pfw_chunk *chunk); /* may be NULL */
} parse_plan;

typedef struct {
    pfw_buf findings; /* a line for each record and each piece of damage */
    size_t rows_with_slots, rows_with_layouts;
} parse_result;

/* Parses text in blocks as a scan would. Checks that the rows render back to the
 * text, and that each record's values are those that the general reader finds. */
parse_result check_parse(pfw_text text, parse_plan plan);

/* Checks that two plans find the same. */
void check_same(pfw_text text, parse_plan a, parse_plan b);

/* ---- layout_checks.c. Each also checks that layouts did match. ---- */

/* Changes each byte of some lines that have a layout to each byte that means something in JSON. */
void check_changed_lines(const pfw_kernel *kernel);

/* Numbers of every length, and strings with a backslash at every place, in lines of any size. */
void check_lines_at_the_limits(const pfw_kernel *kernel);

/* More layouts than there is room for, and for so long that the table starts afresh. */
void check_full_table_of_layouts(const pfw_kernel *kernel);

/* ---- codec_checks.c ---- */

/* Appends a table of shapes, as a string, and then the chunk. Without `shares`, the table is empty.
 */
void store_chunk(pfw_chunk *chunk, bool shares, pfw_buf *out);

/* A visitor that checks that a chunk renders the same after encoding and decoding: whole, by ranges
 * of pages, narrowed, and joined to itself. */
void check_codec(pfw_chunk *chunk);

/* Reads all of what store_chunk made, which may be malformed. Returns whether it was accepted. */
bool check_decoding(pfw_text data);

/* A copy in a block with only PFW_PACK_PADDING to spare, so that a sanitizer sees a stray read. */
char *padded_copy(pfw_text data);

/* ---- Inputs ---- */

/* A seeded generator. */
uint64_t next_random(uint64_t *state);

/* Appends records that repeat a few shapes, with values at the edges of what each slot holds. */
void add_random_records(uint64_t *state, size_t count, pfw_buf *out);

#endif
