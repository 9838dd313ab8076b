/* tree.c - a whole tree, and what callers ask of it. */
#include "ops/calltree/tree.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/options.h"

pfw_tree *pfw_tree_new(void)
{
    pfw_tree *tree = calloc(1, sizeof *tree);
    if (tree)
        tree->dictionary = PFW_DICTIONARY_INIT;
    return tree;
}

void pfw_tree_free(pfw_tree *tree)
{
    if (!tree)
        return;
    for (size_t i = 0; i < pfw_lane_count(tree); i++)
        pfw_lane_free(&PFW_ITEMS(&tree->lanes, pfw_lane)[i]);
    if (tree->source) {
        pfw_lane_free(&tree->source->lane);
        pfw_buf_free(&tree->source->message);
    }
    pfw_buf_free(&tree->lanes);
    pfw_buf_free(&tree->figures.levels);
    pfw_map_free(&tree->labels);
    pfw_dictionary_free(&tree->dictionary);
    pfw_arena_free(&tree->arena);
    free(tree);
}

bool pfw_tree_keep_sources(pfw_tree *tree, const pfw_input *inputs, size_t count)
{
    pfw_input *kept = pfw_arena_zero(&tree->arena, (count + 1) * sizeof *kept);
    pfw_file *files = pfw_arena_zero(&tree->arena, (count + 1) * sizeof *files);
    char here[PATH_MAX], whole[PATH_MAX];
    bool knows_here = getcwd(here, sizeof here);
    tree->sources = (pfw_sources){.inputs = kept};
    for (size_t i = 0; kept && files && i < count; i++) {
        const pfw_file *file = inputs[i].file;
        /* The working directory may change before the tree is written. */
        const char *path =
            *file->path != '/' && knows_here && pfw_join_path(whole, here, file->path) ? whole
                                                                                       : file->path;
        files[i] = (pfw_file){.path = pfw_arena_copy(&tree->arena, pfw_text_of(path)).data,
                              .stamp = file->stamp,
                              .os_errno = file->is_pipe ? ESPIPE : file->os_errno,
                              .is_stdin = file->is_stdin};
        if (!files[i].path)
            return false;
        kept[tree->sources.count++].file = &files[i];
    }
    return kept && files;
}

const char *pfw_tree_losses(const pfw_tree *tree)
{
    return tree ? tree->losses_text : "";
}

pfw_status pfw_tree_add_lane(pfw_tree *tree, pfw_lane *lane, pfw_error *err)
{
    if (lane->count)
        pfw_buf_add(&tree->lanes, lane, sizeof *lane);
    if (!lane->count || tree->lanes.failed)
        pfw_lane_free(lane);
    *lane = (pfw_lane){0};
    return pfw_buf_check(&tree->lanes, err);
}

static int by_thread(const void *a, const void *b)
{
    const pfw_lane *x = a, *y = b;
    int order = pfw_thread_order(&x->thread, &y->thread);
    return order ? order : (x->first_id > y->first_id) - (x->first_id < y->first_id);
}

static const char *keep_json(pfw_tree *tree, pfw_value value)
{
    pfw_buf json = {0};
    pfw_value_write_json(value, &json);
    const char *kept = json.failed ? NULL : pfw_arena_copy(&tree->arena, pfw_buf_view(&json)).data;
    pfw_buf_free(&json);
    return kept;
}

static bool describe_lane(pfw_tree *tree, pfw_lane *lane)
{
    char room[PFW_NUMBER_TEXT];
    pfw_value host = lane->thread.host;
    lane->first_id = tree->figures.nodes + 1;
    if (pfw_value_exists(host) && host.kind != PFW_NESTED &&
        !(lane->host = pfw_arena_copy(&tree->arena, pfw_value_text(host, room)).data))
        return false;
    if (!pfw_figures_add_lane(&tree->figures, lane))
        return false;
    lane->process = tree->figures.processes - 1;
    lane->pid_json = keep_json(tree, lane->thread.pid);
    lane->tid_json = keep_json(tree, lane->thread.tid);
    return lane->pid_json && lane->tid_json;
}

