/* options.h - size-tagged structs from callers built against any release. */
#ifndef PFW_BASE_OPTIONS_H
#define PFW_BASE_OPTIONS_H

#include "base/error.h"

/* Copies given, which may be NULL, over defaults of zero. Refuses a newer
 * caller's struct only if it sets an option that this release lacks. */
pfw_status pfw_options_read(void *ours, size_t size, const void *given, pfw_error *err);

/* Sets *index to the place of `given` among words that single spaces separate; NULL is the
 * first. `what` names the option in the message, which lists the words. */
pfw_status pfw_choose(const char *what, const char *given, const char *words, unsigned *index,
                      pfw_error *err);

/* Fills in as much of a result as the caller's struct has room for. */
void pfw_result_write(void *theirs, const void *ours, size_t size);

#endif
