/*
 * call_tree.h - which calls lie inside which, on each thread.
 *
 * Nodes are X events and pairs (B/E, async), nested by time. Their ids count from 1 in
 * depth-first order, thread after thread, and threads are sorted by host, pid
 * and tid. So going from 1 to total_nodes is the depth-first traversal.
 */
#ifndef PFW_CALL_TREE_H
#define PFW_CALL_TREE_H

#include <pfw/pfw.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It never changes, so threads may share it. It may outlive its trace, and all
 * that it hands out lasts as long as it does. */
typedef struct pfw_tree pfw_tree;

typedef struct {
    uint32_t struct_size;
    uint32_t no_args; /* nodes have none, and take 64 bytes each */
} pfw_tree_options;

/* *tree is set whenever the result is complete or partial, and is NULL otherwise. */
PFW_API pfw_status pfw_tree_build(pfw_trace *trace, const pfw_filter *filter,
                                  const pfw_tree_options *options, pfw_tree **tree, pfw_error *err);

/* Reads a .calltree or an Arrow file; its content says which. A damaged one is PFW_ECORRUPT. */
PFW_API pfw_status pfw_tree_load(const char *path, pfw_tree **tree, pfw_error *err);
PFW_API int pfw_tree_is_saved(const char *path); /* whether a file begins like one of those */
/* What its traces had lost, as in pfw_summary. A saved tree keeps that. */
PFW_API const char *pfw_tree_losses(const pfw_tree *tree);

PFW_API void pfw_tree_free(pfw_tree *tree); /* accepts NULL */

typedef struct {
    uint32_t struct_size;
    uint32_t num_levels; /* 0 for an empty tree */
    uint64_t total_nodes, num_leaf_nodes, num_processes, num_threads;
    uint64_t unmatched_begins, unmatched_ends; /* unfinished nodes, and no nodes */
    const uint64_t *nodes_per_level;
    const double *avg_time_per_level_us;
} pfw_tree_statistics;

PFW_API void pfw_tree_get_statistics(const pfw_tree *tree, pfw_tree_statistics *stats);

typedef struct {
    uint32_t struct_size;
    uint32_t reserved;
    const char *host;                /* NULL if the trace has none */
    const char *pid_json, *tid_json; /* a number, a string or null */
    uint64_t pid, tid; /* two's complement if negative; from a hash if no 64-bit integer */
    uint64_t process;  /* its number in the tree, from 0 */
    uint64_t first_id, nodes, roots; /* the first node is the first root */
} pfw_tree_thread;

/* Each fails with PFW_ENOTFOUND if there is no such thread or node. */
PFW_API pfw_status pfw_tree_get_thread(const pfw_tree *tree, uint64_t index,
                                       pfw_tree_thread *thread, pfw_error *err);

typedef struct {
    uint32_t struct_size;
    uint32_t level; /* its depth, from 0 */
    uint64_t id, thread;
    uint64_t parent_id, first_child_id, next_sibling_id; /* 0 if none; roots are siblings too */
    uint64_t num_children;
    const char *name, *category;
    size_t name_size, category_size; /* for names with a null character */
    int64_t start_ns, duration_ns;
    int64_t self_ns;       /* not covered by any child */
    int64_t bytes;         /* that the call itself moved; -1 if unknown */
    const char *args_json; /* an object: the event's args, its own id, and fname */
} pfw_tree_node;

PFW_API pfw_status pfw_tree_get_node(const pfw_tree *tree, uint64_t id, pfw_tree_node *node,
                                     pfw_error *err);

/* The first five are the type codes of a .calltree. */
typedef enum {
    PFW_ARG_STRING = 0,
    PFW_ARG_UINT = 1,
    PFW_ARG_INT = 2, /* negative */
    PFW_ARG_DOUBLE = 3,
    PFW_ARG_BOOL = 4,
    PFW_ARG_JSON = 5 /* null, an array, an object, or a number that none of those can hold */
} pfw_arg_type;

/* Valid during the callback. The texts have no terminator. It may grow at the end. */
typedef struct {
    pfw_arg_type type;
    const char *key, *text; /* text is a string's content, or else the value as JSON */
    size_t key_size, text_size;
    uint64_t as_uint; /* also of a bool */
    int64_t as_int;
    double as_double;
} pfw_tree_arg;

PFW_API pfw_status pfw_tree_each_arg(const pfw_tree *tree, uint64_t id,
                                     void (*visit)(void *user, const pfw_tree_arg *arg), void *user,
                                     pfw_error *err);

typedef enum {
    PFW_TREE_MERGED = 0,     /* by call path, heaviest first; text or JSON */
    PFW_TREE_STATISTICS = 1, /* text or JSON */
    PFW_TREE_FOLDED = 2,     /* a line for each path, with its self time, for flame graphs */
    PFW_TREE_TEXT = 3,       /* every node */
    PFW_TREE_CHROME = 4,
    PFW_TREE_BINARY = 5, /* .calltree */
    PFW_TREE_ARROW = 6,  /* every node, or else the table that is asked for */
    PFW_TREE_CSV = 7,    /* a table */
    PFW_TREE_NDJSON = 8
} pfw_tree_layout;

typedef struct {
    uint32_t struct_size;
    uint32_t layout;    /* a pfw_tree_layout */
    uint32_t max_depth; /* the levels to write; default: all. Not for statistics or a saved tree */
    uint32_t reserved;
    pfw_table_options table; /* "paths" or "levels" */
} pfw_tree_write_options;

/* The output's format is the default, or PFW_FORMAT_JSON for the first two layouts. */
PFW_API pfw_status pfw_tree_write(const pfw_tree *tree, const pfw_tree_write_options *options,
                                  const pfw_output *output, pfw_error *err);

/* The layout is frozen. */
typedef struct {
    const pfw_tree_write_options *options;
    const pfw_output *output;
} pfw_tree_target;

/* Builds the tree once, and writes each target in turn. If all have one of the first three
 * layouts, it holds one thread's nodes at a time. */
PFW_API pfw_status pfw_call_tree(pfw_trace *trace, const pfw_filter *filter,
                                 const pfw_tree_target *targets, size_t count, pfw_error *err);

#ifdef __cplusplus
}
#endif

#endif
