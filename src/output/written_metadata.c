#include "output/written_metadata.h"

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

/* Statements go to many files, so no two of those may share a stamp. */
static void renew_stamp(pfw_stated *stated)
{
    stated->stamp = ++*stated->stamps;
}

static const meaning *meaning_of(const pfw_stated *stated, pfw_text key)
{
    static const meaning none;
    const pfw_entry *entry = pfw_map_find(&stated->said, key);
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

static bool holds(const pfw_stated *stated, const pfw_statement *statement)
{
    const meaning *own = meaning_of(stated, statement->key);
    const meaning *family = names_host(statement) ? meaning_of(stated, family_of(statement)) : NULL;
    if (family && family->hostless_time > own->time)
        return pfw_text_equal(family->hostless_value, statement->value);
    return own->time ? pfw_text_equal(own->value, statement->value) : statement->is_default;
}

static meaning *note(pfw_stated *stated, pfw_text key, pfw_text value)
{
    pfw_entry *entry = pfw_map_put(&stated->said, key, sizeof(meaning));
    meaning *m = entry ? PFW_VALUE(entry, meaning) : NULL;
    if (m && (!m->time || !pfw_text_equal(m->value, value))) {
        /* Values are kept once, since a sorted merge may go back and forth between two. */
        pfw_entry *kept = pfw_map_put(&stated->values, value, 0);
        if (m->time)
            renew_stamp(stated);
        m->value = kept ? kept->key : m->value;
        m = kept ? m : NULL;
    }
    stated->failed |= !m;
    if (m)
        m->time = ++stated->clock;
    return m;
}

static void say(pfw_stated *stated, const pfw_statement *statement)
{
    meaning *own = note(stated, statement->key, statement->value);
    if (!statement->family_size || !own)
        return;
    renew_stamp(stated);
    if (names_host(statement)) {
        note(stated, family_of(statement), statement->value);
    } else {
        own->hostless_value = own->value;
        own->hostless_time = own->time;
    }
}

void pfw_stated_reset(pfw_stated *stated)
{
    pfw_stated_free(stated);
    renew_stamp(stated);
}

void pfw_stated_free(pfw_stated *stated)
{
    pfw_map_free(&stated->said);
    pfw_map_free(&stated->values);
}

void pfw_write_line(pfw_stated *stated, const pfw_line *line, const char *text,
                    void (*write)(void *state, pfw_text record), void *state)
{
    for (uint32_t i = 0; i < line->need_count; i++) {
        pfw_statement *statement = line->needs[i];
        if (statement->holds_at != stated->stamp && !holds(stated, statement)) {
            write(state, statement->record);
            say(stated, statement);
        }
        statement->holds_at = stated->stamp;
    }
    write(state, (pfw_text){text, line->size});
    if (line->says)
        say(stated, line->says);
}

/* ---- Lines that wait ---- */

/* The statements are followed by the text. */
typedef struct {
    pfw_statement *says;
    uint32_t need_count;
    bool is_event;
    pfw_statement *needs[];
} packed_line;

/* NULL if out of memory. */
static pfw_statement *keep(pfw_map *statements, pfw_statement *statement)
{
    if (statement->kept)
        return statement->kept;
    /* A statement's value follows its key. */
    pfw_text both =
        pfw_text_between(statement->key.data, statement->value.data + statement->value.size);
    pfw_entry *entry = pfw_map_put(statements, both, sizeof(pfw_statement));
    if (!entry)
        return NULL;
    pfw_statement *kept = PFW_VALUE(entry, pfw_statement);
    if (!kept->record.data) {
        *kept = *statement;
        kept->key.data = entry->key.data;
        kept->value.data = entry->key.data + (statement->value.data - both.data);
        if (statement->record.data &&
            !(kept->record = pfw_arena_copy(&statements->arena, statement->record)).data)
            return NULL;
    }
    return statement->kept = kept;
}

size_t pfw_packed_size(const pfw_line *line)
{
    return sizeof(packed_line) + line->need_count * sizeof(pfw_statement *) + line->size;
}

bool pfw_pack_line(pfw_map *kept, const pfw_line *line, const char *text, void *to)
{
    packed_line *item = memset(to, 0, sizeof *item);
    item->need_count = line->need_count;
    item->is_event = line->is_event;
    bool ok = !line->says || (item->says = keep(kept, line->says));
    for (uint32_t i = 0; i < line->need_count; i++)
        ok = (item->needs[i] = keep(kept, line->needs[i])) && ok;
    memcpy((void *)&item->needs[line->need_count], text, line->size);
    return ok;
}

const char *pfw_unpack_line(pfw_text packed, pfw_line *line)
{
    packed_line *item = (packed_line *)packed.data;
    const char *text = (const char *)&item->needs[item->need_count];
    *line = (pfw_line){.size = (uint32_t)(packed.data + packed.size - text),
                       .need_count = item->need_count,
                       .needs = item->needs,
                       .says = item->says,
                       .is_event = item->is_event};
    return text;
}
