#include "output/chrome_counters.h"

#include "event/events.h"
#include "json/writer.h"

typedef struct {
    pfw_object record;
    pfw_value file_name;
    pfw_buf series, labels, id;
} counter;

static const pfw_member *find(const counter *c, const char *key)
{
    return pfw_json_find(&c->record, NULL, pfw_text_of(key));
}

static pfw_text text_of(const counter *c, const pfw_member *member)
{
    return member ? pfw_member_value(&c->record, member) : pfw_text_of("");
}

static void put_member(const counter *c, const char *prefix, const pfw_member *member, pfw_buf *out)
{
    size_t quotes = member->type == PFW_JSON_STRING;
    pfw_buf_string(out, pfw_text_ends(pfw_buf_view(out), "{") ? "\"" : ",\"");
    pfw_buf_string(out, prefix);
    pfw_buf_text(out, pfw_member_key(&c->record, member));
    pfw_buf_string(out, "\":");
    pfw_buf_add(out, c->record.text + member->value_at - quotes, member->value_size + 2 * quotes);
}

/* Takes text that is escaped already. */
static void add_to_id(counter *c, const char *label, pfw_text text)
{
    if (!text.size)
        return;
    pfw_buf_string(&c->id, c->id.size ? " " : "");
    pfw_buf_string(&c->id, label);
    pfw_buf_text(&c->id, text);
}

static bool is_scalar(const pfw_member *member)
{
    return member && (member->type == PFW_JSON_STRING || member->type == PFW_JSON_NUMBER);
}

static void add_label(counter *c, const pfw_member *member)
{
    pfw_text key = pfw_member_key(&c->record, member);
    bool is_taken = pfw_json_find(&c->record, NULL, key) ||
                    pfw_text_among(key, "name cat ph pid tid ts tts dur tdur id id2 s bp scope");
    put_member(c, is_taken ? "arg_" : "", member, &c->labels);
    if (pfw_text_is(key, "fhash") && pfw_value_exists(c->file_name)) {
        pfw_text name = {c->file_name.text, c->file_name.size};
        pfw_buf_string(&c->id, c->id.size ? " " : "");
        pfw_json_escape(&c->id, name);
        if (!find(c, "fname") && !find(c, "args.fname")) {
            pfw_json_key(&c->labels, "fname");
            pfw_json_string(&c->labels, name);
        }
    } else if (is_scalar(member) && !pfw_text_among(key, "hhash hostname")) {
        add_to_id(c, "", text_of(c, member));
    }
}

static void sort_args(counter *c, const pfw_member *args)
{
    const pfw_member *members = c->record.members;
    for (const pfw_member *m = args + 1; m < members + args->next; m = members + m->next) {
        pfw_text key = pfw_member_key(&c->record, m);
        if (is_scalar(m) && pfw_is_number(text_of(c, m)) && !pfw_path_is_hash(key) &&
            !pfw_text_is(key, "hostname"))
            put_member(c, "", m, &c->series);
        else
            add_label(c, m);
    }
}

static void put_counter(counter *c, pfw_buf *out)
{
    const pfw_member *args = find(c, "args"), *id = find(c, "id");
    const pfw_member *cat = find(c, "cat"), *tid = find(c, "tid");
    if (is_scalar(id))
        add_to_id(c, "", text_of(c, id));
    size_t own_size = c->id.size;
    if (is_scalar(cat))
        add_to_id(c, "", text_of(c, cat));
    if (is_scalar(tid) && !pfw_text_equal(text_of(c, tid), text_of(c, find(c, "pid"))))
        add_to_id(c, "tid ", text_of(c, tid));
    pfw_buf_char(&c->series, '{');
    if (args && args->type == PFW_JSON_OBJECT)
        sort_args(c, args);
    /* With numbers alone it follows the format, in which a counter belongs to its process. */
    if (!c->labels.size)
        c->id.size = id && id->type == PFW_JSON_STRING ? 0 : own_size; /* such an id stays put */

    pfw_buf_char(out, '{');
    for (uint32_t i = 0; c->record.members && i < c->record.count; i = c->record.members[i].next) {
        const pfw_member *member = &c->record.members[i];
        if (member != args && (member != id || !c->id.size))
            put_member(c, "", member, out);
    }
    if (c->id.size) {
        pfw_buf_string(out, ",\"id\":\"");
        pfw_buf_text(out, pfw_buf_view(&c->id));
        pfw_buf_char(out, '"');
    }
    pfw_buf_text(out, pfw_buf_view(&c->labels));
    pfw_json_key(out, "args");
    pfw_buf_text(out, pfw_buf_view(&c->series));
    pfw_buf_string(out, "}}");
}

bool pfw_rewrite_counter(pfw_buf *out, size_t start, pfw_value file_name)
{
    counter c = {.file_name = file_name};
    pfw_buf text = {0}, members = {0};
    if (!out->failed)
        pfw_buf_add(&text, out->data + start, out->size - start);
    bool ok = pfw_json_read(pfw_buf_view(&text), &members, &c.record) == PFW_JSON_OK;
    if (ok) {
        out->size = start;
        put_counter(&c, out);
    }
    pfw_buf *working[] = {&text, &members, &c.series, &c.labels, &c.id};
    for (size_t i = 0; i < PFW_COUNT(working); i++) {
        ok &= !working[i]->failed;
        pfw_buf_free(working[i]);
    }
    return ok;
}
