/* writer.h - writing JSON text. */
#ifndef PFW_JSON_WRITER_H
#define PFW_JSON_WRITER_H

#include "base/buf.h"

/* Appends any bytes as the inside of a string; those that are not UTF-8 become U+FFFD. */
void pfw_json_escape(pfw_buf *out, pfw_text text);

/* The same, with the quotes. */
void pfw_json_string(pfw_buf *out, pfw_text text);

/* Appends "key": after a comma, unless out ends with '{'. */
void pfw_json_key(pfw_buf *out, const char *key);
void pfw_json_text_key(pfw_buf *out, pfw_text key);

/* The same unless key is NULL, and then the bracket that opens the value. */
void pfw_json_open(pfw_buf *out, const char *key, char bracket);

/* Appends a whole member in the same way. A NULL string is null. */
void pfw_json_put_string(pfw_buf *out, const char *key, const char *string);
void pfw_json_put_count(pfw_buf *out, const char *key, uint64_t count);
void pfw_json_put_bool(pfw_buf *out, const char *key, bool value);

/* Removes, in place, the line breaks of the valid JSON from offset `from` on,
 * each with the indentation that follows it. */
void pfw_json_join_lines(pfw_buf *json, size_t from);

#endif
