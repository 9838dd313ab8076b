#include "input/damage.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"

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
    [PFW_DAMAGE_HEADER] = {"header", "gzip member", "with a corrupt header",
                           "its method, flags or checksum are wrong, though its data was read; "
                           "copy the file again",
                           true},
    [PFW_DAMAGE_UNREADABLE] = {"unreadable", "source", "left out",
                               "it could not be read when the copy was made", true},
};

static void count_place(pfw_damage *damage, const pfw_damage_place *place)
{
    damage->counts[place->kind] += place->inherited ? place->inherited : 1;
    damage->inherited[place->kind] += place->inherited;
}

void pfw_damage_add(pfw_damage *damage, pfw_damage_place place)
{
    if (damage->counts[place.kind] < PFW_DAMAGE_PLACES)
        pfw_buf_add(&damage->places, &place, sizeof place);
    count_place(damage, &place);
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
    memset(damage->inherited, 0, sizeof damage->inherited);
    for (size_t i = 0; i < count; i++) {
        if (places[i].row < row) {
            count_place(damage, &places[i]);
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

bool pfw_damage_ends_early(const pfw_damage *damage)
{
    for (pfw_damage_kind kind = 0; kind < PFW_DAMAGE_KINDS; kind++)
        if (pfw_damage_is_early_end(kind) && damage->counts[kind] > damage->inherited[kind])
            return true;
    return false;
}

void pfw_damage_describe(const pfw_damage *damage, pfw_damage_kind kind, bool is_recent,
                         pfw_buf *out)
{
    enum { LINES_SHOWN = 5 };
    uint64_t count = damage->counts[kind], shown = 0;
    if (damage->inherited[kind])
        pfw_buf_string(out, damage->inherited[kind] == count
                                ? "in what it was copied from, "
                                : "here or in what it was copied from, ");
    if (kinds[kind].counted)
        pfw_buf_printf(out, "%" PRIu64 " %s%s ", count, kinds[kind].counted, pfw_plural(count));
    pfw_buf_string(out, kinds[kind].outcome);

    const pfw_damage_place *places = PFW_ITEMS(&damage->places, pfw_damage_place);
    size_t known = kind == PFW_DAMAGE_EMPTY ? 0 : PFW_LENGTH(&damage->places, pfw_damage_place);
    for (size_t i = 0; i < known && shown < LINES_SHOWN; i++)
        if (places[i].kind == kind && !places[i].inherited)
            pfw_buf_printf(out, "%s%" PRIu64, shown++ ? ", " : " (line ", places[i].line);
    if (shown)
        pfw_buf_string(out, shown < count ? ", ...)" : ")");
    pfw_buf_printf(out, ": %s", kinds[kind].cause);
    if (is_recent && pfw_damage_is_early_end(kind) && count > damage->inherited[kind])
        pfw_buf_string(out, ". It was " PFW_MAY_BE_RUNNING);
}

/* A repaired record is sound in a copy. */
void pfw_losses_add(pfw_losses *losses, const pfw_damage *damage)
{
    for (pfw_damage_kind kind = 0; kind < PFW_DAMAGE_KINDS; kind++)
        losses->counts[kind] += kind == PFW_DAMAGE_REPAIRED ? 0 : damage->counts[kind];
}

bool pfw_losses_any(const pfw_losses *losses)
{
    return memcmp(losses, &(pfw_losses){0}, sizeof *losses) != 0;
}

/* So that sums cannot wrap, and all kinds fit in the text. */
#define MOST_LOSSES UINT64_C(999999999)

const char *pfw_losses_write(const pfw_losses *losses, char out[PFW_LOSSES_TEXT])
{
    char *p = out;
    *p = '\0';
    for (pfw_damage_kind kind = 0; kind < PFW_DAMAGE_KINDS; kind++)
        if (losses->counts[kind])
            p += snprintf(p, (size_t)(out + PFW_LOSSES_TEXT - p), "%s%s=%" PRIu64,
                          p > out ? " " : "", kinds[kind].name,
                          PFW_MIN(losses->counts[kind], MOST_LOSSES));
    return out;
}

pfw_losses pfw_losses_read(pfw_text words)
{
    pfw_losses losses;
    for (pfw_damage_kind kind = 0; kind < PFW_DAMAGE_KINDS; kind++)
        losses.counts[kind] = PFW_MIN(pfw_labelled_number(words, kinds[kind].name), MOST_LOSSES);
    return losses;
}
