/*
 * parser.h - text to chunks.
 *
 * Any bytes parse: what is no record becomes a row of another kind. The records
 * and the damage found do not depend on where the text was cut into blocks.
 */
#ifndef PFW_PARSE_PARSER_H
#define PFW_PARSE_PARSER_H

#include "input/frame.h"
#include "parse/pattern.h"

typedef enum {
    PFW_AT_TOP,     /* an object here is a record, or wraps traceEvents */
    PFW_IN_ARRAY,   /* of records */
    PFW_IN_EVENTS,  /* the traceEvents array */
    PFW_IN_WRAPPER, /* the rest of the object around it */
    PFW_IN_REFUSED  /* a record or a line that is too long */
} pfw_parse_place;

/* What one block hands to the next. A file starts from zeros and `lines`. */
typedef struct {
    bool lines; /* see pfw_layout */
    pfw_parse_place place;
    pfw_parse_place after_wrapper, after_refused;
    bool wrapper_has_events;
    pfw_skipper skipper;
} pfw_parse_state;

typedef struct pfw_parser pfw_parser;

/* One for each thread. NULL if out of memory. A NULL kernel picks the fastest,
 * unless the environment has PFW_KERNELS=portable. */
pfw_parser *pfw_parser_new(const pfw_kernel *kernel);
void pfw_parser_free(pfw_parser *parser);

/* Drops what it has learned. */
void pfw_parser_forget(pfw_parser *parser);

/* Call it between files. What was learned stays, unless it leaves too little room. So a row's shape
 * depends on what the thread parsed before, and no result may depend on shapes. */
void pfw_parser_next_file(pfw_parser *parser);

typedef struct {
    pfw_chunk *chunks; /* valid while text is, and until the parser's next use */
    size_t chunk_count;
    size_t used; /* of text; the rest must start the next block */
} pfw_parsed;

/* Parses a block, which has PFW_TEXT_PADDING readable bytes before it and as
 * many NULs after it. `closed` says that no row continues past it: the file
 * ends there, or a seam follows. Then all of it is used. */
pfw_status pfw_parse(pfw_parser *parser, pfw_parse_state *state, pfw_text text, bool closed,
                     pfw_parsed *parsed, pfw_error *err);

#endif
