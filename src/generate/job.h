/* job.h - the records of one rank of a made-up training job, in DFTracer's format. */
#ifndef PFW_GENERATE_JOB_H
#define PFW_GENERATE_JOB_H

#include "base/text.h"

enum { PFW_FEWEST_RECORDS = 7 };

/* Takes one line, and returns false to stop. */
typedef bool (*pfw_line_sink)(void *state, pfw_text line);

/* Writes exactly `records` records, unless the sink stops it. */
void pfw_simulate_rank(uint64_t seed, unsigned rank, uint64_t records, pfw_line_sink sink,
                       void *state);

#endif
