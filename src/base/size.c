/* size.c - pfw_parse_size. */
#include <errno.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"

int pfw_parse_size(const char *text, uint64_t *bytes)
{
    static const struct {
        const char *name;
        uint64_t bytes;
    } units[] = {
        {"", 1},
        {"B", 1},
        {"KB", 1000},
        {"MB", 1000000},
        {"GB", 1000000000},
        {"TB", 1000000000000},
        {"KiB", 1ULL << 10},
        {"MiB", 1ULL << 20},
        {"GiB", 1ULL << 30},
        {"TiB", 1ULL << 40},
    };
    if (!text || !bytes || !pfw_is_digit(*text))
        return EINVAL;
    char *unit;
    errno = 0;
    uint64_t number = strtoull(text, &unit, 10);
    bool too_large = errno == ERANGE;
    for (size_t i = 0; i < PFW_COUNT(units); i++)
        if (strcmp(units[i].name, unit) == 0)
            return too_large || __builtin_mul_overflow(number, units[i].bytes, bytes) ? ERANGE : 0;
    return EINVAL;
}
