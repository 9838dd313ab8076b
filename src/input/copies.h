/* copies.h - choosing among the files that were found, so that each event is read once. */
#ifndef PFW_INPUT_COPIES_H
#define PFW_INPUT_COPIES_H

#include "base/threads.h"
#include "input/files.h"

/* Sets each file's is_skipped and is_only_copy, and the list's remarks. */
pfw_status pfw_skip_copies(pfw_file_list *list, unsigned threads, const pfw_stop *stop,
                           pfw_error *err);

#endif