pfw_status pfw_tree_complete(pfw_tree *tree, pfw_error *err)
{
    pfw_lane *lanes = PFW_ITEMS(&tree->lanes, pfw_lane);
    for (size_t i = 0; i < pfw_lane_count(tree); i++)
        lanes[i].first_id = i; /* for now, to break ties */
    if (lanes)
        qsort(lanes, pfw_lane_count(tree), sizeof *lanes, by_thread);
    for (size_t i = 0; i < pfw_lane_count(tree); i++)
        if (!describe_lane(tree, &lanes[i]))
            return pfw_fail_memory(err);

    size_t levels = PFW_LENGTH(&tree->figures.levels, pfw_level);
    tree->nodes_per_level = pfw_arena_alloc(&tree->arena, levels * sizeof(uint64_t));
    tree->time_per_level = pfw_arena_alloc(&tree->arena, levels * sizeof(double));
    if (!tree->nodes_per_level || !tree->time_per_level)
        return pfw_fail_memory(err);
    for (size_t i = 0; i < levels; i++) {
        const pfw_level *level = &PFW_ITEMS(&tree->figures.levels, pfw_level)[i];
        tree->nodes_per_level[i] = level->calls;
        tree->time_per_level[i] = pfw_level_mean(level);
    }
    return PFW_OK;
}

void pfw_tree_get_statistics(const pfw_tree *tree, pfw_tree_statistics *stats)
{
    const pfw_tree_figures *f = &tree->figures;
    pfw_tree_statistics whole = {.struct_size = sizeof whole,
                                 .num_levels = (uint32_t)PFW_LENGTH(&f->levels, pfw_level),
                                 .total_nodes = f->nodes,
                                 .num_leaf_nodes = f->leaves,
                                 .num_processes = f->processes,
                                 .num_threads = f->threads,
                                 .unmatched_begins = f->left_out.unmatched_begins,
                                 .unmatched_ends = f->left_out.unmatched_ends,
                                 .nodes_per_level = tree->nodes_per_level,
                                 .avg_time_per_level_us = tree->time_per_level};
    pfw_result_write(stats, &whole, sizeof whole);
}

pfw_status pfw_tree_get_thread(const pfw_tree *tree, uint64_t index, pfw_tree_thread *thread,
                               pfw_error *err)
{
    if (!tree || index >= pfw_lane_count(tree))
        return pfw_fail(err, PFW_ENOTFOUND, "the tree has no thread number %" PRIu64, index);
    const pfw_lane *lane = pfw_lane_at(tree, index);
    pfw_tree_thread whole = {.struct_size = sizeof whole,
                             .host = lane->host,
                             .pid_json = lane->pid_json,
                             .tid_json = lane->tid_json,
                             .pid = pfw_id_number(lane->thread.pid),
                             .tid = pfw_id_number(lane->thread.tid),
                             .process = lane->process,
                             .first_id = lane->first_id,
                             .nodes = lane->count,
                             .roots = lane->roots};
    pfw_result_write(thread, &whole, sizeof whole);
    return PFW_OK;
}

static pfw_status find_lane(const pfw_tree *tree, uint64_t id, const pfw_lane **lane,
                            pfw_error *err)
{
    if (!tree || id == 0 || id > tree->figures.nodes)
        return pfw_fail(err, PFW_ENOTFOUND, "the tree has no node %" PRIu64, id);
    size_t low = 0;
    for (size_t high = pfw_lane_count(tree); high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (pfw_lane_at(tree, middle)->first_id <= id)
            low = middle;
        else
            high = middle;
    }
    *lane = pfw_lane_at(tree, low);
    return PFW_OK;
}

