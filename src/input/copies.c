/*
 * copies.c - choosing among the files that were found, so that each event is read once.
 *
 * First, of files with the same text one is kept. Then our own copies are weighed by
 * their provenance. An original is *covered* if all its events are read: from the
 * file itself, or from a whole set that holds it. What holds only covered originals,
 * and no longer state of them, is skipped.
 */
#include "input/copies.h"

#include <errno.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "input/provenance.h"
#include "input/twins.h"

/* A trace that copies name as their source. */
typedef struct {
    pfw_file_ends *found; /* or NULL */
    bool is_covered;
    pfw_origin read_as;          /* if so: its name and size in the file or the set that is read */
    const pfw_file_ends *reader; /* a copy that is read, and holds some of its events */
    const void *counted_by;
} source;

typedef struct {
    pfw_file_list *list;
    pfw_file_ends *files;
    size_t count;
    unsigned threads;
    const pfw_stop *stop;
    pfw_error *err;

    bool *is_redundant; /* by file: skipped, or read only because it was named */
    pfw_map index;      /* files by their identities and names; see find_file */
    pfw_map sources;
    pfw_buf key, sets;
    pfw_arena arena;
} chooser;

static size_t number_of(const chooser *c, const pfw_file_ends *file)
{
    return (size_t)(file - c->files);
}

static void note(chooser *c, pfw_remark_kind kind, const pfw_file_ends *file)
{
    pfw_add_remark(&c->list->remarks[kind], number_of(c, file));
}

static void set_aside(chooser *c, pfw_file_ends *file)
{
    c->is_redundant[number_of(c, file)] = true;
    file->input.file->is_skipped = !file->input.file->named;
}

static bool is_in_play(const chooser *c, const pfw_file_ends *file)
{
    return !file->os_errno && !c->is_redundant[number_of(c, file)];
}

static pfw_text without_gz(pfw_text name)
{
    name.size -= pfw_text_ends_nocase(name, ".gz") ? strlen(".gz") : 0;
    return name;
}

/* ---- Files with the same text ---- */

/* A base name without what gzip, or reconstruct, adds to it. */
static pfw_text stem_of(const pfw_file_ends *file)
{
    pfw_text name = without_gz(pfw_base_name(file->input.file->path));
    name.size -= pfw_text_ends_nocase(name, ".pfw") ? strlen(".pfw") : 0;
    pfw_text rest = name;
    while (rest.size && pfw_is_digit(rest.data[rest.size - 1]))
        rest.size--;
    if (rest.size < name.size && pfw_text_ends(rest, "_chunk"))
        name.size = rest.size - strlen("_chunk");
    return name;
}

static size_t depth_of(const char *path)
{
    size_t depth = 0;
    while ((path = strchr(path, '/')))
        path++, depth++;
    return depth;
}

/* A copy tends to lie deeper than its original, or to have a longer name. */
static bool looks_more_original(const pfw_file_ends *a, const pfw_file_ends *b)
{
    const char *x = a->input.file->path, *y = b->input.file->path;
    return depth_of(x) != depth_of(y) ? depth_of(x) < depth_of(y) : strlen(x) < strlen(y);
}

static pfw_text folder_of(const pfw_file_ends *file)
{
    const char *path = file->input.file->path;
    return pfw_text_between(path, pfw_base_name(path).data);
}

/* Whether `file` is where dftracer-utils leaves its copy of `original`. */
static bool is_in_split(const pfw_file_ends *file, const pfw_file_ends *original)
{
    pfw_text folder = folder_of(file), beside = folder_of(original);
    return folder.size == beside.size + strlen("split/") && pfw_text_ends(folder, "split/") &&
           memcmp(folder.data, beside.data, beside.size) == 0;
}

/* Or where reconstruct or gzip would put one. */
static bool is_placed_as_copy(const pfw_file_ends *file, const pfw_file_ends *original)
{
    pfw_text name = without_gz(pfw_base_name(file->input.file->path));
    return is_in_split(file, original) || pfw_text_equal(folder_of(file), folder_of(original)) ||
           stem_of(file).size + strlen(".pfw") < name.size;
}

