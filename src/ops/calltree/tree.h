/*
 * tree.h - a call tree as one array of nodes for each thread, in depth-first order.
 *
 * A thread's *lane* refers to nothing outside itself but the dictionary, so lanes
 * can be built apart and joined. Nothing here recurses on depth.
 */
#ifndef PFW_OPS_CALLTREE_TREE_H
#define PFW_OPS_CALLTREE_TREE_H

#include <pfw/call_tree.h>

#include "base/map.h"
#include "exec/tables.h"
#include "model/spans/spans.h"

#define PFW_NO_PARENT UINT32_MAX

typedef struct {
    int64_t start, duration, self; /* in nanoseconds */
    int64_t bytes;
    uint64_t args; /* offset of a terminated object in the lane's args */
    pfw_id name, cat;
    uint32_t parent, depth, children;
    uint32_t size; /* of its subtree, itself included */
} pfw_call;

typedef struct {
    pfw_thread thread; /* only its ids */
    pfw_call *calls;   /* NULL if another rank has them; see pfw_lane_load */
    uint32_t count, roots;
    int64_t start;
    uint32_t rank, place; /* who has the calls, and as which of its lanes */
    pfw_buf args;         /* empty if no call has any */

    /* Once the tree is complete. */
    uint64_t first_id, process;
    const char *host, *pid_json, *tid_json;
} pfw_lane;

typedef struct {
    uint64_t calls;
    uint64_t time[2]; /* in nanoseconds, as limbs */
} pfw_level;

/* Starts zeroed. */
typedef struct {
    uint64_t nodes, leaves, processes, threads;
    pfw_span_totals left_out;
    pfw_buf levels; /* of pfw_level */
    pfw_thread last;
} pfw_tree_figures;

struct pfw_tree {
    pfw_dictionary dictionary;
    pfw_buf lanes; /* of pfw_lane */
    pfw_tree_figures figures;
    uint64_t *nodes_per_level;
    double *time_per_level;
    pfw_arena arena;
    pfw_sources sources; /* the traces, or the saved tree that it was loaded from */
    pfw_map labels;      /* see labels.h; empty unless it was built to be written as Chrome JSON */
    bool was_loaded;
    pfw_losses losses;
    char losses_text[PFW_LOSSES_TEXT];
    struct pfw_lane_source *source; /* NULL unless other ranks have some lanes */
};

/* Copies the list of its sources, which it may outlast. False if out of memory. */
bool pfw_tree_keep_sources(pfw_tree *tree, const pfw_input *inputs, size_t count);

static inline size_t pfw_lane_count(const pfw_tree *tree)
{
    return PFW_LENGTH(&tree->lanes, pfw_lane);
}

static inline const pfw_lane *pfw_lane_at(const pfw_tree *tree, size_t index)
{
    return &PFW_ITEMS(&tree->lanes, pfw_lane)[index];
}

static inline const char *pfw_call_args(const pfw_lane *lane, const pfw_call *call)
{
    return lane->args.size ? lane->args.data + call->args : "{}";
}

/* How the args of an unfinished call begin, so that every format keeps the mark. */
#define PFW_UNFINISHED_ARGS "{\"unfinished\":true"

static inline bool pfw_call_is_unfinished(const pfw_lane *lane, const pfw_call *call)
{
    return lane->args.size && strncmp(pfw_call_args(lane, call), PFW_UNFINISHED_ARGS,
                                      strlen(PFW_UNFINISHED_ARGS)) == 0;
}

static inline uint64_t pfw_parent_id(const pfw_lane *lane, const pfw_call *call)
{
    return call->parent == PFW_NO_PARENT ? 0 : lane->first_id + call->parent;
}

static inline pfw_text pfw_tree_name(const pfw_tree *tree, pfw_id id)
{
    return pfw_dictionary_text(&tree->dictionary, id);
}

/* Whole microseconds, for the formats that have no others. */
static inline uint64_t pfw_whole_microseconds(int64_t ns)
{
    return ns > 0 ? (uint64_t)ns / 1000 : 0;
}

/* lane.c */

/* Nests a thread's spans. The caller frees the lane even after a failure. */
pfw_status pfw_nest_spans(pfw_lane *lane, const pfw_thread *thread, pfw_error *err);

/* The same, with their notes as args; see pfw_annotate_args. */
pfw_status pfw_lane_from_spans(pfw_lane *lane, const pfw_thread *thread, pfw_error *err);

/* Works out depths, sizes, children and self times from the parents. */
void pfw_lane_complete(pfw_lane *lane);
void pfw_lane_free(pfw_lane *lane);

