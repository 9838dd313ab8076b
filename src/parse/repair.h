/* repair.h - valid JSON from the invalid records that tracers are known to write. */
#ifndef PFW_PARSE_REPAIR_H
#define PFW_PARSE_REPAIR_H

#include "base/buf.h"

/* Reads the object at the start of text, and replaces out with valid JSON for it.
 * Returns the bytes of text that it took, or 0 if it is beyond repair. Never
 * completes a record that was cut short: its last value would be a guess. */
size_t pfw_repair(pfw_text text, pfw_buf *out);

#endif