/* Equal text is no proof of a copy if it is short and could recur, as in two ranks of a simple
 * program. And whoever names two folders wants both. */
static bool is_surely_copy(const pfw_file_ends *copy, const pfw_file_ends *kept)
{
    const pfw_file *a = copy->input.file, *b = kept->input.file;
    if (is_placed_as_copy(copy, kept) || is_placed_as_copy(kept, copy) || copy->provenance.set)
        return true;
    return (copy->has_start || copy->identity.bytes == PFW_HEAD_BYTES) &&
           (b->named ||
            pfw_text_equal((pfw_text){a->path, a->root_size}, (pfw_text){b->path, b->root_size}));
}

/* Sets one of the two aside if the other has all its text. *kept is then that other. */
static pfw_status compare_pair(chooser *c, pfw_file_ends **kept, pfw_file_ends *other)
{
    pfw_text_comparison found;
    bool is_upstreams =
        other->has_start && (is_in_split(other, *kept) || is_in_split(*kept, other));
    PFW_TRY(pfw_compare_texts(&(*kept)->input, &other->input,
                              is_upstreams ? PFW_COMPARE_STARTS : PFW_COMPARE_ENDS, c->stop, &found,
                              c->err));
    if (found.likeness == PFW_TEXTS_DIFFER)
        return PFW_OK;
    /* Of two with one text, the damaged one knows why that text ends where it does. */
    bool other_wins = found.likeness != PFW_TEXTS_SAME ? found.likeness == PFW_FIRST_IS_START
                      : found.is_damaged[0] != found.is_damaged[1]
                          ? found.is_damaged[1]
                          : looks_more_original(other, *kept);
    pfw_file_ends *loser = other_wins ? *kept : other;
    *kept = other_wins ? other : *kept;
    set_aside(c, loser);
    loser->input.file->is_skipped &= is_surely_copy(loser, *kept);
    return PFW_OK;
}

/* Compares a file with those that are kept for its key, of which there is one unless files differ
 * only after their identity. */
static pfw_status compare_by_key(chooser *c, pfw_map *kept, pfw_file_ends *file)
{
    enum { MOST_KEPT = 8 };
    pfw_entry *entry = c->key.failed ? NULL
                                     : pfw_map_put(kept, pfw_buf_view(&c->key),
                                                   MOST_KEPT * sizeof(pfw_file_ends *));
    if (!entry)
        return pfw_fail_memory(c->err);
    pfw_file_ends **slots = PFW_VALUE(entry, pfw_file_ends *);
    for (size_t i = 0; i < MOST_KEPT && is_in_play(c, file); i++) {
        if (slots[i])
            PFW_TRY(compare_pair(c, &slots[i], file));
        else
            slots[i] = file;
        if (slots[i] == file)
            break;
    }
    return PFW_OK;
}

/* Asks for the identity of each file whose opening another one shares. */
static pfw_status find_lookalikes(chooser *c)
{
    pfw_map openings = {0};
    bool failed = false;
    for (pfw_file_ends *file = c->files; !failed && file < c->files + c->count; file++) {
        pfw_text key = {(const char *)&file->opening, sizeof file->opening};
        pfw_entry *entry = pfw_map_put(&openings, key, sizeof(pfw_file_ends *));
        pfw_file_ends **first = entry ? PFW_VALUE(entry, pfw_file_ends *) : NULL;
        failed = !entry;
        if (first && *first)
            (*first)->wants_identity = file->wants_identity = true;
        else if (first)
            *first = file;
    }
    pfw_map_free(&openings);
    return failed ? pfw_fail_memory(c->err) : PFW_OK;
}

