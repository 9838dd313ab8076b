/* join_gathered.c - merges the ranks' gathered profiles, and gives the whole to each. */
#include <stdlib.h>

#include "ops/diagnose/measure/gather.h"
#include "ops/diagnose/measure/team.h"

typedef struct {
    pfw_gatherer g;
    pfw_buf ids;      /* of the message at hand */
    pfw_buf counts;   /* of uint64_t: how many processes each rank has, from the first merged on */
    bool with_ranges; /* which only merging needs */
} joiner;

/* What the first step knows of a process, from `rank` on. */
enum {
    GATHERED_BYTES = offsetof(pfw_process_figures, usage) - offsetof(pfw_process_figures, rank)
};

/* ---- Writing ---- */

static void put_file(const joiner *j, const pfw_file_figures *file, pfw_buf *out)
{
    pfw_file_figures numbers = *file;
    numbers.name = (pfw_text){0};
    pfw_put_words(out, &numbers, sizeof numbers);
    if (j->with_ranges)
        pfw_ranges_put(&j->g.profile->ranges, file->ranges, out);
}

static void put_profile(void *state, pfw_buf *out)
{
    const joiner *j = state;
    const pfw_profile *p = j->g.profile;
    pfw_dictionary_put(&p->dictionary, out);
    pfw_put_text(out, pfw_buf_view(&j->counts));
    pfw_put_varint(out, p->events);
    pfw_put_words(out, &p->input, offsetof(pfw_input_figures, is_in_part));
    pfw_put_words(out, p->scopes, sizeof p->scopes);
    pfw_put_varint(out, PFW_PROCESS_COUNT(p));
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[i];
        pfw_put_thread_ids(out, &process->thread);
        pfw_put_words(out, (const char *)process + offsetof(pfw_process_figures, rank),
                      GATHERED_BYTES);
        for (size_t k = 0; k < PFW_LISTS; k++)
            pfw_put_text(out, pfw_buf_view(&process->lists[k]));
    }
    pfw_put_varint(out, PFW_FILE_COUNT(p));
    for (size_t i = 0; i < PFW_FILE_COUNT(p); PFW_NEXT_FILE(p, i))
        put_file(j, &PFW_FILES(p)[i], out);
    pfw_put_varint(out, p->patterns.count);
    for (size_t i = 0; i < p->patterns.count; i++) {
        pfw_put_text(out, p->patterns.entries[i]->key);
        pfw_put_varint(out, pfw_pattern_at(p, i)->processes);
    }
    pfw_put_varint(out, PFW_GROUP_COUNT(p));
    for (size_t i = 0; i < PFW_GROUP_COUNT(p); i++) {
        pfw_put_words(out, &PFW_GROUPS(p)[i], offsetof(pfw_call_group, latency));
        pfw_sketch_put(&PFW_GROUPS(p)[i].latency, out);
    }
    pfw_put_varint(out, p->layers.count);
    for (size_t i = 0; i < p->layers.count; i++)
        pfw_put_words(out, PFW_VALUE(p->layers.entries[i], pfw_layer), sizeof(pfw_layer));
    pfw_put_varint(out, PFW_PHASE_COUNT(p));
    pfw_put_words(out, p->phases.data, p->phases.size);
    pfw_put_varint(out, PFW_STEP_COUNT(p));
    pfw_put_words(out, p->steps.data, p->steps.size);
}

/* ---- Merging. Each returns false if out of memory. ---- */

static void take_totals(pfw_profile *p, pfw_cursor *in)
{
    p->events += pfw_get_varint(in);
    pfw_input_figures input;
    pfw_get_words(in, &input, offsetof(pfw_input_figures, is_in_part));
    p->input.files += input.files;
    p->input.unreadable += input.unreadable;
    p->input.cut_short += input.cut_short;
    p->input.damaged += input.damaged;
    p->input.unknown_units += input.unknown_units;
    p->input.colliding += input.colliding;
    for (pfw_scope_figures *scope = p->scopes; scope <= p->scopes + PFW_SCOPES; scope++) {
        pfw_scope_figures other;
        pfw_get_words(in, &other, sizeof other);
        scope->failures += other.failures;
        scope->unsized += other.unsized;
        scope->aggregates += other.aggregates;
        scope->placed += other.placed;
        scope->first_start = PFW_MIN(scope->first_start, other.first_start);
    }
}

static bool take_processes(joiner *j, pfw_cursor *in)
{
    pfw_profile *p = j->g.profile;
    for (size_t left = pfw_get_count(in); left; left--) {
        pfw_process_figures process = {0};
        if (!pfw_get_thread_ids(in, &p->patterns.arena, &process.thread))
            return false;
        pfw_get_words(in, (char *)&process + offsetof(pfw_process_figures, rank), GATHERED_BYTES);
        for (size_t k = 0; k < PFW_CHOSEN_NAMES; k++)
            process.own.names[k] = pfw_own_id(&j->ids, process.own.names[k], in);
        pfw_buf_add(&p->processes, &process, sizeof process);
        if (p->processes.failed)
            return false;
        pfw_buf *lists = PFW_PROCESSES(p)[PFW_PROCESS_COUNT(p) - 1].lists;
        for (size_t k = 0; k < PFW_LISTS; k++) {
            pfw_text list = pfw_get_text(in);
            if (list.size)
                pfw_buf_text(&lists[k], list);
            if (lists[k].failed)
                return false;
        }
    }
    return true;
}

