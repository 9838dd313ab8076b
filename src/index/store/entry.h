/* entry.h - a file's record in the index: its identity, its totals, and where its chunks are. */
#ifndef PFW_INDEX_STORE_ENTRY_H
#define PFW_INDEX_STORE_ENTRY_H

#include "event/report.h"
#include "index/store/segment.h"
#include "input/files.h"

/* Of everything that is stored, and of the rules that made it: the parser's, the
 * repairs', the context's. Any change to those needs a new number. */
#define PFW_INDEX_VERSION 4

typedef struct {
    pfw_blob blob;
    uint64_t head_size, head_checksum; /* for reading only some of its pages */
    pfw_position extent;
    uint64_t events;
    uint64_t summary_blob, summary_at, summary_size; /* the first is a place in the entry's list */
    /* Those that added to the file's context: paths or commands, and anything else. */
    pfw_page_set path_pages, fact_pages;
    bool has_metadata;
    bool has_notes; /* metadata that defines no hash */
} pfw_stored_chunk;

typedef struct {
    pfw_stamp stamp;
    /* The file had changed so lately that a second change could leave the stamp as it is. */
    bool stamp_in_doubt;
    uint64_t digest[2];
    /* These two hold while the stamp does, and so spare a look at the file. */
    bool is_public;   /* its own mode and ACL let everyone read it */
    uint64_t opening; /* as in pfw_file */
    pfw_report report;
    bool defines_its_names; /* every fhash and hhash of its events */
    uint64_t build;         /* whose table has its shapes */
    pfw_buf chunks;         /* of pfw_stored_chunk */
    pfw_buf summaries;      /* of pfw_blob, each with those of many chunks */
    pfw_blob figures;       /* of no bytes if it has none */
} pfw_index_entry;

void pfw_entry_write(const pfw_index_entry *entry, pfw_buf *out);

/* Fills a zeroed entry, which the caller frees even after a failure. */
bool pfw_entry_read(pfw_text data, pfw_index_entry *entry);
void pfw_entry_free(pfw_index_entry *entry);

/* Whether a stamp that is taken before this moment could miss a later change. */
bool pfw_stamp_is_recent(const pfw_stamp *stamp);

#endif
