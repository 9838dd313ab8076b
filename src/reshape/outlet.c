#include "reshape/outlet.h"

enum { MEMBER_BYTES = 1 << 20 };

static const char *before_record(const pfw_outlet *outlet)
{
    return outlet->as_chrome ? ",\n" : "";
}

static const char *after_record(const pfw_outlet *outlet)
{
    return outlet->as_chrome ? "" : "\n";
}

static void add_record(void *state, pfw_text record)
{
    pfw_outlet *outlet = state;
    if (outlet->as_chrome)
        pfw_buf_string(&outlet->pending, before_record(outlet));
    pfw_buf_text(&outlet->pending, record);
    pfw_buf_add(&outlet->pending, "\n", !outlet->as_chrome);
    outlet->lines++;
}

static pfw_status submit(pfw_outlet *outlet, bool is_last, pfw_error *err)
{
    pfw_destination to = pfw_destination_of(outlet->file, outlet->gzip, is_last);
    XXH3_64bits_update(outlet->hasher, outlet->pending.data, outlet->pending.size);
    outlet->bytes += outlet->pending.size;
    outlet->pending.failed |= outlet->stated.failed;
    return pfw_packer_submit(outlet->set->stage->packer, &to, &outlet->pending, err);
}

pfw_status pfw_outlet_open(pfw_outlet *outlet, const char *name, pfw_error *err)
{
    pfw_outlet_set *set = outlet->set;
    if (!outlet->hasher && !(outlet->hasher = XXH3_createState()))
        return pfw_fail_memory(err);
    XXH3_64bits_reset(outlet->hasher);
    outlet->stated.stamps = &set->stage->stamps;
    pfw_stated_reset(&outlet->stated);
    outlet->part = ++set->parts;
    outlet->events = outlet->bytes = outlet->inputs.size = 0;
    pfw_buf_string(&outlet->pending, outlet->as_chrome ? "{\"traceEvents\":[\n" : "[\n");
    pfw_put_copy_mark(&set->ancestry, outlet->part, &outlet->pending);
    pfw_buf_string(&outlet->pending, after_record(outlet));
    outlet->lines = 2;
    return pfw_stage_add(set->stage, name, &outlet->file, err);
}

pfw_status pfw_outlet_write(pfw_outlet *outlet, const pfw_line *line, const char *text,
                            pfw_error *err)
{
    uint64_t input = outlet->set->input;
    size_t known = PFW_LENGTH(&outlet->inputs, uint64_t);
    if (!known || PFW_ITEMS(&outlet->inputs, uint64_t)[known - 1] != input)
        pfw_buf_add(&outlet->inputs, &input, sizeof input);
    pfw_write_line(&outlet->stated, line, text, add_record, outlet);
    outlet->events += line->is_event;
    return outlet->pending.size >= MEMBER_BYTES || outlet->pending.failed
               ? submit(outlet, false, err)
               : PFW_OK;
}

pfw_status pfw_outlet_close(pfw_outlet *outlet, bool is_last, pfw_error *err)
{
    pfw_outlet_set *set = outlet->set;
    if (!outlet->file)
        return PFW_OK;
    /* The last records get a gzip member of their own, so that a reader can start there. */
    if (outlet->pending.size)
        PFW_TRY(submit(outlet, false, err));
    pfw_part part = {.number = outlet->part,
                     .total = is_last ? set->parts : 0,
                     .offset = outlet->bytes,
                     .files = set->mixes_inputs ? NULL : &outlet->inputs,
                     .before = before_record(outlet),
                     .after = after_record(outlet)};
    for (pfw_damage_kind kind = 0; kind < PFW_DAMAGE_KINDS; kind++)
        part.losses.counts[kind] = set->losses->counts[kind] - outlet->told.counts[kind];
    outlet->told = *set->losses;
    outlet->lines += pfw_put_copy_end(&set->ancestry, &part, &outlet->pending);
    pfw_buf_string(&outlet->pending, outlet->as_chrome ? "\n]}\n" : "]\n");
    pfw_status st = submit(outlet, true, err);
    outlet->digest = XXH3_64bits_digest(outlet->hasher);
    outlet->file = NULL;
    return st;
}

void pfw_outlet_free(pfw_outlet *outlet)
{
    XXH3_freeState(outlet->hasher);
    pfw_buf_free(&outlet->pending);
    pfw_buf_free(&outlet->inputs);
    pfw_stated_free(&outlet->stated);
}
