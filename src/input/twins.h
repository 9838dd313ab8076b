/* twins.h - whether two files hold the same text, told without reading all of a large one. */
#ifndef PFW_INPUT_TWINS_H
#define PFW_INPUT_TWINS_H

#include "input/text_file.h"

typedef enum {
    PFW_TEXTS_DIFFER,
    PFW_TEXTS_SAME,
    PFW_FIRST_IS_START, /* the first is the start of the second */
    PFW_SECOND_IS_START
} pfw_likeness;

typedef struct {
    pfw_likeness likeness;
    bool is_damaged[2]; /* in the gzip data that was read */
} pfw_text_comparison;

/* Large files that begin alike can be judged by their lengths and their last bytes or checksums.
 * Two gzip files that were packed differently offer neither. */
typedef enum {
    PFW_COMPARE_WHOLE,
    PFW_COMPARE_ENDS,  /* and the whole if those prove nothing */
    PFW_COMPARE_STARTS /* the same, but for those two the start is enough */
} pfw_thoroughness;

pfw_status pfw_compare_texts(const pfw_input *first, const pfw_input *second, pfw_thoroughness how,
                             const pfw_stop *stop, pfw_text_comparison *result, pfw_error *err);

#endif
