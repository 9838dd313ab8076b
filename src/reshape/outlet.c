#include "reshape/outlet.h"

enum { MEMBER_BYTES = 1 << 20 };

/*
 * What was last said under a key. A reader takes a process's fact from the latest record
 * for that host or for no host; and for a record with no host, from the latest for any.
 */
typedef struct {
    pfw_text value;
    uint64_t time;
    pfw_text hostless_value; /* in a family's entry */
    uint64_t hostless_time;
} meaning;

/* Statements go to many outlets, so no two of those may share a stamp. */
static void renew_stamp(pfw_outlet *outlet)
{
    outlet->stamp = ++outlet->stage->stamps;
}

static const meaning *meaning_of(const pfw_outlet *outlet, pfw_text key)
{
    static const meaning none;
    const pfw_entry *entry = pfw_map_find(&outlet->said, key);
    return entry ? PFW_VALUE(entry, meaning) : &none;
}

static bool names_host(const pfw_statement *statement)
{
    return statement->family_size && statement->family_size < statement->key.size;
}

static pfw_text family_of(const pfw_statement *statement)
{
    return (pfw_text){statement->key.data, statement->family_size};
}

static bool holds(const pfw_outlet *outlet, const pfw_statement *statement)
{
    const meaning *own = meaning_of(outlet, statement->key);
    const meaning *family = names_host(statement) ? meaning_of(outlet, family_of(statement)) : NULL;
    if (family && family->hostless_time > own->time)
        return pfw_text_equal(family->hostless_value, statement->value);
    return own->time ? pfw_text_equal(own->value, statement->value) : statement->is_default;
}

static meaning *note(pfw_outlet *outlet, pfw_text key, pfw_text value)
{
    pfw_entry *entry = pfw_map_put(&outlet->said, key, sizeof(meaning));
    meaning *m = entry ? PFW_VALUE(entry, meaning) : NULL;
    if (m && (!m->time || !pfw_text_equal(m->value, value))) {
        /* Values are kept once, since a sorted merge may go back and forth between two. */
        pfw_entry *kept = pfw_map_put(&outlet->values, value, 0);
        if (m->time)
            renew_stamp(outlet);
        m->value = kept ? kept->key : m->value;
        m = kept ? m : NULL;
    }
    outlet->pending.failed |= !m;
    if (m)
        m->time = ++outlet->clock;
    return m;
}

static void say(pfw_outlet *outlet, const pfw_statement *statement)
{
    meaning *own = note(outlet, statement->key, statement->value);
    if (!statement->family_size || !own)
        return;
    renew_stamp(outlet);
    if (names_host(statement)) {
        note(outlet, family_of(statement), statement->value);
    } else {
        own->hostless_value = own->value;
        own->hostless_time = own->time;
    }
}

static void add_record(pfw_outlet *outlet, pfw_text record)
{
    if (outlet->as_chrome)
        pfw_buf_string(&outlet->pending, outlet->lines > 1 ? ",\n" : "\n");
    pfw_buf_text(&outlet->pending, record);
    pfw_buf_add(&outlet->pending, "\n", !outlet->as_chrome);
    outlet->lines++;
}

static pfw_status submit(pfw_outlet *outlet, bool is_last, pfw_error *err)
{
    pfw_destination to = pfw_destination_of(outlet->file, outlet->gzip, is_last);
    XXH3_64bits_update(outlet->hasher, outlet->pending.data, outlet->pending.size);
    outlet->bytes += outlet->pending.size;
    return pfw_packer_submit(outlet->stage->packer, &to, &outlet->pending, err);
}

pfw_status pfw_outlet_open(pfw_outlet *outlet, const char *name, pfw_error *err)
{
    if (!outlet->hasher && !(outlet->hasher = XXH3_createState()))
        return pfw_fail_memory(err);
    XXH3_64bits_reset(outlet->hasher);
    pfw_map_free(&outlet->said);
    pfw_map_free(&outlet->values);
    renew_stamp(outlet);
    outlet->lines = 1;
    outlet->events = outlet->bytes = 0;
    pfw_buf_string(&outlet->pending, outlet->as_chrome ? "{\"traceEvents\":[" : "[\n");
    return pfw_stage_add(outlet->stage, name, &outlet->file, err);
}

pfw_status pfw_outlet_write(pfw_outlet *outlet, const pfw_line *line, const char *text,
                            pfw_error *err)
{
    for (uint32_t i = 0; i < line->need_count; i++) {
        pfw_statement *statement = line->needs[i];
        if (statement->holds_at != outlet->stamp && !holds(outlet, statement)) {
            add_record(outlet, statement->record);
            say(outlet, statement);
        }
        statement->holds_at = outlet->stamp;
    }
    add_record(outlet, (pfw_text){text, line->size});
    if (line->says)
        say(outlet, line->says);
    outlet->events += line->is_event;
    return outlet->pending.size >= MEMBER_BYTES || outlet->pending.failed
               ? submit(outlet, false, err)
               : PFW_OK;
}

pfw_status pfw_outlet_close(pfw_outlet *outlet, pfw_error *err)
{
    if (!outlet->file)
        return PFW_OK;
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
    pfw_map_free(&outlet->said);
    pfw_map_free(&outlet->values);
}