static void merge_spread(pfw_spread *into, const pfw_spread *from)
{
    if (!from->processes)
        return;
    into->least = into->processes ? PFW_MIN(into->least, from->least) : from->least;
    into->most = PFW_MAX(into->most, from->most);
    pfw_add_to(&into->total, from->total);
    into->processes += from->processes;
}

static void merge_file(pfw_file_figures *into, const pfw_file_figures *from)
{
    into->processes += from->processes;
    pfw_file_usage_merge(&into->usage, &from->usage);
    merge_spread(&into->data_time, &from->data_time);
    merge_spread(&into->write_time, &from->write_time);
    merge_spread(&into->writes, &from->writes);
    for (size_t i = 0; i < PFW_ANY_KIND; i++)
        pfw_add_to(&into->transfers[i], from->transfers[i]);
    into->most_opens = PFW_MAX(into->most_opens, from->most_opens);
    into->is_mapped |= from->is_mapped;
    into->has_unsized_calls |= from->has_unsized_calls;
    pfw_add_to(&into->placed, from->placed);
    pfw_add_to(&into->distinct_by_process, from->distinct_by_process);
    into->extent = PFW_MAX(into->extent, from->extent);
}

/* The message's processes begin at first_process. */
static bool take_files(joiner *j, size_t first_process, pfw_cursor *in)
{
    pfw_profile *p = j->g.profile;
    for (size_t left = pfw_get_count(in); left && !in->bad; left--) {
        pfw_file_figures other;
        uint32_t place;
        pfw_get_words(in, &other, sizeof other);
        if (!pfw_place_file(&j->g, pfw_own_id(&j->ids, other.id, in), &place))
            return false;
        pfw_file_figures *file = &PFW_FILES(p)[place];
        merge_file(file, &other);
        file->distinct +=
            j->with_ranges ? pfw_ranges_take(&p->ranges, &file->ranges, in) : other.distinct;
        size_t reader = first_process + other.first_reader;
        if (other.placed && reader < PFW_PROCESS_COUNT(p))
            pfw_note_read(p, file, other.first_read, &PFW_PROCESSES(p)[reader].thread,
                          (uint32_t)reader);
    }
    for (size_t left = pfw_get_count(in); left; left--) {
        const pfw_entry *pattern = pfw_map_find(&p->patterns, pfw_get_text(in));
        if (pattern)
            PFW_VALUE(pattern, pfw_pattern_figures)->processes += (uint32_t)pfw_get_varint(in);
        else
            pfw_cursor_fail(in);
    }
    return !p->ranges.nodes.failed;
}

static bool take_groups(joiner *j, pfw_cursor *in)
{
    for (size_t left = pfw_get_count(in); left && !in->bad; left--) {
        pfw_call_group other;
        uint32_t place;
        pfw_get_words(in, &other, offsetof(pfw_call_group, latency));
        if (other.kind >= PFW_IO_KINDS || other.scope >= PFW_SCOPES ||
            other.size_class >= PFW_SIZE_CLASSES) {
            pfw_cursor_fail(in);
            break;
        }
        if (!pfw_place_group(&j->g, pfw_own_id(&j->ids, other.name, in), other.kind, other.scope,
                             other.size_class, &place))
            return false;
        pfw_call_group *group = &PFW_GROUPS(j->g.profile)[place];
        pfw_usage_merge(&group->usage, &other.usage);
        pfw_moments_merge(&group->times, &other.times);
        if (!pfw_sketch_take(&group->latency, pfw_sketch_shift(PFW_DEFAULT_ACCURACY), in))
            return false;
    }
    return true;
}

static bool take_layers(joiner *j, pfw_cursor *in)
{
    for (size_t left = pfw_get_count(in); left; left--) {
        pfw_layer other;
        pfw_get_words(in, &other, sizeof other);
        pfw_layer *layer =
            pfw_put_layer(j->g.profile, pfw_own_id(&j->ids, other.category, in), other.kind);
        if (!layer)
            return false;
        pfw_usage_merge(&layer->usage, &other.usage);
    }
    return true;
}

static bool take_phases(pfw_profile *p, pfw_cursor *in)
{
    for (size_t i = 0, count = pfw_get_count(in); i < count && !p->phases.failed; i++) {
        pfw_phase other;
        pfw_get_words(in, &other, sizeof other);
        if (i == PFW_PHASE_COUNT(p)) {
            pfw_buf_add(&p->phases, &other, sizeof other);
            continue;
        }
        pfw_interval_widen(&PFW_PHASES(p)[i].extent, other.extent);
        PFW_PHASES(p)[i].duration = PFW_MAX(PFW_PHASES(p)[i].duration, other.duration);
    }
    return !p->phases.failed;
}

