#include "event/calls.h"

#include <pthread.h>

#include "base/hash.h"
#include "event/activity.h"
#include "event/words.h"

/* Where a call's byte count comes from. */
typedef enum {
    NO_BYTES,
    FROM_RET,
    FROM_ITEMS,
    FROM_RET_LEN,
    FROM_STR_LEN,
    FROM_LINE, /* s_len, and a newline */
    ONE_BYTE,
    ONE_WORD
} measure;

enum { WORD_BYTES = 4 };

typedef struct {
    pfw_call_action action;
    measure measure;
    const char *names;
} call_family;

const char *const pfw_io_kind_names[] = {"read", "write", "sync", "other", "metadata"};

/* A copy is a read or a write by the file that the tracer names: the source of copy_file_range,
 * and the target of sendfile. */
static const call_family families[] = {
    {PFW_DOES_READ, FROM_RET,
     "read pread readv preadv preadv2 preadvv2 recv recvfrom recvmsg copy_file_range "
     "getline getdelim"},
    {PFW_DOES_WRITE, FROM_RET,
     "write pwrite writev pwritev pwritev2 pwritevv2 sendfile splice send sendto sendmsg "
     "fprintf vfprintf printf vprintf dprintf vdprintf"},
    {PFW_DOES_OPEN, NO_BYTES, "open openat creat fopen freopen tmpfile mkstemp"},
    {PFW_DOES_CLOSE, NO_BYTES, "close fclose"},
    {PFW_DOES_SEEK, NO_BYTES, "lseek"},
    {PFW_DOES_READ, FROM_ITEMS, "fread"},
    {PFW_DOES_READ, FROM_RET_LEN, "fgets"},
    {PFW_DOES_READ, ONE_BYTE, "fgetc getc getchar"},
    {PFW_DOES_READ, ONE_WORD, "getw"},
    {PFW_DOES_READ, NO_BYTES, "fscanf vfscanf scanf vscanf"},
    {PFW_DOES_WRITE, FROM_ITEMS, "fwrite"},
    {PFW_DOES_WRITE, FROM_STR_LEN, "fputs"},
    {PFW_DOES_WRITE, FROM_LINE, "puts"},
    {PFW_DOES_WRITE, ONE_BYTE, "fputc putc putchar"},
    {PFW_DOES_WRITE, ONE_WORD, "putw"},
    {PFW_DOES_WRITE, NO_BYTES, "perror"},
    {PFW_DOES_SYNC, NO_BYTES, "fsync fdatasync msync sync syncfs sync_file_range fflush"},
    {PFW_DOES_STREAM_SEEK, NO_BYTES, "fseek fseeko fsetpos"},
    {PFW_DOES_REWIND, NO_BYTES, "rewind"},
    {PFW_DOES_MAP, NO_BYTES, "mmap"},
    {PFW_DOES_METADATA, NO_BYTES,
     "fdopen close_range tmpnam dirfd getdents lockf "
     "stat lstat fstat fstatat newfstatat statx xstat lxstat fxstat fxstatat "
     "statfs fstatfs statvfs fstatvfs access faccessat realpath "
     "ftell ftello fgetpos "
     "link linkat symlink symlinkat readlink readlinkat unlink unlinkat remove rename renameat "
     "mkdir mkdirat rmdir opendir fdopendir readdir closedir rewinddir chdir fchdir "
     "mknod xmknod mkfifo chmod fchmod fchmodat chown fchown lchown fchownat umask "
     "utime utimes utimensat futimens truncate ftruncate fallocate posix_fallocate posix_fadvise "
     "fcntl flock dup dup2 dup3 munmap"},
    {PFW_DOES_OTHER_IO, NO_BYTES, "aio_suspend io_submit io_getevents io_uring_enter"},
    {PFW_DOES_NO_IO, NO_BYTES,
     PFW_CHILD_WAITS
     " fork vfork clone clone3 posix_spawn posix_spawnp popen pthread_create "
     "exec execl execle execlp execv execve execvp execvpe fexecve exit _exit _Exit exit_group "
     "abort kill raise signal sigaction getpid getppid sleep usleep nanosleep clock_nanosleep "
     "pause sched_yield futex pipe pipe2 malloc calloc realloc free brk sbrk "
     "msgctl msgget msgrcv msgsnd semctl semget semop shmat shmctl shmdt shmget"},
};

enum { LONGEST_NAME = 32 };

/* A name without its decoration: __pread64_chk is pread. Empty if it can be no call's. */
static pfw_text plain_name(pfw_text name, char room[LONGEST_NAME])
{
    static const char *const suffixes[] = {"_chk", "_unlocked", "_2"};
    pfw_text text = {room, 0};
    if (name.size > LONGEST_NAME)
        return text;
    size_t prefix = pfw_text_starts(name, "__") ? 2 : 0;
    if (pfw_text_starts(name, "__isoc")) /* and the year of a standard */
        prefix = strlen("__isoc99_");
    for (size_t i = prefix; i < name.size; i++) {
        if (name.data[i] == '6' && i + 1 < name.size && name.data[i + 1] == '4')
            i++;
        else
            room[text.size++] = name.data[i];
    }
    for (size_t i = 0; i < PFW_COUNT(suffixes); i++)
        if (pfw_text_ends(text, suffixes[i]))
            text.size -= strlen(suffixes[i]);
    return text;
}

