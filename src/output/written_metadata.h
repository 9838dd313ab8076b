/* written_metadata.h - tracks the metadata that a trace file under way has been given; see lines.h.
 */
#ifndef PFW_OUTPUT_WRITTEN_METADATA_H
#define PFW_OUTPUT_WRITTEN_METADATA_H

#include "event/digests.h"
#include "output/lines.h"

/* Starts zeroed, with `stamps` set, and is then reset. */
typedef struct {
    uint64_t *stamps;      /* a counter for all the files that may get the same statements */
    pfw_map said, values;  /* of processes */
    pfw_digests defined;   /* the rest, such as paths, of which there may be millions */
    uint64_t clock, stamp; /* the stamp changes whenever a statement may have ceased to hold */
    bool failed;           /* for memory */
} pfw_stated;

void pfw_stated_reset(pfw_stated *stated); /* for a new file */
void pfw_stated_free(pfw_stated *stated);

/* Gives `write` the records that the line needs, and then the line. */
void pfw_write_line(pfw_stated *stated, const pfw_line *line, const char *text,
                    void (*write)(void *state, pfw_text record), void *state);

/* For lines that wait to be sorted, and so outlast their line batch. A zeroed one is ready. */
typedef struct {
    pfw_map statements; /* up to a limit, past which each line carries its own definitions */
    pfw_buf packed;
} pfw_waiting_lines;

/* What these two give lasts until the next call, and is NULL if out of memory. Packed bytes must be
 * kept aligned to 8. Unpacking returns the line's text. */
pfw_text pfw_pack_line(pfw_waiting_lines *waiting, const pfw_line *line, const char *text);
const char *pfw_unpack_line(pfw_waiting_lines *waiting, pfw_text packed, pfw_line *line);
void pfw_waiting_lines_free(pfw_waiting_lines *waiting);

#endif