static bool take_steps(pfw_profile *p, pfw_cursor *in)
{
    for (size_t i = 0, count = pfw_get_count(in); i < count; i++) {
        pfw_step step;
        pfw_get_words(in, &step, sizeof step);
        if (!pfw_merge_step(p, i, &step))
            return false;
    }
    return true;
}

static bool take_profile(void *state, pfw_cursor *in)
{
    joiner *j = state;
    pfw_profile *p = j->g.profile;
    size_t first_process = PFW_PROCESS_COUNT(p);
    if (!pfw_dictionary_take(&p->dictionary, in, &j->ids))
        return false;
    pfw_buf_text(&j->counts, pfw_get_text(in));
    take_totals(p, in);
    return !j->counts.failed && take_processes(j, in) && take_files(j, first_process, in) &&
           take_groups(j, in) && take_layers(j, in) && take_phases(p, in) && take_steps(p, in);
}

/* ---- Running ---- */

/* Empties the profile, and starts the gatherer on it. */
static bool restart(joiner *j, pfw_profile *p)
{
    pfw_gatherer_free(&j->g);
    pfw_profile_forget(p);
    memset(&p->input, 0, offsetof(pfw_input_figures, is_in_part));
    j->counts.size = 0;
    return pfw_gatherer_start(&j->g, p);
}

/* The tables that find files and groups ended with the first step. */
static bool reopen(joiner *j)
{
    pfw_buf own = {0};
    put_profile(j, &own);
    pfw_cursor in = pfw_cursor_on(pfw_buf_view(&own));
    bool ok = !own.failed && restart(j, j->g.profile) && take_profile(j, &in);
    pfw_buf_free(&own);
    return ok;
}

/* Lists the files and groups that the journal names, by what they are. */
static void list_own(const pfw_profile *p, pfw_buf *files, pfw_buf *groups)
{
    for (size_t i = 0; i < PFW_FILE_COUNT(p); PFW_NEXT_FILE(p, i))
        pfw_buf_add(files, &PFW_FILES(p)[i].id, sizeof(pfw_id));
    pfw_buf_text(groups, pfw_buf_view(&p->groups));
}

static bool place_own(joiner *j, pfw_profile_share *share, const pfw_buf *groups)
{
    bool ok = !share->files.failed && !groups->failed;
    for (size_t i = 0; ok && i < PFW_LENGTH(&share->files, uint32_t); i++) {
        uint32_t *file = &PFW_ITEMS(&share->files, uint32_t)[i];
        ok = pfw_place_file(&j->g, *file, file);
    }
    for (size_t i = 0; ok && i < PFW_LENGTH(groups, pfw_call_group); i++) {
        const pfw_call_group *group = &PFW_ITEMS(groups, pfw_call_group)[i];
        uint32_t place = 0;
        ok = pfw_place_group(&j->g, group->name, group->kind, group->scope, group->size_class,
                             &place);
        pfw_buf_add(&share->groups, &place, sizeof place);
    }
    return ok && !share->groups.failed;
}

static pfw_status exchange(joiner *j, pfw_trace *trace, pfw_error *err)
{
    if (j->counts.failed || !reopen(j))
        return pfw_fail_memory(err);
    PFW_TRY(pfw_team_reduce(trace, put_profile, take_profile, j, err));
    j->with_ranges = false;
    if (!pfw_leads(trace) && !restart(j, j->g.profile))
        return pfw_fail_memory(err);
    return pfw_team_spread(trace, put_profile, take_profile, j, err);
}

pfw_status pfw_join_gathered(pfw_profile *p, pfw_trace *trace, pfw_error *err)
{
    pfw_profile_share *share = p->share = calloc(1, sizeof *share);
    if (!share)
        return pfw_fail_memory(err);
    joiner j = {.g.profile = p, .with_ranges = true};
    uint64_t own = PFW_PROCESS_COUNT(p);
    pfw_buf groups = {0};
    list_own(p, &share->files, &groups);
    pfw_buf_add(&j.counts, &own, sizeof own);
    pfw_status st = exchange(&j, trace, err);
    if (st == PFW_OK && !place_own(&j, share, &groups))
        st = pfw_fail_memory(err);
    for (size_t i = 0; i < PFW_MIN(trace->team.rank, PFW_LENGTH(&j.counts, uint64_t)); i++)
        share->first_process += (uint32_t)PFW_ITEMS(&j.counts, uint64_t)[i];
    share->end_process = share->first_process + (uint32_t)own;
    pfw_buf_free(&groups);
    pfw_buf_free(&j.ids);
    pfw_buf_free(&j.counts);
    pfw_gatherer_free(&j.g);
    return st;
}