/* Text that could recur is compared only under the same name. */
static pfw_status skip_equal_files(chooser *c)
{
    pfw_map kept = {0};
    pfw_status st = PFW_OK;
    for (pfw_file_ends *file = c->files; st == PFW_OK && file < c->files + c->count; file++) {
        if (!file->wants_identity || !is_in_play(c, file))
            continue;
        c->key.size = 0;
        pfw_buf_add(&c->key, &file->identity, sizeof file->identity);
        if (!file->has_start && !file->provenance.set)
            pfw_buf_text(&c->key, stem_of(file));
        st = compare_by_key(c, &kept, file);
    }
    pfw_map_free(&kept);
    return st;
}

/* x.pfw and x.pfw.gz. One may be the start of the other, and too short to share its identity. */
static pfw_status visit_twins(chooser *c, pfw_status (*visit)(chooser *c, pfw_file_ends **plain,
                                                              pfw_file_ends *gzip))
{
    pfw_map plain = {0};
    pfw_status st = PFW_OK;
    for (int gzip = 0; gzip <= 1; gzip++) {
        for (pfw_file_ends *file = c->files; st == PFW_OK && file < c->files + c->count; file++) {
            pfw_text path = pfw_text_of(file->input.file->path);
            if (!is_in_play(c, file) || pfw_text_ends_nocase(path, ".gz") != gzip)
                continue;
            pfw_entry *entry = gzip ? pfw_map_find(&plain, without_gz(path))
                                    : pfw_map_put(&plain, path, sizeof(pfw_file_ends *));
            if (gzip && entry)
                st = visit(c, PFW_VALUE(entry, pfw_file_ends *), file);
            else if (entry)
                *PFW_VALUE(entry, pfw_file_ends *) = file;
            else if (!gzip)
                st = pfw_fail_memory(c->err);
        }
    }
    pfw_map_free(&plain);
    return st;
}

static pfw_status note_differing(chooser *c, pfw_file_ends **plain, pfw_file_ends *gzip)
{
    (void)gzip;
    note(c, PFW_DIFFERING_TWIN, *plain);
    return PFW_OK;
}

/* ---- Finding the sources that copies name ---- */

static void make_key(chooser *c, char kind, const void *numbers, size_t size, pfw_text name)
{
    c->key.size = 0;
    pfw_buf_char(&c->key, kind);
    pfw_buf_add(&c->key, numbers, size);
    pfw_buf_text(&c->key, name);
}

static bool file_under_key(chooser *c, pfw_file_ends *file)
{
    pfw_entry *entry = pfw_map_put(&c->index, pfw_buf_view(&c->key), sizeof(pfw_file_ends *));
    pfw_file_ends **first = entry ? PFW_VALUE(entry, pfw_file_ends *) : NULL;
    if (first && (!*first || !is_in_play(c, *first)))
        *first = file;
    return entry && !c->key.failed;
}

static pfw_file_ends *file_at_key(const chooser *c)
{
    const pfw_entry *entry = pfw_map_find(&c->index, pfw_buf_view(&c->key));
    return entry ? *PFW_VALUE(entry, pfw_file_ends *) : NULL;
}

static pfw_status index_files(chooser *c)
{
    bool ok = true;
    for (pfw_file_ends *file = c->files; ok && file < c->files + c->count; file++) {
        pfw_text name = pfw_base_name(file->input.file->path);
        if (file->os_errno)
            continue;
        make_key(c, 'i', &file->identity, sizeof file->identity, without_gz(name));
        ok = file_under_key(c, file);
        make_key(c, 'i', &file->identity, sizeof file->identity, pfw_text_of(""));
        ok = ok && file_under_key(c, file);
        make_key(c, 's', &file->input.file->stamp.size, sizeof(uint64_t), name);
        ok = ok && file_under_key(c, file);
        make_key(c, 'n', "", 0, without_gz(name));
        ok = ok && file_under_key(c, file);
        make_key(c, 'p', "", 0, without_gz(pfw_text_of(file->input.file->path)));
        ok = ok && file_under_key(c, file);
    }
    return ok ? PFW_OK : pfw_fail_memory(c->err);
}

