/*
 * team.c - a tree that is spread over ranks.
 *
 * Rank 0 learns only which lanes there are. Its writers fetch one lane at a time, in the order of
 * the output, so they write the same bytes as in one process.
 */
#include <stdlib.h>

#include "ops/calltree/tree.h"
#include "stats/moments.h"

typedef struct {
    pfw_tree *tree;
    pfw_call_paths *const *paths;
    size_t path_count;
    bool keeps_lanes;
} forest;

static void put_forest(void *state, pfw_buf *out)
{
    const forest *f = state;
    const pfw_tree_figures *figures = &f->tree->figures;
    pfw_dictionary_put(&f->tree->dictionary, out);
    pfw_put_varint(out, figures->leaves);
    pfw_put_varint(out, figures->nodes);
    pfw_put_varint(out, figures->processes);
    pfw_put_varint(out, figures->threads);
    pfw_put_varint(out, PFW_LENGTH(&figures->levels, pfw_level));
    pfw_put_words(out, figures->levels.data, figures->levels.size);
    for (size_t i = 0; i < f->path_count; i++)
        pfw_call_paths_put(f->paths[i], out);
    for (size_t i = 0; i < pfw_lane_count(f->tree); i++) {
        const pfw_lane *lane = pfw_lane_at(f->tree, i);
        pfw_put_thread_ids(out, &lane->thread);
        pfw_put_varint(out, lane->count);
        pfw_put_varint(out, (uint64_t)lane->start);
        pfw_put_varint(out, lane->rank);
        pfw_put_varint(out, lane->place);
    }
}

static bool take_figures(pfw_tree_figures *figures, bool keeps_lanes, pfw_cursor *in)
{
    figures->leaves += pfw_get_varint(in);
    /* Of lanes that are kept, pfw_tree_complete counts these. */
    figures->nodes += pfw_get_varint(in) * !keeps_lanes;
    figures->processes += pfw_get_varint(in) * !keeps_lanes;
    figures->threads += pfw_get_varint(in) * !keeps_lanes;
    size_t size = pfw_get_count(in) * sizeof(pfw_level);
    if (!pfw_buf_reach(&figures->levels, size))
        return false;
    for (size_t i = 0; i < size / sizeof(pfw_level); i++) {
        pfw_level level, *own = &PFW_ITEMS(&figures->levels, pfw_level)[i];
        pfw_get_words(in, &level, sizeof level);
        own->calls += level.calls;
        pfw_limbs_add(own->time, pfw_limbs_get(level.time));
    }
    return true;
}

static bool take_forest(void *state, pfw_cursor *in)
{
    forest *f = state;
    pfw_buf ids = {0};
    bool ok = pfw_dictionary_take(&f->tree->dictionary, in, &ids) &&
              take_figures(&f->tree->figures, f->keeps_lanes, in);
    for (size_t i = 0; ok && i < f->path_count; i++)
        ok = pfw_call_paths_take(f->paths[i], &ids, in);
    pfw_buf_free(&ids);
    while (ok && pfw_cursor_left(in)) {
        pfw_lane lane = {0};
        ok = pfw_get_thread_ids(in, &f->tree->arena, &lane.thread);
        lane.count = (uint32_t)pfw_get_varint(in);
        lane.start = (int64_t)pfw_get_varint(in);
        lane.rank = (uint32_t)pfw_get_varint(in);
        lane.place = (uint32_t)pfw_get_varint(in);
        ok = ok && pfw_tree_add_lane(f->tree, &lane, NULL) == PFW_OK;
    }
    return ok;
}

pfw_status pfw_join_trees(pfw_trace *trace, pfw_tree *tree, pfw_call_paths *const *paths,
                          size_t path_count, bool keeps_lanes, pfw_error *err)
{
    for (size_t i = 0; !pfw_leads(trace) && i < pfw_lane_count(tree); i++) {
        pfw_lane *lane = &PFW_ITEMS(&tree->lanes, pfw_lane)[i];
        lane->rank = trace->team.rank;
        lane->place = (uint32_t)i;
        if (!pfw_figures_add_lane(&tree->figures, lane))
            return pfw_fail_memory(err);
    }
    forest f = {tree, paths, path_count, keeps_lanes};
    return pfw_reduce_state(trace, &(pfw_reducer){.save = put_forest, .load = take_forest}, &f,
                            PFW_OK, err);
}

/* ---- Serving. A request is 1 + the place of a lane, or 0 for the end. ---- */

typedef struct {
    pfw_dictionary *dictionary;
    pfw_buf leaders_ids; /* by this rank's */
} translation;

static void put_names(void *state, pfw_buf *out)
{
    pfw_dictionary_put(((translation *)state)->dictionary, out);
}

static bool take_names(void *state, pfw_cursor *in)
{
    translation *t = state;
    pfw_buf ids = {0};
    bool ok = pfw_dictionary_take(t->dictionary, in, &ids);
    pfw_buf_repeat(&t->leaders_ids, 0, (t->dictionary->values.count + 1) * sizeof(pfw_id));
    ok = ok && !t->leaders_ids.failed;
    for (size_t i = 0; ok && i < PFW_LENGTH(&ids, pfw_id); i++)
        PFW_ITEMS(&t->leaders_ids, pfw_id)[PFW_ITEMS(&ids, pfw_id)[i]] = (pfw_id)i;
    pfw_buf_free(&ids);
    return ok;
}

