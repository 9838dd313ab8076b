/* percentiles.h - the percentiles that a user asks for. */
#ifndef PFW_STATS_PERCENTILES_H
#define PFW_STATS_PERCENTILES_H

#include "base/buf.h"

enum { PFW_MOST_PERCENTILES = 32 };

typedef struct {
    size_t count;
    double fractions[PFW_MOST_PERCENTILES];
    char names[PFW_MOST_PERCENTILES][24]; /* "p50", "p99.9" */
} pfw_percentiles;

/* Reads a list like "0.5,0.99". */
pfw_status pfw_percentiles_parse(pfw_text list, pfw_percentiles *out, pfw_error *err);

#endif
