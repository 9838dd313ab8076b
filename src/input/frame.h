/*
 * frame.h - finding the edges of records without parsing them.
 *
 * These work on damaged text too. Where a function returns NULL, the text ended
 * before it could tell.
 */
#ifndef PFW_INPUT_FRAME_H
#define PFW_INPUT_FRAME_H

#include "base/text.h"

/* Skips white space, commas and byte order marks. */
const char *pfw_skip_framing(const char *p, const char *end);

/*
 * In a file of lines, a *seam* is the start of a line that begins with `{`,
 * after any indent. No row crosses one, so the text on each side can be parsed
 * by itself. These find the first and the last seam after p.
 */
const char *pfw_first_seam(const char *p, const char *end);
const char *pfw_last_seam(const char *p, const char *end);

/* Given that the text at p is damaged: the first '{' after it that begins a
 * record, or the ']' that ends the array of records. */
const char *pfw_next_record(const char *p, const char *end);

/* Passes over JSON of any size in pieces, following only strings and brackets. */
typedef struct {
    uint64_t depth;
    bool in_string, escaped;
    char last;        /* the last byte outside strings that was not white space */
    uint8_t key_size; /* of the last string, saturating */
    char key[12];
} pfw_skipper;

typedef enum {
    PFW_SKIP_MORE,   /* the text ran out */
    PFW_SKIP_CLOSED, /* just past the outer object's '}' */
    PFW_SKIP_EVENTS, /* just past the '[' of the outer object's traceEvents */
    PFW_SKIP_RECORD, /* just past the ':' of the outer object's ph */
    PFW_SKIP_STRAY   /* at a '{' where no value can stand */
} pfw_skip_result;

/* Advances *p until one of those. */
pfw_skip_result pfw_skip(pfw_skipper *skipper, const char **p, const char *end);

/* For a skipper that began at depth 2, just inside a bracket: advances *p past
 * the matching one and returns true, or to end. */
bool pfw_skip_nested(pfw_skipper *skipper, const char **p, const char *end);

/* What skipping the object at p meets first. */
static inline pfw_skip_result pfw_classify_object(const char *p, const char *end)
{
    return pfw_skip(&(pfw_skipper){0}, &p, end);
}

#endif
