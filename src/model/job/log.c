#include "model/job/log.h"

void pfw_log_put(pfw_buf *log, const pfw_log_entry *entry)
{
    pfw_put_varint(log, entry->kind);
    pfw_put_text(log, entry->process.size ? entry->process : pfw_text_of(""));
    pfw_put_signed(log, entry->rank);
    pfw_put_signed(log, entry->time);
    pfw_put_words(log, entry->numbers, sizeof entry->numbers);
    for (size_t i = 0; i < PFW_COUNT(entry->texts); i++)
        pfw_put_text(log, entry->texts[i].size ? entry->texts[i] : pfw_text_of(""));
}

pfw_log_entry pfw_log_get(pfw_cursor *in)
{
    pfw_log_entry entry = {.kind = (pfw_log_kind)pfw_get_at_most(in, PFW_LOG_WORLD)};
    entry.process = pfw_get_text(in);
    entry.rank = pfw_get_signed(in);
    entry.time = pfw_get_signed(in);
    pfw_get_words(in, entry.numbers, sizeof entry.numbers);
    for (size_t i = 0; i < PFW_COUNT(entry.texts); i++)
        entry.texts[i] = pfw_get_text(in);
    return entry;
}
