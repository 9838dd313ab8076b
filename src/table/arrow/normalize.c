/* normalize.c - the canonical columns that DFAnalyzer reads; docs/arrow.md defines them. */
#include "event/calls.h"
#include "event/times.h"
#include "table/arrow/columns.h"

const pfw_fixed_column pfw_normalized_columns[] = {
    {"type", false},   {"cat", true},   {"name", true},      {"pid", false},      {"tid", false},
    {"hash", true},    {"value", true}, {"host_hash", true}, {"file_hash", true}, {"epoch", false},
    {"step", false},   {"ts", false},   {"dur", false},      {"te", false},       {"trange", false},
    {"io_cat", false}, {"size", false}, {"offset", false},   {"image_id", false}, {NULL, false},
};

enum { EVENT, FILE_HASH, HOST_HASH, STRING_HASH, METADATA, PROCESS, COUNTER, SYSTEM_COUNTER };
enum { IO_READ = 1, IO_WRITE, IO_METADATA, IO_PROCESS, IO_IPC, IO_OTHER, IO_SYNC };

typedef struct {
    pfw_events *events;
    const pfw_shape *shape;
    pfw_buf *sources;
} resolver;

/* A value made from up to three others. */
typedef struct {
    pfw_chunk *chunk;
    pfw_binding first, second;
    int64_t least;
    pfw_binding third;
} recipe;

static pfw_value first_of(const recipe *r, uint32_t row)
{
    return pfw_binding_get(&r->first, r->chunk, row);
}

/* Computes once if the inputs are constants. */
static pfw_binding derive(pfw_value (*compute)(void *, uint32_t), recipe r)
{
    if (r.first.type == PFW_BOUND_CONSTANT && r.second.type == PFW_BOUND_CONSTANT &&
        r.third.type == PFW_BOUND_CONSTANT)
        return pfw_bind_constant(compute(&r, 0));
    return pfw_bind_function(r.chunk, compute, &r, sizeof r);
}

static pfw_value at_least(void *state, uint32_t row)
{
    const recipe *r = state;
    int64_t number;
    return pfw_value_as_integer(first_of(r, row), &number) && number >= r->least
               ? pfw_fixed_value(number, 0)
               : PFW_NO_VALUE;
}

/* The first, unless the second names an open. */
static pfw_value image_size(void *state, uint32_t row)
{
    const recipe *r = state;
    char room[PFW_NUMBER_TEXT];
    pfw_text name = pfw_value_text(pfw_binding_get(&r->second, r->chunk, row), room);
    return memmem(name.data, name.size, "open", 4) ? PFW_NO_VALUE : at_least(state, row);
}

/* The first if the second names a read or a write, else the third. */
static pfw_value call_size(void *state, uint32_t row)
{
    const recipe *r = state;
    char room[PFW_NUMBER_TEXT];
    pfw_value kind = pfw_io_kind_of(pfw_binding_get(&r->second, r->chunk, row));
    return pfw_text_among(pfw_value_text(kind, room), "read write")
               ? at_least(state, row)
               : pfw_binding_get(&r->third, r->chunk, row);
}

static pfw_value lower_case(void *state, uint32_t row)
{
    const recipe *r = state;
    pfw_value value = first_of(r, row);
    char *text = value.kind == PFW_STRING ? pfw_chunk_alloc(r->chunk, value.size) : NULL;
    for (uint32_t i = 0; text && i < value.size; i++)
        text[i] = (char)(value.text[i] | (pfw_is_letter(value.text[i]) ? 0x20 : 0));
    return text ? pfw_text_value(PFW_STRING, (pfw_text){text, value.size}) : value;
}

static pfw_value io_category(void *state, uint32_t row)
{
    char room[PFW_NUMBER_TEXT], name_room[PFW_NUMBER_TEXT];
    pfw_value name = first_of(state, row);
    pfw_text kind = pfw_value_text(pfw_io_kind_of(name), room),
             call = pfw_value_text(name, name_room);
    int category = IO_OTHER;
    if (kind.size)
        category = pfw_text_is(kind, "read")    ? IO_READ
                   : pfw_text_is(kind, "write") ? IO_WRITE
                   : pfw_text_is(kind, "sync")  ? IO_SYNC
                                                : IO_METADATA;
    else if (pfw_text_among(
                 call, "exec execl execlp execv execve execvp exit fork kill pipe wait waitpid"))
        category = IO_PROCESS;
    else if (pfw_text_among(
                 call, "msgctl msgget msgrcv msgsnd semctl semget semop shmat shmctl shmdt shmget"))
        category = IO_IPC;
    return pfw_fixed_value(category, 0);
}

static pfw_binding field(const resolver *l, const char *path)
{
    return pfw_events_bind(l->events, l->shape, pfw_text_of(path));
}

static void add(const resolver *l, pfw_text name, pfw_binding value, bool numeric)
{
    pfw_column_source source = {name, value, numeric, pfw_path_needs(name) == PFW_NEED_TIMES,
                                false};
    if (!pfw_binding_is_missing(&value))
        pfw_buf_add(l->sources, &source, sizeof source);
}

static void add_text(const resolver *l, const char *name, pfw_binding value)
{
    add(l, pfw_text_of(name), value, false);
}

static void add_number(const resolver *l, const char *name, pfw_binding value)
{
    add(l, pfw_text_of(name), value, true);
}

