/* written_metadata.h - tracks the metadata that a trace file under way has been given; see lines.h.
 */
#ifndef PFW_OUTPUT_WRITTEN_METADATA_H
#define PFW_OUTPUT_WRITTEN_METADATA_H

#include "output/lines.h"

/* Starts zeroed, with `stamps` set, and is then reset. */
typedef struct {
    uint64_t *stamps; /* a counter for all the files that may get the same statements */
    pfw_map said, values;
    uint64_t clock, stamp; /* the stamp changes whenever a statement may have ceased to hold */
    bool failed;           /* for memory */
} pfw_stated;

void pfw_stated_reset(pfw_stated *stated); /* for a new file */
void pfw_stated_free(pfw_stated *stated);

/* Gives `write` the records that the line needs, and then the line. */
void pfw_write_line(pfw_stated *stated, const pfw_line *line, const char *text,
                    void (*write)(void *state, pfw_text record), void *state);

/* A line that waits to be sorted outlasts its line batch. These pack it, with its text, into
 * pfw_packed_size bytes that are aligned to 8, and unpack it. `kept` holds the statements. */
size_t pfw_packed_size(const pfw_line *line);
bool pfw_pack_line(pfw_map *kept, const pfw_line *line, const char *text, void *to);
const char *pfw_unpack_line(pfw_text packed, pfw_line *line); /* returns its text */

#endif
