#include "event/calls.h"

/* Where a call's byte count comes from. */
typedef enum { NO_BYTES, FROM_RET, FROM_ITEMS, FROM_RET_LEN, FROM_STR_LEN, ONE_BYTE } measure;

typedef struct {
    const char *kind;
    measure measure;
    const char *names;
} call_family;

static const call_family families[] = {
    {"read", FROM_RET, "read pread readv preadv preadv2 preadvv2 recv recvfrom recvmsg"},
    {"read", FROM_ITEMS, "fread"},
    {"read", FROM_RET_LEN, "fgets"},
    {"read", ONE_BYTE, "fgetc getc"},
    {"write", FROM_RET,
     "write pwrite writev pwritev pwritev2 pwritevv2 sendfile copy_file_range splice "
     "send sendto sendmsg"},
    {"write", FROM_ITEMS, "fwrite"},
    {"write", FROM_STR_LEN, "fputs"},
    {"write", ONE_BYTE, "fputc putc"},
    {"sync", NO_BYTES, "fsync fdatasync msync sync syncfs sync_file_range fflush"},
    {"metadata", NO_BYTES,
     "open openat creat fopen fdopen freopen tmpfile mkstemp close fclose close_range "
     "stat lstat fstat fstatat newfstatat statx xstat lxstat fxstat fxstatat "
     "statfs fstatfs statvfs fstatvfs access faccessat realpath "
     "lseek fseek fseeko ftell ftello rewind fgetpos fsetpos "
     "link linkat symlink symlinkat readlink readlinkat unlink unlinkat remove rename renameat "
     "mkdir mkdirat rmdir opendir fdopendir readdir closedir rewinddir chdir fchdir "
     "mknod xmknod mkfifo chmod fchmod fchmodat chown fchown lchown fchownat umask "
     "utime utimes utimensat futimens truncate ftruncate fallocate posix_fallocate posix_fadvise "
     "fcntl flock dup dup2 dup3 mmap munmap"},
};

enum { LONGEST_NAME = 32 };

/* A name without its decoration: __pread64_chk is pread. Empty if it can be no call's. */
static pfw_text plain_name(pfw_value name, char room[LONGEST_NAME])
{
    static const char *const suffixes[] = {"_chk", "_unlocked", "_2"};
    pfw_text text = {room, 0};
    if (name.kind != PFW_STRING || name.size > LONGEST_NAME)
        return text;
    bool prefixed = pfw_text_starts((pfw_text){name.text, name.size}, "__");
    for (uint32_t i = prefixed ? 2 : 0; i < name.size; i++) {
        if (name.text[i] == '6' && i + 1 < name.size && name.text[i + 1] == '4')
            i++;
        else
            room[text.size++] = name.text[i];
    }
    for (size_t i = 0; i < PFW_COUNT(suffixes); i++)
        if (pfw_text_ends(text, suffixes[i]))
            text.size -= strlen(suffixes[i]);
    return text;
}

static const call_family *family_of(pfw_value name)
{
    char room[LONGEST_NAME];
    pfw_text text = plain_name(name, room);
    for (size_t i = 0; text.size && i < PFW_COUNT(families); i++)
        if (pfw_text_among(text, families[i].names))
            return &families[i];
    return NULL;
}

pfw_call_action pfw_call_action_of(pfw_value name)
{
    static const char *const names[] = {[PFW_DOES_OPEN] =
                                            "open openat creat fopen freopen tmpfile mkstemp",
                                        [PFW_DOES_SEEK] = "lseek",
                                        [PFW_DOES_STREAM_SEEK] = "fseek fseeko fsetpos",
                                        [PFW_DOES_REWIND] = "rewind",
                                        [PFW_DOES_MAP] = "mmap"};
    const call_family *family = family_of(name);
    if (!family)
        return PFW_DOES_NO_IO;
    if (strcmp(family->kind, "metadata") != 0)
        return *family->kind == 'r'   ? PFW_DOES_READ
               : *family->kind == 'w' ? PFW_DOES_WRITE
                                      : PFW_DOES_SYNC;
    char room[LONGEST_NAME];
    pfw_text text = plain_name(name, room);
    for (pfw_call_action operation = PFW_DOES_OPEN; operation < PFW_COUNT(names); operation++)
        if (pfw_text_among(text, names[operation]))
            return operation;
    return PFW_DOES_METADATA;
}

static bool has_category(const pfw_shape *shape, const char *category)
{
    return pfw_member_says(&shape->record, pfw_shape_find(shape, "cat"), category);
}

bool pfw_shape_is_call(const pfw_shape *shape)
{
    return has_category(shape, "POSIX") || has_category(shape, "STDIO") ||
           has_category(shape, "sys");
}