/* Whether a file has the size that a copy recorded, also if it has been gzipped since. */
static pfw_status has_size_of(chooser *c, const pfw_file_ends *file, const pfw_origin *origin,
                              bool *same)
{
    const pfw_file *on_disk = file->input.file;
    pfw_text_identity text;
    pfw_error cause;
    *same = on_disk->stamp.size == origin->disk_bytes;
    if (*same || pfw_text_ends_nocase(pfw_text_of(origin->name), ".gz") ||
        !pfw_text_ends_nocase(pfw_text_of(on_disk->path), ".gz"))
        return PFW_OK;
    pfw_status st = pfw_identify_text(on_disk->path, c->stop, &text, &cause);
    *same = st == PFW_OK && text.bytes == origin->disk_bytes;
    return st == PFW_OK || st == PFW_ECORRUPT ? PFW_OK : pfw_fail_as(c->err, &cause);
}

/* By its identity; or by its name, if it has grown or the copy is of version 1. */
static pfw_status find_file(chooser *c, const pfw_origin *origin, pfw_file_ends **found)
{
    const pfw_identity *wanted = &origin->identity;
    pfw_text name = pfw_text_of(origin->name);
    if (wanted->bytes)
        make_key(c, 'i', wanted, sizeof *wanted, without_gz(name));
    else
        make_key(c, 's', &origin->disk_bytes, sizeof origin->disk_bytes, name);
    if ((*found = file_at_key(c)))
        return PFW_OK;
    make_key(c, 'i', wanted, sizeof *wanted, pfw_text_of(""));
    if (wanted->bytes && (*found = file_at_key(c)))
        return PFW_OK;

    make_key(c, 'n', "", 0, without_gz(name));
    pfw_file_ends *namesake = file_at_key(c);
    pfw_identity earlier = {0};
    bool is_it = false;
    if (namesake && !wanted->bytes)
        PFW_TRY(has_size_of(c, namesake, origin, &is_it));
    else if (namesake && wanted->bytes < namesake->identity.bytes)
        PFW_TRY(pfw_identity_at(&namesake->input, wanted->bytes, c->stop, &earlier, c->err));
    *found = is_it || (earlier.bytes && earlier.digest == wanted->digest) ? namesake : NULL;
    return pfw_buf_check(&c->key, c->err);
}

static pfw_status source_of(chooser *c, const pfw_origin *origin, source **out)
{
    bool has_identity = origin->identity.bytes > 0;
    make_key(c, 'i', &origin->identity, sizeof origin->identity,
             without_gz(pfw_text_of(origin->name)));
    pfw_buf_add(&c->key, &origin->disk_bytes, has_identity ? 0 : sizeof origin->disk_bytes);
    size_t before = c->sources.count;
    pfw_entry *entry =
        c->key.failed ? NULL : pfw_map_put(&c->sources, pfw_buf_view(&c->key), sizeof(source));
    if (!entry)
        return pfw_fail_memory(c->err);
    source *s = *out = PFW_VALUE(entry, source);
    if (c->sources.count == before)
        return PFW_OK;
    PFW_TRY(find_file(c, origin, &s->found));
    if ((s->is_covered = s->found))
        s->read_as = (pfw_origin){.name = s->found->input.file->path,
                                  .disk_bytes = s->found->input.file->stamp.size};
    return PFW_OK;
}

/* Whether a copy may have more of a source than is read of it, as when that was cut short. */
static bool is_longer(const pfw_origin *origin, const source *s)
{
    bool was_gzipped_since = pfw_text_ends_nocase(pfw_text_of(s->read_as.name), ".gz") &&
                             !pfw_text_ends_nocase(pfw_text_of(origin->name), ".gz");
    return !was_gzipped_since && origin->disk_bytes > s->read_as.disk_bytes;
}

/* ---- Weighing copies ---- */

typedef pfw_status (*origin_visitor)(chooser *c, const pfw_origin *origin, source *s, void *state);

