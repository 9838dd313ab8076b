/* checks.h - properties of the parser, for the unit tests and the fuzzers. Each aborts if it fails.
 */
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
    size_t rows_with_slots;
} parse_result;

/* Parses text in blocks as a scan would. Checks that the rows render back to the
 * text, and that each record's values are those that the general reader finds. */
parse_result check_parse(pfw_text text, parse_plan plan);

/* Checks that two plans find the same. */
void check_same(pfw_text text, parse_plan a, parse_plan b);

/* A visitor that checks that a chunk renders the same after encoding and decoding. */
void check_codec(pfw_chunk *chunk);

/* Reads all of a stored chunk that may be malformed. Returns whether it was accepted. */
bool check_decoding(pfw_text data);

/* A seeded generator. */
uint64_t next_random(uint64_t *state);

/* Appends records that repeat a few shapes, with values at the edges of what each slot holds. */
void add_random_records(uint64_t *state, size_t count, pfw_buf *out);

#endif
