#include "input/damage.h"

#include <inttypes.h>

static const struct {
    const char *name;
    const char *counted; /* what the count is of; NULL if it happens once */
    const char *outcome;
    const char *cause;
    bool loses;
} kinds[PFW_DAMAGE_KINDS] = {
    [PFW_DAMAGE_REPAIRED] = {"repaired", "record", "repaired",
                             "invalid JSON, such as an unescaped character in a name", false},
    [PFW_DAMAGE_LOST] = {"lost", "record", "lost", "cut short, or not a JSON trace record", true},
    [PFW_DAMAGE_TOO_LONG] = {"too_long", "record", "lost", "longer than the limit of 64 MiB", true},
    [PFW_DAMAGE_TOO_DEEP] = {"too_deep", "record", "lost",
                             "nested deeper than the limit of 256 levels", true},
    [PFW_DAMAGE_TRUNCATED] = {"truncated", NULL, "truncated",
                              "the gzip data ends early, as after a killed job or an unfinished "
                              "copy; the text before the cut was read",
                              true},
    [PFW_DAMAGE_CORRUPT] = {"corrupt", "gzip member", "corrupt or truncated",
                            "the rest of the member is lost, and its last records may be wrong",
                            true},
    [PFW_DAMAGE_CHECKSUM] = {"checksum", "gzip member", "with a wrong CRC checksum",
                             "its records were read but may be wrong; copy the file again", true},
    [PFW_DAMAGE_TRAILING_BYTES] = {"trailing_bytes", NULL, "trailing bytes ignored",
                                   "what follows a gzip member is not gzip data", true},
    [PFW_DAMAGE_EMPTY] = {"empty", NULL, "empty",
                          "0 bytes of text; the tracer leaves such a file when a process is "
                          "killed or never finalizes",
                          true},
    [PFW_DAMAGE_UNFINISHED] =
        {"unfinished", NULL, "unfinished",
         "the object around traceEvents is never closed, so later events may be missing", false},
};

void pfw_damage_add(pfw_damage *damage, pfw_damage_place place)
{
    if (damage->counts[place.kind]++ < PFW_DAMAGE_PLACES)
        pfw_buf_add(&damage->places, &place, sizeof place);
}

bool pfw_damage_any(const pfw_damage *damage)
{
    return damage->places.size > 0;
}

void pfw_damage_cut(pfw_damage *damage, uint64_t row)
{
    pfw_damage_place *places = PFW_ITEMS(&damage->places, pfw_damage_place);
    size_t count = PFW_LENGTH(&damage->places, pfw_damage_place), kept = 0;
    memset(damage->counts, 0, sizeof damage->counts);
    for (size_t i = 0; i < count; i++) {
        if (places[i].row < row) {
            damage->counts[places[i].kind]++;
            places[kept++] = places[i];
        }
    }
    damage->places.size = kept * sizeof *places;
}

const char *pfw_damage_name(pfw_damage_kind kind)
{
    return kinds[kind].name;
}

const char *pfw_damage_cause(pfw_damage_kind kind)
{
    return kinds[kind].cause;
}

bool pfw_damage_loses(pfw_damage_kind kind)
{
    return kinds[kind].loses;
}

void pfw_damage_describe(const pfw_damage *damage, pfw_damage_kind kind, pfw_buf *out)
{
    enum { LINES_SHOWN = 5 };
    uint64_t count = damage->counts[kind], shown = 0;
    if (kinds[kind].counted)
        pfw_buf_printf(out, "%" PRIu64 " %s%s ", count, kinds[kind].counted, pfw_plural(count));
    pfw_buf_string(out, kinds[kind].outcome);

    const pfw_damage_place *places = PFW_ITEMS(&damage->places, pfw_damage_place);
    size_t known = kind == PFW_DAMAGE_EMPTY ? 0 : PFW_LENGTH(&damage->places, pfw_damage_place);
    for (size_t i = 0; i < known && shown < LINES_SHOWN; i++)
        if (places[i].kind == kind)
            pfw_buf_printf(out, "%s%" PRIu64, shown++ ? ", " : " (line ", places[i].line);
    if (shown)
        pfw_buf_string(out, shown < count ? ", ...)" : ")");
    pfw_buf_printf(out, ": %s", kinds[kind].cause);
}