/* The families by the names of their calls, filled on first use. */
enum { NAME_SLOTS = 1024 };

typedef struct {
    pfw_text name;
    const call_family *family;
} named_call;

static named_call named_calls[NAME_SLOTS];

static named_call *slot_for(pfw_text name)
{
    size_t at = pfw_hash(name, 0) % NAME_SLOTS;
    while (named_calls[at].family && !pfw_text_equal(named_calls[at].name, name))
        at = (at + 1) % NAME_SLOTS;
    return &named_calls[at];
}

static void list_named_calls(void)
{
    for (const call_family *family = families; family < families + PFW_COUNT(families); family++) {
        for (const char *p = family->names; *p; p += *p == ' ') {
            pfw_text name = {p, strcspn(p, " ")};
            *slot_for(name) = (named_call){name, family};
            p += name.size;
        }
    }
}

static const call_family *family_named(pfw_text name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_named_calls);
    char room[LONGEST_NAME];
    return slot_for(plain_name(name, room))->family;
}

static const call_family *family_of(pfw_value name)
{
    return name.kind == PFW_STRING ? family_named((pfw_text){name.text, name.size}) : NULL;
}

/* HDF5 runs its prefix into the verb: H5Dwrite, H5FDread_vector, H5Dopen2. */
static pfw_text without_hdf5_prefix(pfw_text name)
{
    size_t at = pfw_text_starts(name, "H5") ? 2 : 0;
    while (at && at < name.size && name.data[at] >= 'A' && name.data[at] <= 'Z')
        at++;
    return at ? (pfw_text){name.data + at, name.size - at} : name;
}

static pfw_call_action library_action(pfw_text name)
{
    /* Property lists, dataspaces, types, errors, ids and filters live in memory. */
    if (pfw_text_starts(name, "H5") && name.size > 2 && !strchr("ADFGLOR", name.data[2]))
        return PFW_DOES_OTHER_IO;
    pfw_words words;
    pfw_split_words(without_hdf5_prefix(name), &words);
    bool is_netcdf = pfw_words_have(&words, "nc ncmpi");
    if (pfw_words_have(&words, is_netcdf ? "get iget" : "read iread") &&
        !pfw_words_have(&words, "info"))
        return PFW_DOES_READ;
    if (pfw_words_have(&words, "write iwrite put iput") && !pfw_words_have(&words, "start"))
        return PFW_DOES_WRITE;
    if (pfw_words_have(&words, "flush sync"))
        return PFW_DOES_SYNC;
    bool is_on_file = pfw_text_starts(name, "H5") || pfw_text_starts(name, "MPI_File_") ||
                      pfw_words_have(&words, "open create close");
    return is_on_file ? PFW_DOES_METADATA : PFW_DOES_OTHER_IO;
}

pfw_call_action pfw_call_action_of(pfw_text cat, pfw_text name)
{
    pfw_layer_kind layer = pfw_layer_of(cat, name);
    if (layer == PFW_IN_POSIX || layer == PFW_IN_STDIO) {
        const call_family *family = family_named(name);
        if (family)
            return family->action;
        /* "sys" has system calls of every sort, and a node monitor's counters. */
        return pfw_text_is(cat, "sys") ? PFW_DOES_NO_IO : PFW_DOES_OTHER_IO;
    }
    bool is_library = layer == PFW_IN_HDF5 || layer == PFW_IN_MPIIO ||
                      pfw_text_among(cat, "NETCDF PNETCDF ADIOS2");
    return is_library ? library_action(name) : PFW_DOES_NO_IO;
}

pfw_call_action pfw_libc_action_of(pfw_value name)
{
    const call_family *family = family_of(name);
    return family ? family->action : PFW_DOES_NO_IO;
}

bool pfw_fails_if_negative(pfw_text name)
{
    char room[LONGEST_NAME];
    return !pfw_text_among(plain_name(name, room), "fgetc getc getchar getw ungetc getline "
                                                   "getdelim fscanf vfscanf scanf vscanf");
}

static const char *kind_name(pfw_call_action action)
{
    return action == PFW_DOES_NO_IO ? NULL : pfw_io_kind_names[PFW_MIN(action, PFW_DOES_METADATA)];
}

static pfw_value word_value(const char *word)
{
    return word ? pfw_text_value(PFW_STRING, pfw_text_of(word)) : PFW_NO_VALUE;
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
    return word_value(family && family->action != PFW_DOES_OTHER_IO ? kind_name(family->action)
                                                                    : NULL);
}

