#include "json/file.h"

#include "base/file.h"

pfw_status pfw_json_read_file(const char *path, const char *what, const char *example, size_t limit,
                              pfw_buf *text, pfw_buf *members, pfw_object *object, pfw_error *err)
{
    PFW_TRY(pfw_read_file(path, limit, text, err));
    pfw_text all = pfw_buf_view(text);
    if (memchr(all.data, 0, PFW_MIN(all.size, 4)))
        return pfw_fail(err, PFW_EINVAL, "%s is UTF-16 or binary; save it as UTF-8", path);
    const char *end = all.data + all.size;
    const char *start =
        pfw_skip_space(all.data + (pfw_text_starts(all, "\xef\xbb\xbf") ? 3 : 0), end);
    pfw_json_status status = pfw_json_read(pfw_text_between(start, end), members, object);
    const char *stop = pfw_skip_space(start + object->size, end);
    if (status == PFW_JSON_NO_MEMORY)
        return pfw_fail_memory(err);
    if (status == PFW_JSON_OK && stop == end)
        return PFW_OK;
    return pfw_fail(err, PFW_EINVAL,
                    "%s is not %s: invalid JSON on line %zu; expected one UTF-8 object like %s, "
                    "without comments or a trailing comma",
                    path, what, 1 + pfw_count_newlines(pfw_text_between(all.data, stop)), example);
}