static void add_at_least(const resolver *l, const char *name, pfw_binding value, int64_t least)
{
    add_number(l, name, derive(at_least, (recipe){l->events->chunk, value, .least = least}));
}

/* Copies those of the args that a list of words names. */
static void add_args(const resolver *l, const char *keys)
{
    const pfw_object *record = &l->shape->record;
    const pfw_member *args = pfw_shape_find(l->shape, "args");
    if (!args)
        return;
    for (uint32_t i = (uint32_t)(args - record->members) + 1; i < args->next;
         i = record->members[i].next) {
        pfw_text key = pfw_member_key(record, &record->members[i]);
        if (!pfw_text_among(key, keys))
            continue;
        pfw_binding value = pfw_bind_member(l->events->chunk, l->shape, &record->members[i]);
        add(l, key,
            pfw_path_is_time(key) ? pfw_bind_microseconds(l->events, l->shape, value) : value,
            true);
    }
}

static void add_io(const resolver *l, bool is_libc)
{
    pfw_chunk *chunk = l->events->chunk;
    pfw_binding name = field(l, "name"), total = field(l, "args.size_sum");
    /* Only here does a category count in any case, so "posix" has no derived bytes. */
    bool has_bytes = pfw_shape_is_call(l->shape);
    pfw_binding bytes = has_bytes ? pfw_bind_bytes(l->events, l->shape) : field(l, "args.ret");
    add_number(l, "io_cat",
               is_libc ? derive(io_category, (recipe){chunk, name, .least = 0})
                       : pfw_bind_constant(pfw_fixed_value(IO_OTHER, 0)));
    if (is_libc && has_bytes && pfw_binding_is_missing(&total))
        add_at_least(l, "size", bytes, 1);
    else if (is_libc)
        add_number(l, "size", derive(call_size, (recipe){chunk, bytes, name, 1, total}));
    else if (!pfw_binding_is_missing(&total))
        add_number(l, "size", total);
    else if (pfw_shape_find(l->shape, "args.image_size"))
        add_number(
            l, "size",
            derive(image_size, (recipe){chunk, field(l, "args.image_size"), name, .least = 1}));
    if (is_libc)
        add_at_least(l, "offset", field(l, "args.offset"), 0);
    else
        add_at_least(l, "image_id", field(l, "args.image_idx"), 1);
}

static int type_of(const resolver *l, pfw_role role, pfw_text category)
{
    switch (role) {
    case PFW_ROLE_FILE:
        return FILE_HASH;
    case PFW_ROLE_HOST:
        return HOST_HASH;
    case PFW_ROLE_STRING:
        return STRING_HASH;
    case PFW_ROLE_PROCESS:
        return PROCESS;
    default:
        break;
    }
    char phase = pfw_shape_phase(l->events->chunk, l->shape);
    if (phase == 'C' || phase == 'A')
        return pfw_text_is(category, "sys") ? SYSTEM_COUNTER : COUNTER;
    return phase == 'M' ? METADATA : EVENT;
}

void pfw_list_normalized(pfw_events *events, uint32_t shape, pfw_buf *sources)
{
    const resolver all = {events, events->chunk->shapes[shape], sources}, *l = &all;
    char room[PFW_NUMBER_TEXT];
    pfw_binding cat = derive(lower_case, (recipe){events->chunk, field(l, "cat"), .least = 0});
    pfw_text category =
        pfw_value_text(cat.type == PFW_BOUND_CONSTANT ? cat.value : PFW_NO_VALUE, room);
    int type = type_of(l, events->roles[shape], category);
    bool is_metadata = pfw_role_is_metadata(events->roles[shape]);
    add_number(l, "type", pfw_bind_constant(pfw_fixed_value(type, 0)));
    add_text(l, "cat", cat);
    add_text(l, "name",
             field(l, is_metadata && pfw_shape_find(l->shape, "args.name") ? "args.name" : "name"));
    add_number(l, "pid", pfw_bind_path(events->chunk, l->shape, "pid"));
    add_number(l, "tid", pfw_bind_path(events->chunk, l->shape, "tid"));
    add_text(l, "host_hash", field(l, "args.hhash"));
    add_text(l, "file_hash", field(l, "args.fhash"));
    add_at_least(l, "epoch", field(l, "args.epoch"), 0);
    add_at_least(l, "step", field(l, "args.step"), 0);
    if (is_metadata) {
        add_text(l, type == METADATA ? "value" : "hash", field(l, "args.value"));
        return;
    }
    add_number(l, "ts", field(l, "ts"));
    if (type == SYSTEM_COUNTER) {
        add_args(l, "user_pct system_pct iowait_pct idle_pct irq_pct softirq_pct "
                    "MemAvailable MemFree Cached Dirty Active");
        return;
    }
    add_io(l, pfw_text_among(category, "posix stdio"));
    if (type == COUNTER) {
        add_args(l, "count dur dft_cnt flags whence count_min count_max count_sum dur_min dur_max "
                    "dur_sum offset_min offset_max offset_sum ret_min ret_max ret_sum whence_min "
                    "whence_max whence_sum");
        return;
    }
    add_number(l, "dur", field(l, "dur"));
    add_number(l, "te", pfw_bind_end_time(events, l->shape));
}
