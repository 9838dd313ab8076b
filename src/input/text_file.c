#include "input/text_file.h"

#include <errno.h>

#include "base/hash.h"

enum { STEP = 1 << 18 };

pfw_status pfw_text_open(pfw_text_file *file, const char *path, const pfw_stop *stop,
                         pfw_error *err)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return pfw_fail_os(err, errno, "cannot read %s", path);
    if (!S_ISREG(info.st_mode))
        return pfw_fail(err, PFW_EIO, "%s is no regular file", path);
    pfw_file found = {.path = path, .stamp = pfw_stamp_of(&info)};
    return pfw_text_open_input(file, &(pfw_input){.file = &found}, stop, err);
}

pfw_status pfw_text_open_input(pfw_text_file *file, const pfw_input *input, const pfw_stop *stop,
                               pfw_error *err)
{
    file->file = (pfw_file){
        .path = input->file->path, .stamp = input->file->stamp, .is_stdin = input->file->is_stdin};
    pfw_source_options options = {
        .file = &file->file, .stop = stop, .start = file->start, .reopens = file->reopens};
    return pfw_source_open(&options, &file->source, err);
}

pfw_status pfw_text_fill(pfw_text_file *file, size_t wanted, pfw_error *err)
{
    while (file->text.size - file->used < wanted && !pfw_source_ended(file->source)) {
        if (file->used)
            memmove(file->text.data, file->text.data + file->used, file->text.size -= file->used);
        file->used = 0;
        size_t size = STEP;
        char *to = pfw_buf_room(&file->text, size);
        if (!to)
            return pfw_fail_memory(err);
        PFW_TRY(pfw_source_read(file->source, to, &size, &file->damage, err));
        file->text.size += size;
        if (file->damage.size && !file->is_tolerant)
            return pfw_fail(err, PFW_ECORRUPT, "%s: its gzip data is damaged", file->file.path);
    }
    return PFW_OK;
}

pfw_status pfw_text_next_line(pfw_text_file *file, pfw_text *line, pfw_error *err)
{
    for (size_t searched = 0;;) {
        PFW_TRY(pfw_text_fill(file, searched + 1, err));
        *line = pfw_text_ahead(file);
        const char *newline = memchr(line->data + searched, '\n', line->size - searched);
        if (newline || line->size == searched) {
            line->size = newline ? (size_t)(newline + 1 - line->data) : line->size;
            file->used += line->size;
            return PFW_OK;
        }
        searched = line->size;
    }
}

void pfw_text_close(pfw_text_file *file)
{
    pfw_source_close(file->source);
    pfw_buf_free(&file->text);
    pfw_buf_free(&file->damage);
    *file = (pfw_text_file){0};
}

pfw_status pfw_identify_text(const char *path, const pfw_stop *stop, pfw_text_identity *identity,
                             pfw_error *err)
{
    pfw_text_file file = {0};
    XXH3_state_t hasher;
    XXH3_64bits_reset(&hasher);
    identity->bytes = 0;
    pfw_status st = pfw_text_open(&file, path, stop, err);
    while (st == PFW_OK && (st = pfw_text_fill(&file, 1, err)) == PFW_OK &&
           pfw_text_ahead(&file).size) {
        XXH3_64bits_update(&hasher, file.text.data, file.text.size);
        identity->bytes += file.used = file.text.size;
        st = pfw_stopped(stop) ? pfw_fail_canceled(err) : PFW_OK;
    }
    identity->digest = XXH3_64bits_digest(&hasher);
    pfw_text_close(&file);
    return st;
}
