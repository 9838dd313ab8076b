/*
 * reader.h - pulling a trace's text, records or Arrow batches, piece by piece.
 *
 * A reader scans in the background, and pauses while the pieces that wait fill
 * the trace's memory_budget. Pieces come in the order of files and lines.
 * Unlike pfw_view, a reader applies its filter to metadata records too.
 */
#ifndef PFW_READER_H
#define PFW_READER_H

#include <pfw/arrow_abi.h>
#include <pfw/pfw.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Pieces ---- */

/* Some text or one Arrow batch. It never changes, any thread may use it, and it
 * may outlive its reader. */
typedef struct pfw_piece pfw_piece;

PFW_API void pfw_piece_free(pfw_piece *piece); /* accepts NULL */

/* The text, or NULL for a batch. *size is its bytes, or those of the batch's buffers. */
PFW_API const char *pfw_piece_text(const pfw_piece *piece, size_t *size);

PFW_API uint64_t pfw_piece_rows(const pfw_piece *piece); /* of a batch */

/* Exports a batch as a struct array, without copying, as often as is wanted.
 * Either output may be NULL. They stay valid after the piece is freed. */
PFW_API pfw_status pfw_piece_export(pfw_piece *piece, struct ArrowSchema *schema,
                                    struct ArrowArray *array, pfw_error *err);

/* ---- Readers ---- */

typedef enum {
    /* The records that match, as valid JSON, each on a line that ends in a newline. */
    PFW_READ_RECORDS = 0,
    /* The files' own text. The filter may hold only ranges of lines and bytes.
     * A piece has whole lines of one file; only a file's last may lack a newline.
     * A line belongs to the range that holds its first byte. */
    PFW_READ_LINES = 1,
    /* The same, but a range of bytes is exact, and pieces end anywhere. */
    PFW_READ_BYTES = 2,
    /* The records that match, as batches with one schema. If there are none,
     * there is one batch of no rows. */
    PFW_READ_ARROW = 3,
    /* The same for the tables `events` and `spans` of docs/sql.md. An arg's column is args.KEY. */
    PFW_READ_EVENTS = 4,
    PFW_READ_SPANS = 5
} pfw_read_mode;

typedef struct {
    uint32_t struct_size;
    uint32_t mode;       /* a pfw_read_mode; all below is for Arrow batches */
    uint32_t batch_rows; /* the most in a batch; default 10000 */
    uint32_t flatten;    /* a column for each key of a top-level object, such as args.ret */
    uint32_t normalize;  /* the fixed columns of dftracer-utils; with flatten, then args.* */
    /* Select as pfw_view does: the filter applies to events, and unless
     * no_metadata is set, the metadata that they need comes before them. Excludes
     * normalize and columns. */
    uint32_t as_view;
    uint32_t no_metadata;
    /* Text as dictionaries, and integers other than times in 32 bits if all fit. Not
     * for a view, and such batches cannot be written with pfw_ipc_add. */
    uint32_t compact;
    const char *columns; /* comma-separated fields, derived ones too, instead of all keys */

    /* For sharing out one set among many readers. only_path is the one file to read,
     * spelled as pfw_index_describe lists it; names and the schema still come from
     * all files. like is a batch of the same set and options, whose schema is
     * taken over to save the first pass. */
    const char *only_path;
    const pfw_piece *like;
    uint64_t more_files; /* to read after only_path, in the order of that list */

    /* A table takes only these, batch_rows and like; that of events also compact, for dictionaries.
     * places chooses among its columns, which are all read if there are none. */
    const uint32_t *places;
    uint64_t place_count;
    uint32_t only_schema; /* gives one batch of no rows, to pass as `like` */
} pfw_read_options;

typedef struct pfw_reader pfw_reader;

/* Checks the filter and the options, and starts reading. It takes the trace over
 * and closes it, even if it fails. The trace's callbacks run until the reader is
 * closed. Strings are copied. */
PFW_API pfw_status pfw_reader_open(pfw_trace *trace, const pfw_filter *filter,
                                   const pfw_read_options *options, pfw_reader **out,
                                   pfw_error *err);

/* Waits for the next piece, for ever if timeout_ms is negative, and returns
 * PFW_ETIMEOUT if none came. At the end *piece is NULL, and this and all later
 * calls return the status of the whole read. Threads may call it side by side.
 * In a process forked from the one that opened the reader, it fails. */
PFW_API pfw_status pfw_reader_next(pfw_reader *reader, int timeout_ms, pfw_piece **piece,
                                   pfw_error *err);

/* Once the end was reached: what was read. */
PFW_API void pfw_reader_summary(const pfw_reader *reader, pfw_summary *summary);

/* Stops reading and waits for that. Accepts NULL, and is safe after a fork. */
PFW_API void pfw_reader_close(pfw_reader *reader);

/* ---- Arrow IPC files ---- */

typedef enum { PFW_IPC_ZSTD = 0, PFW_IPC_LZ4 = 1, PFW_IPC_NONE = 2 } pfw_ipc_compression;

typedef struct pfw_ipc_file pfw_ipc_file;

/* The file gets its name only in pfw_ipc_commit, and replaces no trace. Only its owner can read
 * it, since it is not known who may read the traces. */
PFW_API pfw_status pfw_ipc_create(const char *path, pfw_ipc_compression compression,
                                  pfw_ipc_file **out, pfw_error *err);

/* Adds a batch. The first gives the schema, even if it has no rows. */
PFW_API pfw_status pfw_ipc_add(pfw_ipc_file *file, pfw_piece *batch, pfw_error *err);

/* After the last batch: records the `losses` of a pfw_summary in the schema's metadata. */
PFW_API pfw_status pfw_ipc_note_losses(pfw_ipc_file *file, const char *losses, pfw_error *err);
PFW_API pfw_status pfw_ipc_commit(pfw_ipc_file *file, pfw_error *err);
PFW_API void pfw_ipc_close(pfw_ipc_file *file); /* discards what was not committed; accepts NULL */

/* ---- What the index knows ---- */

/* Writes JSON from the index alone, reading no trace and building nothing:
 *
 *   {"files":[{"path":P,"fresh":true,"gzip":true,"disk_bytes":N,"bytes":N,"lines":N,"events":N,
 *              "checkpoints":[{"start_byte":N,"end_byte":N,"lines":N,"may_match":true},...]},...]}
 *
 * Each file also has "store": the directory that holds its .dftindex, or null.
 * A file without a fresh entry has only store, path, fresh and disk_bytes. A checkpoint
 * is a run of chunks of at least checkpoint_bytes, or the rest of its file; 0
 * leaves the list empty. may_match is false if pfw_view would write nothing from
 * it for this filter, which may be NULL. */
PFW_API pfw_status pfw_index_describe(pfw_trace *trace, const pfw_filter *filter, int no_metadata,
                                      uint64_t checkpoint_bytes, const pfw_output *output,
                                      pfw_error *err);

/* Writes the first name of every hash in the set, as JSON:
 * {"host":{HASH:NAME,...},"file":{...},"string":{...}} */
PFW_API pfw_status pfw_hash_tables(pfw_trace *trace, const pfw_output *output, pfw_error *err);

#ifdef __cplusplus
}
#endif

#endif
