/* share.h - dividing a set's files among processes that each read some. */
#ifndef PFW_SCAN_SHARE_H
#define PFW_SCAN_SHARE_H

#include "scan/trace.h"

typedef enum {
    PFW_SKIPS,
    PFW_OWNS,  /* reads it, and answers for its totals and warnings; one share does */
    PFW_VISITS /* reads it too */
} pfw_file_use;

/* What one process does of a scan. Names still resolve against the whole set. */
typedef struct {
    const uint8_t *uses; /* a pfw_file_use for each input; NULL to read none */
    /* If not NULL, the scan gives no warning and no verdict on its files, and appends its
     * *outcome* here instead. */
    pfw_buf *outcome;
    pfw_text outcomes; /* of the other shares, one after another, to conclude from */
} pfw_share;

/* A share that broke off must not pass for one that completed despite damage. */
static inline pfw_status pfw_fail_share(pfw_status status, pfw_error *err)
{
    if (status == PFW_ECORRUPT && err)
        err->code = PFW_EIO;
    return status == PFW_ECORRUPT ? PFW_EIO : status;
}

/* Cuts a list into `parts` consecutive pieces, so that the heaviest is as light as can be. Sets the
 * part of each item. */
void pfw_balance(const uint64_t *weights, size_t count, uint32_t parts, uint32_t *part_of);

/* Refuses inputs that only one process could read. */
pfw_status pfw_check_shareable(const pfw_trace *trace, pfw_error *err);

/* The same as pfw_uses_by_size, for a part that a caller named. The call must have begun. */
pfw_status pfw_choose_part(const pfw_trace *trace, uint32_t part, uint32_t parts, uint8_t **uses,
                           pfw_error *err);

/* What reading a file costs, in bytes. */
uint64_t pfw_input_weight(const pfw_input *input);

/* The uses for one of `parts` shares of about the same size. The caller frees them; NULL if out
 * of memory. */
uint8_t *pfw_uses_by_size(const pfw_trace *trace, uint32_t part, uint32_t parts);

#endif