static void put_calls(const pfw_lane *lane, const pfw_id *ids, pfw_buf *out)
{
    uint64_t start = 0, args = 0;
    for (uint32_t i = 0; i < lane->count; i++) {
        const pfw_call *call = &lane->calls[i];
        pfw_put_varint(out, (uint64_t)call->start - start);
        pfw_put_varint(out, (uint64_t)call->duration);
        pfw_put_varint(out, (uint64_t)call->bytes + 1);
        pfw_put_varint(out, call->args - args);
        pfw_put_varint(out, ids[call->name]);
        pfw_put_varint(out, ids[call->cat]);
        pfw_put_varint(out, call->parent == PFW_NO_PARENT ? 0 : i - call->parent);
        start = (uint64_t)call->start;
        args = call->args;
    }
    pfw_put_text(out, pfw_buf_view(&lane->args));
}

static void get_calls(pfw_lane *lane, size_t names, pfw_cursor *in)
{
    uint64_t start = 0, args = 0;
    for (uint32_t i = 0; i < lane->count; i++) {
        pfw_call *call = &lane->calls[i];
        *call = (pfw_call){.start = (int64_t)(start += pfw_get_varint(in))};
        call->duration = (int64_t)pfw_get_varint(in);
        call->bytes = (int64_t)(pfw_get_varint(in) - 1);
        call->args = args += pfw_get_varint(in);
        call->name = (pfw_id)pfw_get_at_most(in, names);
        call->cat = (pfw_id)pfw_get_at_most(in, names);
        uint32_t back = (uint32_t)pfw_get_at_most(in, i);
        call->parent = back ? i - back : PFW_NO_PARENT;
    }
    pfw_buf_text(&lane->args, pfw_get_text(in));
}

static pfw_status serve(pfw_trace *trace, const pfw_tree *tree, const pfw_id *ids, pfw_buf *message,
                        pfw_error *err)
{
    for (;;) {
        PFW_TRY(pfw_team_receive(trace, 0, message, err));
        pfw_cursor in = pfw_cursor_on(pfw_buf_view(message));
        uint64_t request = pfw_get_at_most(&in, pfw_lane_count(tree));
        PFW_TRY(pfw_check_message(&in, err));
        if (!request)
            return PFW_OK;
        message->size = 0;
        put_calls(pfw_lane_at(tree, request - 1), ids, message);
        PFW_TRY(pfw_team_send(trace, 0, message, err));
    }
}

pfw_status pfw_serve_lanes(pfw_trace *trace, pfw_tree *tree, pfw_error *err)
{
    translation t = {.dictionary = &tree->dictionary};
    pfw_buf message = {0};
    pfw_status st = pfw_team_spread(trace, put_names, take_names, &t, err);
    /* Rank 0 would wait for ever in a send to a rank whose parent failed to pass the names on. */
    if (st == PFW_OK)
        st = pfw_team_report(trace, err);
    if (st == PFW_OK && !pfw_leads(trace))
        st = serve(trace, tree, PFW_ITEMS(&t.leaders_ids, pfw_id), &message, err);
    pfw_buf_free(&t.leaders_ids);
    pfw_buf_free(&message);
    if (st != PFW_OK || !pfw_leads(trace))
        return st;
    if (!(tree->source = pfw_arena_zero(&tree->arena, sizeof *tree->source)))
        return pfw_fail_memory(err);
    tree->source->trace = trace;
    return PFW_OK;
}

pfw_status pfw_end_serving(pfw_trace *trace, pfw_error *err)
{
    for (uint32_t rank = 1; rank < trace->team.size; rank++)
        PFW_TRY(pfw_team_send(trace, rank, &(pfw_buf){.data = (char[]){0}, .size = 1}, err));
    return PFW_OK;
}

static pfw_status fetch(const pfw_tree *tree, pfw_lane *lane, pfw_error *err)
{
    pfw_lane_source *source = tree->source;
    source->message.size = 0;
    pfw_put_varint(&source->message, lane->place + (uint64_t)1);
    PFW_TRY(pfw_team_send(source->trace, lane->rank, &source->message, err));
    PFW_TRY(pfw_team_receive(source->trace, lane->rank, &source->message, err));
    if (!(lane->calls = malloc(lane->count * sizeof(pfw_call))))
        return pfw_fail_memory(err);
    pfw_cursor in = pfw_cursor_on(pfw_buf_view(&source->message));
    get_calls(lane, tree->dictionary.values.count, &in);
    PFW_TRY(pfw_check_message(&in, err));
    pfw_lane_complete(lane);
    return pfw_buf_check(&lane->args, err);
}

const pfw_lane *pfw_lane_load(const pfw_tree *tree, size_t index, pfw_writer *writer)
{
    const pfw_lane *listed = pfw_lane_at(tree, index);
    if (listed->calls)
        return listed;
    pfw_lane *lane = &tree->source->lane;
    pfw_lane_free(lane);
    *lane = *listed;
    if (writer->failure.code != PFW_OK || fetch(tree, lane, &writer->failure) != PFW_OK)
        lane->count = 0;
    return lane;
}