pfw_value pfw_io_kind_of(pfw_value name)
{
    const call_family *family = family_of(name);
    return family ? pfw_text_value(PFW_STRING, pfw_text_of(family->kind)) : PFW_NO_VALUE;
}

bool pfw_returns_bytes(pfw_value name)
{
    const call_family *family = family_of(name);
    return family && family->measure == FROM_RET;
}

typedef struct {
    pfw_chunk *chunk;
    pfw_binding name;
} kind_state;

static pfw_value compute_kind(void *state, uint32_t row)
{
    const kind_state *s = state;
    return pfw_io_kind_of(pfw_binding_get(&s->name, s->chunk, row));
}

pfw_binding pfw_bind_io_kind(pfw_events *events, const pfw_shape *shape)
{
    if (!pfw_shape_is_call(shape))
        return pfw_bind_constant(PFW_NO_VALUE);
    kind_state state = {events->chunk, pfw_bind_path(events->chunk, shape, "name")};
    if (state.name.type == PFW_BOUND_CONSTANT)
        return pfw_bind_constant(pfw_io_kind_of(state.name.value));
    return pfw_bind_function(events->chunk, compute_kind, &state, sizeof state);
}

/* An argument of one call, or its total over an aggregate's calls. */
typedef struct {
    pfw_binding value;
    bool is_total;
} amount;

typedef struct {
    pfw_chunk *chunk;
    pfw_binding name;
    const call_family *family; /* if the name is a constant */
    pfw_binding calls;         /* that an aggregate stands for */
    amount ret, ret_len, str_len;
    pfw_binding size, size_max;
} bytes_state;

static bool integer_at(const bytes_state *s, const pfw_binding *binding, uint32_t row, int64_t *n)
{
    pfw_value value = pfw_binding_get(binding, s->chunk, row);
    if (value.kind != PFW_FIXED || value.scale)
        return pfw_value_as_integer(value, n);
    *n = value.number;
    return true;
}

static bool total_of(const bytes_state *s, const amount *a, uint32_t row, int64_t *total)
{
    int64_t calls;
    return integer_at(s, &a->value, row, total) &&
           (a->is_total || (integer_at(s, &s->calls, row, &calls) &&
                            !__builtin_mul_overflow(*total, calls, total)));
}

static bool count_bytes(const bytes_state *s, measure from, uint32_t row, int64_t *bytes)
{
    int64_t ret = 0, size, size_max;
    bool has_ret = from != NO_BYTES && total_of(s, &s->ret, row, &ret);
    if (has_ret && ret < 0) {
        *bytes = 0;
        return true;
    }
    switch (from) {
    case FROM_RET:
        *bytes = ret;
        return has_ret;
    case FROM_ITEMS: /* the total of an aggregate with several item sizes is unknowable */
        return has_ret && integer_at(s, &s->size, row, &size) &&
               integer_at(s, &s->size_max, row, &size_max) && size == size_max &&
               !__builtin_mul_overflow(ret, size, bytes);
    case FROM_RET_LEN:
        return total_of(s, &s->ret_len, row, bytes);
    case FROM_STR_LEN:
        return total_of(s, &s->str_len, row, bytes);
    case ONE_BYTE:
        return integer_at(s, &s->calls, row, bytes);
    default:
        return false;
    }
}

static pfw_value compute_bytes(void *state, uint32_t row)
{
    const bytes_state *s = state;
    const call_family *family =
        s->family ? s->family : family_of(pfw_binding_get(&s->name, s->chunk, row));
    int64_t bytes;
    if (!family || !count_bytes(s, family->measure, row, &bytes))
        return PFW_NO_VALUE;
    return pfw_fixed_value(PFW_MAX(bytes, 0), 0);
}

static pfw_value compute_plain_bytes(void *ret_cells, uint32_t row)
{
    int64_t ret = (*(const int64_t **)ret_cells)[row];
    return pfw_fixed_value(PFW_MAX(ret, 0), 0);
}

static const pfw_member *find_arg(const pfw_shape *shape, const char *name, const char *suffix)
{
    char path[32];
    char *end = stpcpy(stpcpy(stpcpy(path, "args."), name), suffix);
    return pfw_json_find(&shape->record, NULL, pfw_text_between(path, end));
}

/* The suffixed one wins: tracer 2.0.3 leaves the first call's value beside it. */
static amount bind_amount(pfw_chunk *chunk, const pfw_shape *shape, const char *name,
                          const char *suffix)
{
    const pfw_member *total = find_arg(shape, name, suffix);
    return (amount){pfw_bind_member(chunk, shape, total ? total : find_arg(shape, name, "")),
                    total};
}

