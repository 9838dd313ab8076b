#include "output/chrome_processes.h"

#include <inttypes.h>

#include "event/context.h"
#include "json/writer.h"

/* A tag is TAG_START, its kind, and fields that each end with FIELD_END. JSON has neither byte. */
enum { TAG_START = '\x01', FIELD_END = '\x1f', FIELDS_AT = 2 };

/* The origin is 'h' and a host, or 'f' and a file. The pid is JSON, and the rest are escaped. */
enum { ORIGIN, PID, RANK, PROGRAM, FIELDS };

typedef struct pfw_chrome_process {
    pfw_text fields[FIELDS];
    pfw_text pid; /* in the output */
    pfw_text stated_rank;
    bool is_moved, has_events, is_named, has_stated_origin;
} process;

static void put_field(pfw_value value, pfw_buf *out)
{
    char room[PFW_NUMBER_TEXT];
    if (pfw_value_exists(value))
        pfw_json_escape(out, pfw_value_text(value, room));
    pfw_buf_char(out, FIELD_END);
}

void pfw_put_tag(pfw_tag_kind kind, const pfw_process_tag *tag, pfw_buf *out)
{
    char start[] = {TAG_START, (char)kind, tag->host.kind == PFW_NESTED ? 'f' : 'h'};
    pfw_buf_add(out, start, sizeof start);
    put_field(tag->host, out);
    pfw_value number = pfw_value_as_number(tag->pid);
    if (pfw_value_exists(tag->pid))
        pfw_value_write_json(pfw_value_exists(number) ? number : tag->pid, out);
    pfw_buf_char(out, FIELD_END);
    put_field(tag->rank, out);
    put_field(tag->program, out);
}

/* Returns the record. */
static pfw_text read_tag(pfw_text line, pfw_text fields[FIELDS])
{
    const char *p = line.data + FIELDS_AT, *end = line.data + line.size;
    for (size_t i = 0; i < FIELDS; i++) {
        fields[i] = pfw_text_between(p, memchr(p, FIELD_END, (size_t)(end - p)));
        p += fields[i].size + 1;
    }
    return pfw_text_between(p, end);
}

static bool has_tag(pfw_text line)
{
    return line.size && *line.data == TAG_START;
}

pfw_text pfw_without_tag(pfw_text line)
{
    pfw_text fields[FIELDS];
    return has_tag(line) ? read_tag(line, fields) : line;
}

void pfw_put_with_pid(pfw_text record, pfw_text pid, pfw_buf *members, pfw_buf *out)
{
    pfw_object object;
    if (pfw_json_read(record, members, &object) != PFW_JSON_OK) {
        out->failed = true; /* the record is valid, so memory ran out */
        return;
    }
    const pfw_member *old = pfw_json_find(&object, NULL, pfw_text_of("pid"));
    size_t quotes = old && old->type == PFW_JSON_STRING;
    size_t from = old ? old->value_at - quotes : 1;
    size_t to = old ? old->value_at + old->value_size + quotes : 1;
    pfw_buf_add(out, record.data, from);
    pfw_buf_string(out, old ? "" : "\"pid\":");
    pfw_buf_text(out, pid);
    pfw_buf_string(out, old ? "" : ",");
    pfw_buf_add(out, record.data + to, record.size - to);
}

static void keep(pfw_chrome_processes *all, pfw_text *kept, pfw_text text)
{
    if (pfw_text_equal(*kept, text))
        return;
    pfw_text copy = text.size ? pfw_arena_copy(&all->processes.arena, text) : pfw_text_of("");
    all->failed |= !copy.data;
    *kept = copy.data ? copy : *kept;
}

