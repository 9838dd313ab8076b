/* text_file.h - a whole file's text, outside any scan. */
#ifndef PFW_INPUT_TEXT_FILE_H
#define PFW_INPUT_TEXT_FILE_H

#include "input/source.h"

typedef struct {
    uint64_t bytes, digest; /* the digest is XXH3's, of 64 bits */
} pfw_text_identity;

typedef struct {
    pfw_file file;
    pfw_source *source;
    pfw_buf text, damage;
    size_t used;

    /* The caller may set these before opening. The first two are as in pfw_source_options. */
    bool reopens;
    uint64_t start;
    bool is_tolerant; /* damaged gzip data is read past, and left in `damage` */
} pfw_text_file;

/* The path must outlast it. The caller closes a zeroed one even after a failure. */
pfw_status pfw_text_open(pfw_text_file *file, const char *path, const pfw_stop *stop,
                         pfw_error *err);
pfw_status pfw_text_open_input(pfw_text_file *file, const pfw_input *input, const pfw_stop *stop,
                               pfw_error *err);

/* Makes at least `wanted` bytes available from file->used on, or all that are left. Damaged gzip
 * data is PFW_ECORRUPT, unless the file is tolerant. */
pfw_status pfw_text_fill(pfw_text_file *file, size_t wanted, pfw_error *err);

static inline pfw_text pfw_text_ahead(const pfw_text_file *file)
{
    return (pfw_text){pfw_buf_view(&file->text).data + file->used, file->text.size - file->used};
}

/* The next line with its newline, which lasts until the next call. Empty at the end. */
pfw_status pfw_text_next_line(pfw_text_file *file, pfw_text *line, pfw_error *err);
void pfw_text_close(pfw_text_file *file);

pfw_status pfw_identify_text(const char *path, const pfw_stop *stop, pfw_text_identity *identity,
                             pfw_error *err);

#endif