bool pfw_returns_bytes(pfw_value name)
{
    const call_family *family = family_of(name);
    return family && family->measure == FROM_RET;
}

typedef struct {
    pfw_chunk *chunk;
    pfw_binding cat, name;
    pfw_labeller label;
} label_state;

static pfw_value compute_label(void *state, uint32_t row)
{
    const label_state *s = state;
    char cat_room[PFW_NUMBER_TEXT], name_room[PFW_NUMBER_TEXT];
    return word_value(
        s->label(pfw_value_text(pfw_binding_get(&s->cat, s->chunk, row), cat_room),
                 pfw_value_text(pfw_binding_get(&s->name, s->chunk, row), name_room)));
}

pfw_binding pfw_bind_label(pfw_chunk *chunk, const pfw_shape *shape, pfw_labeller label)
{
    label_state s = {chunk, pfw_bind_path(chunk, shape, "cat"), pfw_bind_path(chunk, shape, "name"),
                     label};
    if (s.cat.type == PFW_BOUND_CONSTANT && s.name.type == PFW_BOUND_CONSTANT)
        return pfw_bind_constant(compute_label(&s, 0));
    return pfw_bind_function(chunk, compute_label, &s, sizeof s);
}

static const char *kind_of_call(pfw_text cat, pfw_text name)
{
    return kind_name(pfw_call_action_of(cat, name));
}

pfw_binding pfw_bind_io_kind(pfw_events *events, const pfw_shape *shape)
{
    return pfw_bind_label(events->chunk, shape, kind_of_call);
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
    amount ret, ret_len, str_len, s_len;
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
    int64_t ret = 0, size, size_max, calls;
    bool has_ret = from != NO_BYTES && total_of(s, &s->ret, row, &ret);
    if (has_ret && (from == ONE_WORD ? ret == -1 : ret < 0)) { /* getw returns any int */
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
    case FROM_LINE:
        return total_of(s, &s->s_len, row, &size) && integer_at(s, &s->calls, row, &calls) &&
               !__builtin_add_overflow(size, calls, bytes);
    case ONE_WORD:
        return integer_at(s, &s->calls, row, &calls) &&
               !__builtin_mul_overflow(calls, WORD_BYTES, bytes);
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
    return pfw_shape_find_in(shape, NULL, pfw_text_between(path, end));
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
    if (!calls && pfw_binding_is_missing(&s.ret_len.value) && find_arg(shape, "num", ""))
        s.ret_len.value = pfw_bind_constant(pfw_fixed_value(0, 0)); /* fgets at the end */
    s.s_len = bind_amount(chunk, shape, "s_len", suffix);
    s.str_len = bind_amount(chunk, shape, "str_len", suffix);
    s.size = bind_amount(chunk, shape, "size", "_min").value;
    s.size_max = bind_amount(chunk, shape, "size", "_max").value;
    return pfw_bind_function(chunk, compute_bytes, &s, sizeof s);
}

pfw_binding pfw_bind_bytes(pfw_events *events, const pfw_shape *shape)
{
    return pfw_bind_bytes_of(events, shape, "_sum");
}

typedef struct {
    pfw_chunk *chunk;
    pfw_binding bytes, ret, io_kind, name;
    bool is_call; /* by its category */
} counter_state;

static pfw_value compute_counter_size(void *state, uint32_t row)
{
    const counter_state *s = state;
    pfw_value bytes = pfw_binding_get(&s->bytes, s->chunk, row);
    bool is_known = pfw_value_exists(bytes) ||
                    pfw_value_exists(pfw_binding_get(&s->io_kind, s->chunk, row)) ||
                    (s->is_call && family_of(pfw_binding_get(&s->name, s->chunk, row)));
    return is_known ? bytes : pfw_binding_get(&s->ret, s->chunk, row);
}

pfw_binding pfw_bind_counter_size(pfw_events *events, const pfw_shape *shape, const char *suffix)
{
    pfw_chunk *chunk = events->chunk;
    pfw_binding bytes = pfw_bind_bytes_of(events, shape, suffix);
    if (!find_arg(shape, "ret", "_sum") || find_arg(shape, PFW_STATED_BYTES, "_sum"))
        return bytes;
    counter_state s = {.chunk = chunk,
                       .bytes = bytes,
                       .ret = pfw_bind_member(chunk, shape, find_arg(shape, "ret", suffix)),
                       .io_kind = pfw_bind_io_kind(events, shape),
                       .name = pfw_bind_path(chunk, shape, "name"),
                       .is_call = pfw_shape_is_call(shape)};
    return pfw_bind_function(chunk, compute_counter_size, &s, sizeof s);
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
        if (!pfw_role_is_event(events->roles[i]) || !pfw_shape_is_call(shape) ||
            !find_arg(shape, "ret", "_min"))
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
