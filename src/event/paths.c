#include "event/paths.h"

#include <fnmatch.h>
#include <limits.h>

#include "event/calls.h"

const char *const pfw_scope_names[PFW_SCOPES] = {"application", "temporary", "shared_memory",
                                                 "system"};

/* Sites keep users' data under /usr and /opt, so only parts of those are listed. */
const pfw_built_in_scope pfw_scope_rules[PFW_SCOPE_RULES] = {
    {PFW_SYSTEM, "", "*/pfw-record-??????*"}, /* the recorder's Python hook */
    {PFW_SHARED_MEMORY, "/dev/shm /run/shm", ""},
    {PFW_TEMPORARY, "/tmp /var/tmp", ""},
    {PFW_SYSTEM,
     "/proc /sys /dev /etc /run /bin /sbin /lib /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib64 "
     "/usr/libexec /usr/include /usr/share /usr/local /usr/tce /var/run /opt/cray /opt/intel "
     "/opt/nvidia",
     "/ /var /usr /opt/rocm* *.so *.so.* *.pyc */lib/python* */lib64/python* */site-packages/* "
     "*/pyvenv.cfg */python*._pth */pybuilddir.txt"},
};

static size_t directory_size(pfw_text path)
{
    const char *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
    return slash ? PFW_MAX((size_t)(slash - path.data), 1) : 0;
}

void pfw_normalize_path(pfw_text folder, pfw_text name, pfw_buf *out)
{
    bool is_absolute = pfw_text_starts(name, "/"),
         may_go_up = pfw_text_starts(folder, "/") && !is_absolute;
    out->size = 0;
    pfw_buf_text(out, is_absolute ? pfw_text_of("/") : folder);
    for (const char *p = name.data, *end = p + name.size; p < end && !out->failed; p++) {
        const char *start = p;
        while (p < end && *p != '/')
            p++;
        pfw_text part = pfw_text_between(start, p);
        if (!part.size || pfw_text_is(part, "."))
            continue;
        if ((may_go_up &= pfw_text_is(part, ".."))) {
            out->size = directory_size(pfw_buf_view(out));
            continue;
        }
        pfw_buf_add(out, "/", out->size && out->data[out->size - 1] != '/');
        pfw_buf_text(out, part);
    }
    pfw_buf_add(out, ".", !out->size && name.size);
}

/* How many of some items, which begin with their time and are sorted by it, are not later. */
static size_t count_until(const void *items, size_t count, size_t size, int64_t time)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const int64_t *)((const char *)items + middle * size) <= time)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

void pfw_resolve_name(const pfw_job_model *job, const pfw_job_process *process, pfw_text name,
                      int64_t time, pfw_buf *out)
{
    pfw_text folder = pfw_text_of("");
    if (process && process->folder_count) {
        const pfw_timed_path *own =
            PFW_ITEMS(&job->folders, pfw_timed_path) + process->first_folder;
        folder =
            own[PFW_MAX(count_until(own, process->folder_count, sizeof *own, time), 1) - 1].path;
    }
    pfw_normalize_path(folder, name, out);
}

void pfw_follow_renames(const pfw_job_model *job, int64_t time, pfw_buf *path)
{
    while (job->renames.count && !path->failed) {
        const pfw_timed_path *next = NULL;
        size_t replaced = 0;
        for (pfw_text part = pfw_buf_view(path); part.size > 1 || part.size == path->size;
             part.size = directory_size(part)) {
            const pfw_entry *entry = part.size ? pfw_map_find(&job->renames, part) : NULL;
            const pfw_buf *list = entry ? PFW_VALUE(entry, pfw_buf) : &(pfw_buf){0};
            size_t count = PFW_LENGTH(list, pfw_timed_path);
            size_t place = count_until(list->data, count, sizeof *next, time);
            if (place < count &&
                (!next || PFW_ITEMS(list, pfw_timed_path)[place].time < next->time)) {
                next = &PFW_ITEMS(list, pfw_timed_path)[place];
                replaced = part.size;
            }
            if (part.size <= 1)
                break;
        }
        if (next && replaced == path->size && next->last.size) {
            path->size = 0;
            pfw_buf_text(path, next->last);
            return;
        }
        if (!next || !pfw_buf_room(path, next->path.size))
            return;
        memmove(path->data + next->path.size, path->data + replaced, path->size - replaced);
        memcpy(path->data, next->path.data, next->path.size);
        path->size += next->path.size - replaced;
        time = next->time;
    }
}

