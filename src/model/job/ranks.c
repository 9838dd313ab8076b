/* ranks.c - fills in the ranks that a scan met too late, or in another file. */
#include "event/names.h"
#include "model/job/log.h"

typedef struct {
    int64_t rank;
    bool is_set, is_disputed;
} declaration;

bool pfw_settle_ranks(const pfw_buf *log, const pfw_buf *ranks, pfw_buf *out, bool *is_certain)
{
    pfw_map declared = {0};
    bool ok = true, lacks_host = false;
    for (pfw_cursor in = pfw_cursor_on(pfw_buf_view(ranks)); ok && pfw_cursor_left(&in);) {
        pfw_log_entry record = pfw_log_get(&in);
        const pfw_entry *entry = pfw_map_put(&declared, record.process, sizeof(declaration));
        if (!(ok = entry))
            break;
        declaration *d = PFW_VALUE(entry, declaration);
        bool differs = d->is_set && d->rank != record.rank;
        *d = (declaration){record.rank, true, d->is_disputed || differs || record.rank < 0};
        lacks_host |= record.numbers[0] != 0;
    }
    *is_certain = true;
    for (pfw_cursor in = pfw_cursor_on(pfw_buf_view(log)); ok && pfw_cursor_left(&in);) {
        pfw_log_entry entry = pfw_log_get(&in);
        if (entry.rank >= PFW_RANK_PENDING - 1) {
            int64_t named = entry.rank - PFW_RANK_PENDING;
            const pfw_entry *found = pfw_map_find(&declared, entry.process);
            const declaration *d = found ? PFW_VALUE(found, declaration) : NULL;
            if (lacks_host || (d && (d->is_disputed || (named >= 0 && named != d->rank))))
                *is_certain = false;
            entry.rank = d ? d->rank : named;
        }
        pfw_log_put(out, &entry);
    }
    pfw_map_free(&declared);
    return ok && !out->failed;
}
