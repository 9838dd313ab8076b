/* file.h - a file of one JSON object, as people write and save it. */
#ifndef PFW_JSON_FILE_H
#define PFW_JSON_FILE_H

#include "json/reader.h"

enum { PFW_LARGEST_SETTINGS = 8 << 20 }; /* the usual limit */

/* The object lives in text and members, which the caller frees even after a failure.
 * For messages, `what` is like "a recipe", and `example` is a valid content. */
pfw_status pfw_json_read_file(const char *path, const char *what, const char *example, size_t limit,
                              pfw_buf *text, pfw_buf *members, pfw_object *object, pfw_error *err);

#endif