pfw_text pfw_mount_of(const pfw_job_model *job, pfw_text path)
{
    if (!pfw_text_starts(path, "/"))
        return (pfw_text){0};
    pfw_text part = path;
    while (job->mounts.count && part.size > 1 && !pfw_map_find(&job->mounts, part))
        part.size = directory_size(part);
    if (job->mounts.count)
        return part;
    /* Sites gather their file systems under a short or a generic name. */
    const char *end = path.data + directory_size(path);
    const char *first = memchr(path.data + 1, '/', (size_t)(end - path.data - 1));
    if (!first)
        return pfw_text_between(path.data, end);
    pfw_text top = pfw_text_between(path.data + 1, first);
    if (top.size > 2 &&
        !pfw_text_among(top, "mnt media net nfs lus lustre gpfs vast global usr dev"))
        return pfw_text_between(path.data, first);
    const char *second = memchr(first + 1, '/', (size_t)(end - first - 1));
    return pfw_text_between(path.data, second ? second : end);
}

static bool has_match(const char *words, const char *path, bool is_directory)
{
    for (size_t size; (size = strcspn(words, " ")); words += size + (words[size] == ' ')) {
        char pattern[32];
        *(char *)mempcpy(pattern, words, PFW_MIN(size, sizeof pattern - 1)) = '\0';
        if (is_directory ? strncmp(path, words, size) == 0 && (!path[size] || path[size] == '/')
                         : fnmatch(pattern, path, 0) == 0)
            return true;
    }
    return false;
}

pfw_scope pfw_scope_of(pfw_text path)
{
    char text[PATH_MAX];
    *(char *)mempcpy(text, path.data, PFW_MIN(path.size, sizeof text - 1)) = '\0';
    for (const pfw_built_in_scope *rule = pfw_scope_rules; rule < pfw_scope_rules + PFW_SCOPE_RULES;
         rule++)
        if (has_match(rule->directories, text, true) || has_match(rule->patterns, text, false))
            return rule->scope;
    return PFW_APPLICATION;
}

/* ---- Fields ---- */

typedef struct {
    pfw_process_finder finder;
    pfw_binding fname, call;
    pfw_value name, path; /* the last ones */
    const pfw_job_process *process;
} path_state;

static bool is_normal(pfw_text name)
{
    const char *end = name.data + name.size;
    if (!name.size || *name.data != '/')
        return false;
    for (const char *p = name.data; p; p = memchr(p + 1, '/', (size_t)(end - p - 1)))
        if (p + 1 == end || p[1] == '/' || p[1] == '.')
            return false;
    return true;
}

static bool takes_descriptor(pfw_value call)
{
    pfw_call_action action = pfw_libc_action_of(call);
    if (action == PFW_DOES_OPEN || call.kind != PFW_STRING || !call.size)
        return false;
    pfw_text name = {call.text, call.size};
    return action != PFW_DOES_METADATA || *name.data == 'f' || pfw_text_starts(name, "__f");
}

/* A call on a descriptor is recorded under the name that the file had when it was opened. */
static int64_t time_of_name(path_state *s, pfw_text name, uint32_t row)
{
    pfw_events *events = s->finder.events;
    int64_t time = pfw_row_time(&s->finder, row);
    if (!s->process || !events->facts.job->opens.count)
        return time;
    pfw_process_id_key(events->key, s->process->host, s->process->pid);
    pfw_buf_text(events->key, name);
    const pfw_entry *entry = pfw_map_find(&events->facts.job->opens, pfw_buf_view(events->key));
    if (!entry || !takes_descriptor(pfw_binding_get(&s->call, events->chunk, row)))
        return time;
    const pfw_buf *opens = PFW_VALUE(entry, pfw_buf);
    size_t count = count_until(opens->data, PFW_LENGTH(opens, int64_t), sizeof time, time);
    return count ? PFW_ITEMS(opens, int64_t)[count - 1] : time;
}

