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
    return statement->family_size < statement->key.size;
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
    if (!own)
        return;
    renew_stamp(stated);
    if (names_host(statement)) {
        note(stated, family_of(statement), statement->value);
    } else {
        own->hostless_value = own->value;
        own->hostless_time = own->time;
    }
}

/* Notes a statement that is about no process, and returns whether it is news. */
static bool define(pfw_stated *stated, const pfw_statement *statement)
{
    pfw_definition_news news =
        pfw_digests_add(&stated->defined, pfw_digest_key(0, statement->key), statement->value);
    stated->failed |= news == PFW_DIGEST_NO_MEMORY;
    if (news > PFW_FIRST_NAME)
        renew_stamp(stated);
    return news != PFW_SAME_NAME;
}

void pfw_stated_reset(pfw_stated *stated)
{
    pfw_stated_free(stated);
    renew_stamp(stated);
}

void pfw_stated_free(pfw_stated *stated)
{
    pfw_digests_free(&stated->defined);
    pfw_map_free(&stated->said);
    pfw_map_free(&stated->values);
}

void pfw_write_line(pfw_stated *stated, const pfw_line *line, const char *text,
                    void (*write)(void *state, pfw_text record), void *state)
{
    for (uint32_t i = 0; i < line->need_count; i++) {
        pfw_statement *statement = line->needs[i];
        if (statement->holds_at == stated->stamp)
            continue;
        if (statement->family_size ? !holds(stated, statement) : define(stated, statement)) {
            write(state, statement->record);
            if (statement->family_size)
                say(stated, statement);
        }
        statement->holds_at = stated->stamp;
    }
    write(state, (pfw_text){text, line->size});
    if (line->says && line->says->family_size)
        say(stated, line->says);
    else if (line->says)
        define(stated, line->says);
}

/* ---- Lines that wait ---- */

/* After the statements come those that are NULL here, each as its key, value and record; and then
 * the text. The last statement is what the line says, if it says any. */
typedef struct {
    uint32_t need_count;
    bool is_event, says;
    pfw_statement *statements[];
} packed_line;

/* A lasting copy; or NULL, if the line is to carry the statement itself. */
static pfw_statement *keep(pfw_waiting_lines *waiting, pfw_statement *statement)
{
    enum { MOST_KEPT_BYTES = 8 << 20 };
    if (statement->kept)
        return statement->kept;
    pfw_map *statements = &waiting->statements;
    /* A statement's value follows its key. */
    pfw_text both =
        pfw_text_between(statement->key.data, statement->value.data + statement->value.size);
    bool has_room = statement->family_size || statements->arena.size < MOST_KEPT_BYTES;
    pfw_entry *entry = has_room ? pfw_map_put(statements, both, sizeof(pfw_statement))
                                : pfw_map_find(statements, both);
    waiting->packed.failed |= has_room && !entry;
    if (!entry)
        return NULL;
    pfw_statement *kept = PFW_VALUE(entry, pfw_statement);
    if (!kept->record.data) {
        *kept = *statement;
        kept->key.data = entry->key.data;
        kept->value.data = entry->key.data + (statement->value.data - both.data);
        if (statement->record.data)
            waiting->packed.failed |=
                !(kept->record = pfw_arena_copy(&statements->arena, statement->record)).data;
    }
    return statement->kept = kept;
}

pfw_text pfw_pack_line(pfw_waiting_lines *waiting, const pfw_line *line, const char *text)
{
    pfw_buf *out = &waiting->packed;
    size_t count = line->need_count + (line->says != NULL);
    out->size = 0;
    packed_line *item = (void *)pfw_buf_room(out, sizeof *item + count * sizeof(pfw_statement *));
    if (!item)
        return (pfw_text){0};
    memset(item, 0, sizeof *item);
    item->need_count = line->need_count;
    item->is_event = line->is_event;
    item->says = line->says;
    out->size = sizeof *item + count * sizeof(pfw_statement *);
    for (size_t i = 0; i < count; i++) {
        pfw_statement *statement = i < line->need_count ? line->needs[i] : line->says;
        if ((PFW_ITEMS(out, packed_line)->statements[i] = keep(waiting, statement)))
            continue;
        pfw_put_text(out, statement->key);
        pfw_put_text(out, statement->value);
        pfw_put_text(out, statement->record);
    }
    pfw_buf_add(out, text, line->size);
    return out->failed ? (pfw_text){0} : pfw_buf_view(out);
}

const char *pfw_unpack_line(pfw_waiting_lines *waiting, pfw_text packed, pfw_line *line)
{
    const packed_line *item = (const void *)packed.data;
    size_t count = item->need_count + item->says;
    waiting->packed.size = 0;
    pfw_statement **statements = (void *)pfw_buf_room(
        &waiting->packed, count * (sizeof(pfw_statement *) + sizeof(pfw_statement)));
    if (!statements)
        return NULL;
    pfw_statement *carried = (void *)(statements + count);
    pfw_cursor in = pfw_cursor_on(
        pfw_text_between((const char *)&item->statements[count], packed.data + packed.size));
    for (size_t i = 0; i < count; i++) {
        if ((statements[i] = item->statements[i]))
            continue;
        carried[i] = (pfw_statement){.key = pfw_get_text(&in)};
        carried[i].value = pfw_get_text(&in);
        carried[i].record = pfw_get_text(&in);
        statements[i] = &carried[i];
    }
    *line = (pfw_line){.size = (uint32_t)pfw_cursor_left(&in),
                       .need_count = item->need_count,
                       .needs = statements,
                       .says = item->says ? statements[item->need_count] : NULL,
                       .is_event = item->is_event};
    return in.p;
}

void pfw_waiting_lines_free(pfw_waiting_lines *waiting)
{
    pfw_map_free(&waiting->statements);
    pfw_buf_free(&waiting->packed);
}