static pfw_status each_origin(chooser *c, pfw_file_ends *const *parts, size_t count,
                              origin_visitor visit, void *state)
{
    for (size_t i = 0; i < count; i++) {
        const pfw_buf *origins = &parts[i]->provenance.origins;
        for (size_t k = 0; k < PFW_LENGTH(origins, pfw_origin); k++) {
            const pfw_origin *origin = &PFW_ITEMS(origins, pfw_origin)[k];
            source *s;
            PFW_TRY(source_of(c, origin, &s));
            PFW_TRY(visit(c, origin, s, state));
        }
    }
    return PFW_OK;
}

typedef struct {
    size_t originals, covered, overlapping; /* the last also counts those covered in part */
    size_t direct, direct_found;
} tally;

static pfw_status count_origin(chooser *c, const pfw_origin *origin, source *s, void *state)
{
    (void)c;
    tally *t = state;
    t->originals += origin->is_original;
    t->overlapping += origin->is_original && s->is_covered;
    t->covered += origin->is_original && s->is_covered && !is_longer(origin, s);
    t->direct += origin->is_direct;
    t->direct_found += origin->is_direct && s->found && !is_longer(origin, s);
    return PFW_OK;
}

/* Whether a whole set can stand in for an original that is being read. */
static pfw_status check_replaceable(chooser *c, const pfw_origin *origin, source *s, void *state)
{
    bool *all_are = state;
    if (!*all_are || !origin->is_original || !s->is_covered || s->counted_by == state)
        return PFW_OK;
    s->counted_by = state;
    *all_are = s->found && is_in_play(c, s->found) && !s->found->input.file->named;
    return *all_are && !is_longer(origin, s) ? has_size_of(c, s->found, origin, all_are) : PFW_OK;
}

static pfw_status cover(chooser *c, const pfw_origin *origin, source *s, void *state)
{
    bool *replaces_any = state;
    if (!origin->is_original)
        return PFW_OK;
    if (s->found)
        set_aside(c, s->found);
    *replaces_any |= s->found != NULL;
    s->is_covered = true;
    s->read_as = *origin;
    return PFW_OK;
}

typedef struct {
    const pfw_copy_set *set;
    uint64_t originals, bytes;
    bool replaces;
} whole_set;

static pfw_status count_once(chooser *c, const pfw_origin *origin, source *s, void *state)
{
    (void)c;
    whole_set *w = state;
    if (origin->is_original && s->counted_by != state) {
        w->originals++;
        w->bytes += origin->disk_bytes;
    }
    s->counted_by = state;
    return PFW_OK;
}

static int by_size_of_set(const void *a, const void *b)
{
    const whole_set *x = a, *y = b;
    if (x->originals != y->originals)
        return x->originals > y->originals ? -1 : 1;
    if (x->bytes != y->bytes)
        return x->bytes > y->bytes ? -1 : 1;
    return (x->set->parts[0] > y->set->parts[0]) - (x->set->parts[0] < y->set->parts[0]);
}

/* A whole set is read if it has events that are gone elsewhere. It then stands in for its
 * originals. */
static pfw_status weigh_whole_set(chooser *c, whole_set *w)
{
    const pfw_copy_set *set = w->set;
    tally t = {0};
    PFW_TRY(each_origin(c, set->parts, set->count, count_origin, &t));
    w->replaces = t.covered < t.originals && t.direct_found < t.direct;
    for (size_t i = 0; i < set->count; i++)
        w->replaces |= set->parts[i]->provenance.has_more;
    PFW_TRY(each_origin(c, set->parts, set->count, check_replaceable, &w->replaces));
    if (!w->replaces)
        return PFW_OK;
    for (size_t i = 0; i < set->count; i++)
        set->parts[i]->input.file->is_only_copy = true;
    bool replaces_any = false;
    PFW_TRY(each_origin(c, set->parts, set->count, cover, &replaces_any));
    if (replaces_any)
        note(c, PFW_STAND_IN, set->parts[0]);
    return PFW_OK;
}