static pfw_value compute_path(void *state, uint32_t row)
{
    path_state *s = state;
    pfw_chunk *chunk = s->finder.events->chunk;
    const pfw_job_model *job = s->finder.events->facts.job;
    pfw_value name = pfw_binding_get(&s->fname, chunk, row);
    if (name.kind != PFW_STRING || !name.size || !job)
        return name;
    pfw_text text = {name.text, name.size};
    bool is_same = pfw_value_same(name, s->name);
    if (!job->renames.count && *text.data == '/' && (is_same || is_normal(text)))
        return is_same ? s->path : (s->name = s->path = name);
    const pfw_job_process *process = pfw_find_process(&s->finder, row);
    if (is_same && process == s->process && !job->renames.count &&
        (!process || process->folder_count < 2))
        return s->path;
    s->name = name;
    s->process = process;
    int64_t time = time_of_name(s, text, row);
    pfw_buf *path = s->finder.events->key;
    pfw_resolve_name(job, process, text, time, path);
    pfw_follow_renames(job, time, path);
    pfw_value found = pfw_text_value(PFW_STRING, pfw_buf_view(path));
    if (!pfw_value_same(found, s->path)) {
        pfw_buf copy = {.failed = path->failed};
        pfw_buf_text(&copy, pfw_buf_view(path));
        s->path = pfw_chunk_keep(chunk, PFW_STRING, &copy);
    }
    return s->path;
}

pfw_binding pfw_bind_file_path(pfw_events *events, const pfw_shape *shape)
{
    pfw_binding fname = pfw_events_bind_any(events, shape, pfw_text_of("fname"));
    if (pfw_binding_is_missing(&fname))
        return fname;
    path_state state = {.finder = pfw_process_finder_of(events, shape),
                        .fname = fname,
                        .call = pfw_bind_path(events->chunk, shape, "name")};
    return pfw_bind_function(events->chunk, compute_path, &state, sizeof state);
}

typedef enum { DIRECTORY, MOUNT, SCOPE } path_part;

typedef struct {
    pfw_events *events;
    pfw_binding path;
    path_part part;
    pfw_value last_path, last;
} part_state;

static pfw_value compute_part(void *state, uint32_t row)
{
    part_state *s = state;
    pfw_value path = pfw_binding_get(&s->path, s->events->chunk, row);
    if (path.kind != PFW_STRING || !s->events->facts.job)
        return PFW_NO_VALUE;
    if (pfw_value_same(path, s->last_path))
        return s->last;
    pfw_text text = {path.text, path.size};
    if (s->part == DIRECTORY)
        text =
            directory_size(text) ? (pfw_text){text.data, directory_size(text)} : pfw_text_of(".");
    else
        text = s->part == MOUNT ? pfw_mount_of(s->events->facts.job, text)
                                : pfw_text_of(pfw_scope_names[pfw_scope_of(text)]);
    s->last_path = path;
    return s->last = text.data ? pfw_text_value(PFW_STRING, text) : PFW_NO_VALUE;
}

static pfw_binding bind_part(pfw_events *events, const pfw_shape *shape, path_part part)
{
    part_state state = {.events = events, .path = pfw_bind_file_path(events, shape), .part = part};
    return pfw_binding_is_missing(&state.path)
               ? state.path
               : pfw_bind_function(events->chunk, compute_part, &state, sizeof state);
}

pfw_binding pfw_bind_directory(pfw_events *events, const pfw_shape *shape)
{
    return bind_part(events, shape, DIRECTORY);
}

pfw_binding pfw_bind_mount(pfw_events *events, const pfw_shape *shape)
{
    return bind_part(events, shape, MOUNT);
}

pfw_binding pfw_bind_scope(pfw_events *events, const pfw_shape *shape)
{
    return bind_part(events, shape, SCOPE);
}
