/* chrome_files.h - whether a search is to take JSON files for traces. */
#ifndef PFW_INPUT_CHROME_FILES_H
#define PFW_INPUT_CHROME_FILES_H

#include "base/threads.h"
#include "input/files.h"

/* Both fail only for memory or a stop. */

/* Whether it has traceEvents, or is one array of records with phases. A file that cannot be read
 * passes for one, so that the scan reports it. */
pfw_status pfw_is_chrome_file(pfw_file *file, const pfw_stop *stop, bool *answer, pfw_error *err);

/* Whether these .pfw files leave a folder one of Chrome traces: there are none, or we wrote them
 * all, and at least one from JSON. Otherwise an extract would hide its sources. */
pfw_status pfw_are_made_from_chrome(pfw_file *files, size_t count, const pfw_stop *stop,
                                    bool *answer, pfw_error *err);

#endif
