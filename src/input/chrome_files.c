#include "input/chrome_files.h"

#include <stdlib.h>

#include "input/frame.h"
#include "input/provenance.h"
#include "input/sniff.h"

/* Other keys of any size may come before traceEvents. */
static pfw_status find_events(pfw_text_file *text, bool *answer, pfw_error *err)
{
    pfw_skipper skipper = {0};
    for (pfw_text ahead; (ahead = pfw_text_ahead(text)).size;) {
        const char *p = ahead.data;
        pfw_skip_result result = pfw_skip(&skipper, &p, ahead.data + ahead.size);
        *answer = result == PFW_SKIP_EVENTS;
        if (result != PFW_SKIP_MORE)
            break;
        text->used += ahead.size;
        PFW_TRY(pfw_text_fill(text, PFW_SNIFF_BYTES, err));
    }
    return PFW_OK;
}

/* Tables in JSON have no phases, and what `aggregate` writes has no commas between its lines. */
static bool is_array_of_records(const char *p, const char *end)
{
    for (p = pfw_skip_framing(p + 1, end); p < end && *p == '{'; p = pfw_skip_framing(p, end)) {
        pfw_skipper skipper = {0};
        const char *start = p;
        pfw_skip_result result = pfw_skip(&skipper, &p, end);
        if (result == PFW_SKIP_CLOSED && !memchr(start, '"', (size_t)(p - start)))
            continue;
        if (result != PFW_SKIP_RECORD)
            return false;
        while (pfw_skip(&skipper, &p, end) == PFW_SKIP_RECORD)
            ;
        p = pfw_skip_space(p, end);
        return p == end || *p != '{';
    }
    return false;
}

static pfw_status look_into(pfw_text_file *text, bool *answer, pfw_error *err)
{
    PFW_TRY(pfw_text_fill(text, PFW_SNIFF_BYTES, err));
    pfw_text head = pfw_text_ahead(text);
    const char *end = head.data + head.size, *first = pfw_skip_framing(head.data, end);
    if (first < end && *first == '{')
        return find_events(text, answer, err);
    *answer = first < end && *first == '[' && is_array_of_records(first, end);
    return PFW_OK;
}

pfw_status pfw_is_chrome_file(pfw_file *file, const pfw_stop *stop, bool *answer, pfw_error *err)
{
    *answer = true;
    if (file->os_errno)
        return PFW_OK;
    pfw_error cause;
    pfw_text_file text = {.is_tolerant = true};
    pfw_status st = pfw_text_open_input(&text, &(pfw_input){.file = file}, stop, &cause);
    if (st == PFW_OK)
        st = look_into(&text, answer, &cause);
    *answer |= st != PFW_OK || text.damage.size;
    pfw_text_close(&text);
    return st == PFW_ENOMEM || st == PFW_ECANCELED ? pfw_fail_as(err, &cause) : PFW_OK;
}

static pfw_status read_provenance(pfw_file *file, const pfw_stop *stop, bool *is_ours,
                                  bool *has_json_source, pfw_error *err)
{
    pfw_file_ends *ends = calloc(1, sizeof *ends);
    if (!ends)
        return pfw_fail_memory(err);
    ends->input.file = file;
    pfw_status st = pfw_read_ends(ends, 1, PFW_READ_OPENINGS, 1, stop, err);
    if (st == PFW_OK && !*has_json_source)
        st = pfw_read_ends(ends, 1, PFW_READ_ORIGINS, 1, stop, err);
    *is_ours = ends->provenance.is_copy;
    const pfw_buf *origins = &ends->provenance.origins;
    for (size_t i = 0; i < PFW_LENGTH(origins, pfw_origin); i++)
        *has_json_source |= pfw_has_json_name(pfw_text_of(PFW_ITEMS(origins, pfw_origin)[i].name));
    if (st == PFW_OK && ends->os_errno && !file->os_errno) /* so the answer is in doubt */
        file->os_errno = ends->os_errno;
    pfw_file_ends_free(ends, 1);
    return st;
}

pfw_status pfw_are_made_from_chrome(pfw_file *files, size_t count, const pfw_stop *stop,
                                    bool *answer, pfw_error *err)
{
    bool are_ours = true, has_json_source = false, has_any = false;
    for (size_t i = 0; are_ours && i < count; i++) {
        if (!pfw_has_trace_name(pfw_text_of(files[i].path))) /* a folder that cannot be read */
            continue;
        has_any = true;
        PFW_TRY(read_provenance(&files[i], stop, &are_ours, &has_json_source, err));
    }
    *answer = !has_any || (are_ours && has_json_source);
    return PFW_OK;
}