pfw_status pfw_tree_get_node(const pfw_tree *tree, uint64_t id, pfw_tree_node *node, pfw_error *err)
{
    const pfw_lane *lane;
    PFW_TRY(find_lane(tree, id, &lane, err));
    uint64_t place = id - lane->first_id;
    const pfw_call *call = &lane->calls[place];
    bool has_sibling = place + call->size < lane->count && call[call->size].parent == call->parent;
    pfw_text name = pfw_tree_name(tree, call->name), category = pfw_tree_name(tree, call->cat);
    pfw_tree_node whole = {.struct_size = sizeof whole,
                           .level = call->depth,
                           .id = id,
                           .thread = (uint64_t)(lane - pfw_lane_at(tree, 0)),
                           .parent_id = pfw_parent_id(lane, call),
                           .first_child_id = call->children ? id + 1 : 0,
                           .next_sibling_id = has_sibling ? id + call->size : 0,
                           .num_children = call->children,
                           .name = name.data,
                           .category = category.data,
                           .name_size = name.size,
                           .category_size = category.size,
                           .start_ns = call->start,
                           .duration_ns = call->duration,
                           .self_ns = call->self,
                           .bytes = call->bytes,
                           .args_json = pfw_call_args(lane, call)};
    pfw_result_write(node, &whole, sizeof whole);
    return PFW_OK;
}

static bool type_number(pfw_text text, pfw_tree_arg *arg)
{
    bool negative = *text.data == '-', is_whole = true, fits = true;
    for (size_t i = negative; i < text.size; i++) {
        is_whole &= pfw_is_digit(text.data[i]);
        fits = fits && is_whole && !__builtin_mul_overflow(arg->as_uint, 10, &arg->as_uint) &&
               !__builtin_add_overflow(arg->as_uint, text.data[i] - '0', &arg->as_uint);
    }
    if (!pfw_value_to_double(pfw_number_value(text), &arg->as_double))
        return false;
    if (fits && !negative)
        arg->type = PFW_ARG_UINT;
    else if (fits && arg->as_uint - 1 <= INT64_MAX)
        arg->type = PFW_ARG_INT;
    else if (isfinite(arg->as_double) && (!is_whole || arg->as_double == 0))
        arg->type = PFW_ARG_DOUBLE;
    arg->as_int = (int64_t)(negative ? 0 - arg->as_uint : arg->as_uint);
    return true;
}

bool pfw_visit_args(const char *json, pfw_buf work[2], pfw_arg_visitor visit, void *state)
{
    pfw_object object;
    if (pfw_json_read(pfw_text_of(json), &work[0], &object) != PFW_JSON_OK)
        return false;
    char *room = pfw_buf_room(&work[1], object.size);
    for (uint32_t i = 0; room && i < object.count; i = object.members[i].next) {
        const pfw_member *member = &object.members[i];
        pfw_text value = pfw_member_value(&object, member);
        pfw_tree_arg arg = {.type = PFW_ARG_JSON,
                            .key = room,
                            .key_size = pfw_json_unescape(pfw_member_key(&object, member), room),
                            .text = value.data,
                            .text_size = value.size};
        if (member->type == PFW_JSON_STRING) {
            arg.type = PFW_ARG_STRING;
            arg.text = room + arg.key_size;
            arg.text_size = pfw_json_unescape(value, room + arg.key_size);
        } else if (member->type == PFW_JSON_TRUE || member->type == PFW_JSON_FALSE) {
            arg.type = PFW_ARG_BOOL;
            arg.as_uint = member->type == PFW_JSON_TRUE;
        } else if (member->type == PFW_JSON_NUMBER && !type_number(value, &arg)) {
            return false;
        }
        visit(state, &arg);
    }
    return room;
}

pfw_status pfw_tree_each_arg(const pfw_tree *tree, uint64_t id, pfw_arg_visitor visit, void *user,
                             pfw_error *err)
{
    const pfw_lane *lane;
    PFW_TRY(find_lane(tree, id, &lane, err));
    pfw_buf work[2] = {{0}};
    bool ok =
        pfw_visit_args(pfw_call_args(lane, &lane->calls[id - lane->first_id]), work, visit, user);
    pfw_buf_free(&work[0]);
    pfw_buf_free(&work[1]);
    return ok ? PFW_OK : pfw_fail_memory(err);
}
