#include "base/options.h"

#include "base/text.h"

pfw_status pfw_options_read(void *ours, size_t size, const void *given, pfw_error *err)
{
    memset(ours, 0, size);
    if (!given)
        return PFW_OK;
    size_t given_size = *(const uint32_t *)given;
    if (given_size < sizeof(uint32_t))
        return pfw_fail(err, PFW_EINVAL, "struct_size is not set; start from PFW_INIT");
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return pfw_fail(err, PFW_EINVAL, "an option needs a libpfw newer than " PFW_VERSION);
    memcpy(ours, given, PFW_MIN(size, given_size));
    return PFW_OK;
}

void pfw_result_write(void *theirs, const void *ours, size_t size)
{
    const size_t tag = sizeof(uint32_t);
    size_t common = theirs ? PFW_MIN(size, *(const uint32_t *)theirs) : 0;
    if (common > tag)
        memcpy((char *)theirs + tag, (const char *)ours + tag, common - tag);
}

pfw_status pfw_choose(const char *what, const char *given, const char *words, unsigned *index,
                      pfw_error *err)
{
    char list[800] = "", *to = list;
    *index = 0;
    for (const char *p = words; given && *p; ++*index) {
        size_t size = strcspn(p, " ");
        if (strlen(given) == size && memcmp(given, p, size) == 0)
            return PFW_OK;
        to = mempcpy(stpcpy(to, p == words ? "" : p[size] ? ", " : " or "), p, size);
        p += size + (p[size] == ' ');
    }
    *index = 0;
    return given ? pfw_fail(err, PFW_EINVAL, "unknown %s '%.100s'; choose %s", what, given, list)
                 : PFW_OK;
}