/* NULL if out of memory. */
static process *add_process(pfw_chrome_processes *all, const pfw_text fields[FIELDS])
{
    process *p = pfw_arena_zero(&all->processes.arena, sizeof *p);
    if (!p)
        return NULL;
    keep(all, &p->fields[ORIGIN], fields[ORIGIN]);
    keep(all, &p->fields[PID], fields[PID]);
    char room[PFW_NUMBER_TEXT];
    pfw_text pid = fields[PID];
    while (pfw_map_find(&all->pids, pid)) {
        pid = (pfw_text){room,
                         pfw_format_fixed(PFW_FIRST_SPARE_PID + (int64_t)all->spares++, 0, room)};
        p->is_moved = true;
    }
    keep(all, &p->pid, pid);
    pfw_buf_add(&all->order, (void *)&p, sizeof(process *));
    return pfw_map_put(&all->pids, pid, 0) && !all->order.failed ? p : NULL;
}

static process **slot(pfw_map *map, const pfw_text fields[FIELDS], size_t last_field)
{
    pfw_text key =
        pfw_text_between(fields[ORIGIN].data, fields[last_field].data + fields[last_field].size);
    pfw_entry *entry = pfw_map_put(map, key, sizeof(process *));
    return entry ? (process **)pfw_entry_value(entry) : NULL;
}

/* A record may come before its rank is known, so only two known ranks tell processes apart. */
static process *find_process(pfw_chrome_processes *all, const pfw_text fields[FIELDS])
{
    process **latest = slot(&all->latest, fields, PID);
    process **own = fields[RANK].size ? slot(&all->processes, fields, RANK) : latest;
    if (!latest || !own)
        return NULL;
    if (!*own)
        *own = *latest && !(*latest)->fields[RANK].size ? *latest : add_process(all, fields);
    *latest = *own;
    for (size_t i = RANK; *own && i < FIELDS; i++)
        if (fields[i].size)
            keep(all, &(*own)->fields[i], fields[i]);
    return *own;
}

static void write_built(pfw_chrome_processes *all)
{
    all->failed |= all->record.failed;
    if (!all->failed)
        all->write(all->state, pfw_buf_view(&all->record));
    all->record.size = 0;
}

/* Leaves args open. */
static void begin_record(const char *name, const process *p, bool is_fact, pfw_buf *out)
{
    pfw_buf_printf(out, "{\"name\":\"%s\"%s", name, is_fact ? ",\"cat\":\"dftracer\"" : "");
    for (int is_tid = 0; p->pid.size && is_tid <= is_fact; is_tid++) {
        pfw_json_key(out, is_tid ? "tid" : "pid");
        pfw_buf_text(out, p->pid);
    }
    pfw_buf_string(out, ",\"ph\":\"M\",\"args\":{");
}

static void state_fact(pfw_chrome_processes *all, const process *p, const char *record,
                       const char *name, pfw_text value)
{
    pfw_buf *out = &all->record;
    begin_record(record, p, true, out);
    pfw_json_put_string(out, "name", name);
    pfw_buf_string(out, value.size ? ",\"value\":\"" : ",\"value\":null");
    pfw_buf_text(out, value);
    pfw_buf_string(out, value.size ? "\"}}" : "}}");
    write_built(all);
}

static bool has_host(const process *p)
{
    return *p->fields[ORIGIN].data == 'h';
}

static pfw_text origin_of(const process *p)
{
    return (pfw_text){p->fields[ORIGIN].data + 1, p->fields[ORIGIN].size - 1};
}

static void state_origin(pfw_chrome_processes *all, process *p)
{
    if (!p->has_stated_origin)
        state_fact(all, p, "CM", has_host(p) ? PFW_HOST_SETTING : PFW_FILE_SETTING, origin_of(p));
    p->has_stated_origin = true;
}

/* Says what a reader needs to give the next event the host and the rank that it had. */
static void state_facts(pfw_chrome_processes *all, process *p, pfw_tag_kind kind, pfw_text rank)
{
    bool is_copy = all->additions == PFW_ADD_ORIGINS;
    if (kind == PFW_TAG_HOSTLESS_EVENT && (is_copy || has_host(p)))
        state_origin(all, p);
    if (!pfw_text_equal(p->stated_rank, rank) && (is_copy || rank.size)) {
        state_fact(all, p, "PR", "rank", rank);
        keep(all, &p->stated_rank, rank);
    }
}