/* A pid or tid as a 64-bit number; see pfw_tree_thread. */
uint64_t pfw_id_number(pfw_value id);

/* tree.c */

pfw_tree *pfw_tree_new(void); /* NULL if out of memory */

/* Takes the lane over, even if it fails. */
pfw_status pfw_tree_add_lane(pfw_tree *tree, pfw_lane *lane, pfw_error *err);

/* Sorts the lanes, and gives out the ids. */
pfw_status pfw_tree_complete(pfw_tree *tree, pfw_error *err);

/* Calls visit for each member of a call's args. False if out of memory. */
typedef void (*pfw_arg_visitor)(void *state, const pfw_tree_arg *arg);
bool pfw_visit_args(const char *json, pfw_buf work[2], pfw_arg_visitor visit, void *state);

/* figures.c. The lanes of a process must come together. */

bool pfw_figures_add_lane(pfw_tree_figures *figures,
                          const pfw_lane *lane); /* false if out of memory */
double pfw_level_mean(const pfw_level *level);   /* in microseconds */
void pfw_tabulate_levels(const pfw_tree_figures *figures, pfw_table_builder *table);
void pfw_write_tree_figures(const pfw_tree_figures *figures, pfw_writer *writer);

/* paths.c: the tree merged by call path. Starts zeroed, with max_depth set. */

typedef struct {
    uint32_t max_depth;
    pfw_map paths;          /* of pfw_call_path, by its key */
    pfw_buf of_call, bytes; /* working memory */
} pfw_call_paths;

typedef struct {
    uint32_t parent; /* 1 + its index, or 0 */
    pfw_id name, cat;
} pfw_path_key;

typedef struct {
    pfw_path_key key;
    uint32_t depth;
    uint64_t calls, unfinished, total[2], self[2], bytes[2];
    bool has_bytes;
} pfw_call_path;

static inline pfw_call_path *pfw_call_path_at(const pfw_call_paths *paths, size_t index)
{
    return PFW_VALUE(paths->paths.entries[index], pfw_call_path);
}

bool pfw_call_paths_add_lane(pfw_call_paths *paths,
                             const pfw_lane *lane); /* false if out of memory */
void pfw_call_paths_free(pfw_call_paths *paths);

/* Writes the paths, and adds such bytes, given the ids of pfw_dictionary_take. False if out of
 * memory. */
void pfw_call_paths_put(const pfw_call_paths *paths, pfw_buf *out);
bool pfw_call_paths_take(pfw_call_paths *paths, const pfw_buf *ids, pfw_cursor *in);

/* paths_write.c */
void pfw_tabulate_paths(const pfw_call_paths *paths, const pfw_dictionary *dictionary,
                        pfw_table_builder *table);
void pfw_write_call_paths(const pfw_call_paths *paths, const pfw_dictionary *dictionary,
                          bool folded, pfw_writer *writer);

/* team.c: a tree whose lanes stay on the ranks that built them. */

typedef struct pfw_lane_source {
    pfw_trace *trace;
    pfw_lane lane; /* the one that was fetched last */
    pfw_buf message;
} pfw_lane_source;

/* Collective. Gives rank 0 the figures, the paths and the list of lanes of all. */
pfw_status pfw_join_trees(pfw_trace *trace, pfw_tree *tree, pfw_call_paths *const *paths,
                          size_t path_count, bool keeps_lanes, pfw_error *err);

/* Collective. Rank 0 returns at once and may then load lanes, until it calls pfw_end_serving. */
pfw_status pfw_serve_lanes(pfw_trace *trace, pfw_tree *tree, pfw_error *err);
pfw_status pfw_end_serving(pfw_trace *trace, pfw_error *err);

/* A lane with its calls, which last until the next is loaded. After a failure, which goes to the
 * writer, it has none. */
const pfw_lane *pfw_lane_load(const pfw_tree *tree, size_t index, pfw_writer *writer);

/* Deeper levels are indented no further, or a chain's text would be quadratic. */
enum { PFW_DEEPEST_INDENT = 64 };

/* text.c, binary_write.c and arrow_write.c. Failures go to the writer. */

void pfw_write_tree_text(const pfw_tree *tree, uint32_t max_depth, pfw_writer *writer,
                         const pfw_stop *stop);
void pfw_write_tree_chrome(const pfw_tree *tree, uint32_t max_depth, pfw_writer *writer,
                           const pfw_stop *stop);
void pfw_write_tree_binary(const pfw_tree *tree, pfw_writer *writer, const pfw_stop *stop);
void pfw_write_tree_arrow(const pfw_tree *tree, pfw_writer *writer, const pfw_stop *stop);

#endif