static pfw_status weigh_whole_sets(chooser *c)
{
    size_t count = 0, all = PFW_LENGTH(&c->sets, pfw_copy_set);
    whole_set *wholes = pfw_arena_zero(&c->arena, (all + 1) * sizeof *wholes);
    if (!wholes)
        return pfw_fail_memory(c->err);
    for (const pfw_copy_set *set = PFW_ITEMS(&c->sets, pfw_copy_set); all--; set++) {
        if (!set->is_whole)
            continue;
        wholes[count].set = set;
        PFW_TRY(each_origin(c, set->parts, set->count, count_once, &wholes[count++]));
    }
    qsort(wholes, count, sizeof *wholes, by_size_of_set);
    for (size_t i = 0; i < count; i++)
        PFW_TRY(weigh_whole_set(c, &wholes[i]));
    return PFW_OK;
}

/* The parts of one set never share an event. Version 1 does not say what its sets are. */
static pfw_status find_overlap(chooser *c, const pfw_origin *origin, source *s, void *state)
{
    pfw_file_ends *file = state;
    const pfw_file_ends *other = s->reader;
    if (!origin->is_original)
        return PFW_OK;
    s->reader = file;
    if (!other || other == file || !is_in_play(c, file))
        return PFW_OK;
    bool are_siblings =
        other->provenance.set == file->provenance.set &&
        (file->provenance.set || (pfw_is_part_name(pfw_base_name(file->input.file->path)) &&
                                  pfw_is_part_name(pfw_base_name(other->input.file->path))));
    c->is_redundant[number_of(c, file)] = !are_siblings;
    return PFW_OK;
}

static pfw_status weigh_copy(chooser *c, pfw_file_ends *file, bool has_original)
{
    const pfw_provenance *p = &file->provenance;
    tally t = {0};
    PFW_TRY(each_origin(c, &file, 1, count_origin, &t));
    bool is_covered =
        (t.originals && t.covered == t.originals) || (t.direct && t.direct_found == t.direct);
    /* A result that names no source is most likely of the traces beside it. */
    bool overlaps = t.originals ? t.overlapping : has_original && p->is_result;
    if ((is_covered && !p->has_more) || (overlaps && file->input.file->named)) {
        set_aside(c, file);
    } else if (overlaps && p->is_result) {
        set_aside(c, file);
        note(c, PFW_ORPHANED_RESULT, file);
    } else if (overlaps) {
        note(c, PFW_ENTANGLED_COPY, file);
    } else {
        file->input.file->is_only_copy = !p->is_result;
        return each_origin(c, &file, 1, find_overlap, file);
    }
    return PFW_OK;
}

/* Whether another trace now has the name of a source, beside a copy or one folder up. */
static pfw_status find_successor(chooser *c, const pfw_origin *origin, source *s, void *state)
{
    const pfw_file_ends **copy = state;
    pfw_text folder = *copy ? folder_of(*copy) : pfw_text_of("");
    for (int up = 0; *copy && origin->is_original && !s->found && up < 2; up++) {
        make_key(c, 'p', folder.data, folder.size, without_gz(pfw_text_of(origin->name)));
        const pfw_file_ends *successor = file_at_key(c);
        if (successor && successor != *copy && is_in_play(c, successor)) {
            note(c, PFW_EARLIER_RUN, *copy);
            *copy = NULL;
        }
        const char *slash = folder.size ? memrchr(folder.data, '/', folder.size - 1) : NULL;
        folder.size = slash ? (size_t)(slash + 1 - folder.data) : 0;
    }
    return pfw_buf_check(&c->key, c->err);
}