void pfw_chrome_write(pfw_chrome_processes *all, pfw_text line)
{
    if (!has_tag(line)) {
        all->write(all->state, line);
        return;
    }
    pfw_text fields[FIELDS], record = read_tag(line, fields);
    pfw_text tag = pfw_text_between(line.data + FIELDS_AT, record.data);
    if (!pfw_text_equal(tag, pfw_buf_view(&all->last_tag))) {
        all->last = find_process(all, fields);
        all->last_tag.size = 0;
        pfw_buf_text(&all->last_tag, tag);
    }
    process *p = all->last;
    all->failed |= !p || all->last_tag.failed;
    if (!p || all->failed)
        return;
    pfw_tag_kind kind = (pfw_tag_kind)line.data[1];
    bool is_event = kind == PFW_TAG_EVENT || kind == PFW_TAG_HOSTLESS_EVENT;
    p->has_events |= is_event;
    p->is_named |= kind == PFW_TAG_PROCESS_NAME;
    if (kind == PFW_TAG_RANK)
        keep(all, &p->stated_rank, fields[RANK]);
    if (is_event && all->additions >= PFW_ADD_FACTS)
        state_facts(all, p, kind, fields[RANK]);
    else if (all->additions == PFW_ADD_ORIGINS && !has_host(p) && p->pid.size)
        state_origin(all, p); /* else a thread's name would be of the copy, and its events not */
    if (!p->is_moved) {
        all->write(all->state, record);
        return;
    }
    pfw_put_with_pid(record, p->pid, &all->members, &all->record);
    write_built(all);
}

static void put_part(const char *label, pfw_text text, pfw_buf *out)
{
    if (!text.size || out->failed)
        return;
    pfw_buf_string(out, pfw_text_ends(pfw_buf_view(out), ":\"") ? "" : ", ");
    pfw_buf_string(out, label);
    pfw_buf_text(out, text);
}

static pfw_text last_component(pfw_text path)
{
    const char *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
    return slash ? pfw_text_between(slash + 1, path.data + path.size) : path;
}

/* Such as "rank 3, python", and once any pids have clashed, "rank 3, python, node1, pid 42". A
 * process that has its own name gets this as a label. */
static void write_name(pfw_chrome_processes *all, const process *p)
{
    pfw_buf *out = &all->record;
    begin_record(p->is_named ? "process_labels" : "process_name", p, false, out);
    pfw_buf_string(out, p->is_named ? "\"labels\":\"" : "\"name\":\"");
    put_part("rank ", p->fields[RANK], out);
    put_part("", last_component(p->fields[PROGRAM]), out);
    if (all->spares) {
        pfw_text pid = p->fields[PID];
        put_part("", last_component(origin_of(p)), out);
        if (pfw_text_starts(pid, "\""))
            put_part("", (pfw_text){pid.data + 1, pid.size - 2}, out);
        else if (pfw_is_number(pid))
            put_part("pid ", pid, out);
    }
    pfw_buf_string(out, "\"}}");
    write_built(all);
}

void pfw_chrome_write_names(pfw_chrome_processes *all)
{
    for (size_t i = 0; all->additions && !all->failed && i < PFW_LENGTH(&all->order, process *);
         i++) {
        const process *p = PFW_ITEMS(&all->order, process *)[i];
        bool is_known = p->fields[RANK].size || p->fields[PROGRAM].size;
        if (p->has_events && (all->spares || (is_known && !p->is_named)))
            write_name(all, p);
    }
    all->order.size = 0;
}

void pfw_chrome_processes_free(pfw_chrome_processes *all)
{
    pfw_map_free(&all->processes);
    pfw_map_free(&all->latest);
    pfw_map_free(&all->pids);
    pfw_buf *buffers[] = {&all->order, &all->last_tag, &all->record, &all->members};
    for (size_t i = 0; i < PFW_COUNT(buffers); i++)
        pfw_buf_free(buffers[i]);
}