const pfw_member *pfw_find_call_count(pfw_chunk *chunk, const pfw_shape *shape)
{
    const pfw_member *count = pfw_shape_find(shape, "args.dft_cnt");
    /* The first aggregates called it `count`, as a plain read calls its request. */
    if (!count && pfw_shape_phase(chunk, shape) == 'C' && pfw_shape_find(shape, "args.dur_sum"))
        count = pfw_shape_find(shape, "args.count");
    return count;
}

pfw_binding pfw_bind_bytes_of(pfw_events *events, const pfw_shape *shape, const char *suffix)
{
    pfw_chunk *chunk = events->chunk;
    const pfw_member *calls = pfw_find_call_count(chunk, shape);
    if (calls && find_arg(shape, PFW_STATED_BYTES, suffix))
        return pfw_bind_member(chunk, shape, find_arg(shape, PFW_STATED_BYTES, suffix));
    if (!pfw_shape_is_call(shape))
        return pfw_bind_constant(PFW_NO_VALUE);
    bytes_state s = {.chunk = chunk, .name = pfw_bind_path(chunk, shape, "name")};
    if (s.name.type == PFW_BOUND_CONSTANT) {
        s.family = family_of(s.name.value);
        if (!s.family || s.family->measure == NO_BYTES)
            return pfw_bind_constant(PFW_NO_VALUE);
    }
    s.calls = calls && strcmp(suffix, "_sum") == 0 ? pfw_bind_member(chunk, shape, calls)
                                                   : pfw_bind_constant(pfw_fixed_value(1, 0));
    s.ret = bind_amount(chunk, shape, "ret", suffix);
    if (!calls && s.family && s.family->measure == FROM_RET &&
        !pfw_binding_is_missing(&s.ret.value) && s.ret.value.type == PFW_BOUND_CONSTANT)
        return pfw_bind_constant(compute_bytes(&s, 0));
    if (!calls && s.family && s.family->measure == FROM_RET &&
        s.ret.value.type == PFW_BOUND_NUMBERS && s.ret.value.value.scale == 0)
        return pfw_bind_function(chunk, compute_plain_bytes, (const void *)&s.ret.value.cells,
                                 sizeof s.ret.value.cells);
    if (pfw_binding_is_missing(&s.ret.value) && has_category(shape, "sys")) /* DataCrumbs */
        s.ret = (amount){pfw_bind_member(chunk, shape, find_arg(shape, "size", suffix)), true};
    s.ret_len = bind_amount(chunk, shape, "ret_len", suffix);
    s.str_len = bind_amount(chunk, shape, "str_len", suffix);
    s.size = bind_amount(chunk, shape, "size", "_min").value;
    s.size_max = bind_amount(chunk, shape, "size", "_max").value;
    return pfw_bind_function(chunk, compute_bytes, &s, sizeof s);
}

pfw_binding pfw_bind_bytes(pfw_events *events, const pfw_shape *shape)
{
    return pfw_bind_bytes_of(events, shape, "_sum");
}

const int64_t *pfw_plain_returns(const pfw_binding *bytes)
{
    bool is_plain = bytes->type == PFW_BOUND_COMPUTED && bytes->compute == compute_plain_bytes;
    return is_plain ? *(const int64_t **)bytes->state : NULL;
}

uint64_t pfw_count_lossy_aggregates(pfw_events *events, pfw_selection rows)
{
    pfw_chunk *chunk = events->chunk;
    pfw_field *least = NULL, *kind = NULL, *bytes = NULL;
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        const pfw_shape *shape = chunk->shapes[i];
        if (!pfw_role_is_event(events->roles[i]) || !find_arg(shape, "ret", "_min"))
            continue;
        if (!bytes && !((least = pfw_field_new(chunk)) && (kind = pfw_field_new(chunk)) &&
                        (bytes = pfw_field_new(chunk))))
            return 0;
        least->bindings[i] = pfw_bind_member(chunk, shape, find_arg(shape, "ret", "_min"));
        kind->bindings[i] = pfw_bind_io_kind(events, shape);
        bytes->bindings[i] = pfw_bind_bytes(events, shape);
    }
    uint64_t count = 0;
    for (uint32_t i = 0; bytes && i < rows.count; i++) {
        uint32_t row = rows.rows[i];
        char room[PFW_NUMBER_TEXT];
        int64_t ret_min;
        if (pfw_value_as_integer(pfw_field_get(least, row), &ret_min) &&
            pfw_text_among(pfw_value_text(pfw_field_get(kind, row), room), "read write"))
            count += ret_min < 0 || !pfw_value_exists(pfw_field_get(bytes, row));
    }
    return count;
}