static pfw_status weigh_copies(chooser *c)
{
    PFW_TRY(index_files(c));
    PFW_TRY(pfw_group_copies(c->files, c->count, &c->arena, &c->sets, c->err));
    PFW_TRY(weigh_whole_sets(c));
    bool has_original = false;
    for (const pfw_file_ends *file = c->files; file < c->files + c->count; file++)
        has_original |= !file->provenance.is_result;
    for (pfw_file_ends *file = c->files; file < c->files + c->count; file++)
        if (file->provenance.is_copy && is_in_play(c, file) && !file->input.file->is_only_copy)
            PFW_TRY(weigh_copy(c, file, has_original));
    for (pfw_file_ends *file = c->files; file < c->files + c->count; file++)
        if (is_in_play(c, file))
            PFW_TRY(each_origin(c, &file, 1, find_successor, &(const pfw_file_ends *){file}));
    return PFW_OK;
}

/* ---- The whole choice ---- */

static pfw_status read_step(chooser *c, pfw_ends_step step)
{
    return pfw_read_ends(c->files, c->count, step, c->threads, c->stop, c->err);
}

/* Version 1 names its sources all through its text, so it is read only if that can matter. */
static bool needs_origins(const chooser *c)
{
    bool has_copy = false, are_all_old_parts = true;
    for (const pfw_file_ends *file = c->files; file < c->files + c->count; file++) {
        const pfw_provenance *p = &file->provenance;
        has_copy |= p->is_copy;
        are_all_old_parts &=
            p->is_copy && !p->set &&
            (c->count == 1 || pfw_is_part_name(pfw_base_name(file->input.file->path)));
    }
    return has_copy && !are_all_old_parts;
}

static pfw_status choose(chooser *c)
{
    PFW_TRY(read_step(c, PFW_READ_OPENINGS));
    bool has_copies = needs_origins(c);
    if (has_copies)
        PFW_TRY(read_step(c, PFW_READ_ORIGINS));
    for (size_t i = 0; has_copies && i < c->count; i++)
        c->files[i].wants_identity = true;
    PFW_TRY(find_lookalikes(c));
    PFW_TRY(read_step(c, PFW_READ_IDENTITIES));
    PFW_TRY(skip_equal_files(c));
    PFW_TRY(visit_twins(c, compare_pair));
    if (has_copies)
        PFW_TRY(weigh_copies(c));
    PFW_TRY(visit_twins(c, note_differing));
    for (pfw_file_ends *file = c->files; file < c->files + c->count; file++) {
        pfw_file *listed = file->input.file;
        /* If it could be read later, its events might count twice without a word. */
        if (!listed->is_pipe && !listed->is_stdin)
            listed->os_errno = file->os_errno;
        listed->is_only_copy |= file->provenance.is_copy && !has_copies && is_in_play(c, file);
        if (c->is_redundant[number_of(c, file)])
            note(c, listed->is_skipped ? PFW_SKIPPED_COPY : PFW_DOUBLED_COPY, file);
    }
    PFW_TRY(pfw_group_copies(c->files, c->count, &c->arena, &c->sets, c->err));
    c->list->is_partial = pfw_sets_are_partial(&c->sets);
    return PFW_OK;
}

pfw_status pfw_skip_copies(pfw_file_list *list, unsigned threads, const pfw_stop *stop,
                           pfw_error *err)
{
    size_t count = PFW_LENGTH(&list->files, pfw_file);
    chooser c = {.list = list,
                 .files = calloc(count + 1, sizeof *c.files),
                 .count = count,
                 .threads = threads,
                 .stop = stop,
                 .err = err,
                 .is_redundant = calloc(count + 1, sizeof(bool))};
    pfw_status st = c.files && c.is_redundant ? PFW_OK : pfw_fail_memory(err);
    for (size_t i = 0; st == PFW_OK && i < count; i++) {
        pfw_file *file = c.files[i].input.file = &PFW_ITEMS(&list->files, pfw_file)[i];
        c.files[i].os_errno = file->is_pipe || file->is_stdin ? ESPIPE : 0;
    }
    if (st == PFW_OK)
        st = choose(&c);
    pfw_file_ends_free(c.files, count);
    free(c.is_redundant);
    pfw_map_free(&c.index);
    pfw_map_free(&c.sources);
    pfw_buf_free(&c.key);
    pfw_buf_free(&c.sets);
    pfw_arena_free(&c.arena);
    return st;
}
