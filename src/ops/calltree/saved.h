/*
 * saved.h - what the writers and the loaders of saved trees share.
 *
 * Users keep these files, so every later release must read them.
 *
 * A .calltree has version 2 of dftracer-utils' layout. Numbers are little-endian, each list begins
 * with a u32 count, and a str is the u32 index of a string.
 *
 *   File    "DFTCGRP2", u32 version 2, u32 flags 0, strings, threads, the trailer
 *   String  u32 size, bytes
 *   Thread  u32 pid, u32 tid, u32 number among the threads with those ids, nodes, u64 root ids,
 *           u64 all ids
 *   Node    u64 id, str name, str category, u64 start and duration in whole microseconds, i32
 *           level, u64 parent id, u64 child ids, args
 *   Arg     str key, u8 type, value: 0 str, 1 u64, 2 i64, 3 double, 4 u8 bool. Other JSON is a str
 *
 * The trailer, which dftracer-utils ignores, holds what that cannot. Its numbers are varints, and
 * a text is its size and bytes.
 *
 *   Head    trailer version 1, unmatched begins, unmatched ends
 *   Thread  texts: "h" and the host, or "f" and the file that stands for it; the pid and the tid
 *           as JSON. Then its nodes
 *   Node    the ns to add to the start (zigzag) and to the duration; bytes + 1; a text of pairs: 1
 *           + an arg's place, and its exact JSON as a text
 *   End     u64 size of the above, u64 XXH3 of the file up to here, "PFWTRAIL"
 *
 * docs/call-trees.md has the columns of a tree that is saved as Arrow.
 */
#ifndef PFW_OPS_CALLTREE_SAVED_H
#define PFW_OPS_CALLTREE_SAVED_H

#include "ops/calltree/tree.h"

#define PFW_CALLTREE_MAGIC "DFTCGRP2"
#define PFW_TRAILER_MAGIC "PFWTRAIL"
/* In the string table of a file that has a trailer, so that its loss is noticed. */
#define PFW_TRAILER_MARK "\x01pfwkit trailer"
/* Begins a string there that lists the losses of the traces. */
#define PFW_LOSSES_MARK "\x01pfwkit losses "

enum { PFW_CALLTREE_VERSION = 2, PFW_TRAILER_VERSION = 1 };

/* In both formats a host is 'h' and its name, or 'f' and the file that stands for it. */
void pfw_put_saved_host(pfw_value host, pfw_buf *out);

/* Tells apart lanes whose 32-bit ids are equal. `seen` starts zeroed. False if out of memory. */
bool pfw_node_number(pfw_map *seen, const pfw_lane *lane, uint32_t *number);

/* A node as a file gives it. */
typedef struct {
    uint64_t id, parent_id;
    pfw_call call; /* its times, bytes, names and args */
} pfw_loose_node;

/* Turns nodes in any order into lanes, trusting nothing. Starts zeroed, with the first three set.
 */
typedef struct {
    pfw_tree *tree;
    const char *path;
    pfw_error *err;

    pfw_interner interner;
    pfw_thread thread;
    pfw_buf nodes; /* of pfw_loose_node, for the lane under way */
    pfw_buf args;
    pfw_buf by_id, work;
} pfw_tree_loader;

#define pfw_fail_damaged(loader, format, ...)                                                      \
    pfw_fail((loader)->err, PFW_ECORRUPT, "%s is a damaged call tree: " format, (loader)->path,    \
             __VA_ARGS__)

pfw_id pfw_load_name(pfw_tree_loader *loader, pfw_text name);

/* Sets loader->thread, from a saved host and the JSON of both ids. */
pfw_status pfw_load_thread(pfw_tree_loader *loader, pfw_text host, pfw_text pid, pfw_text tid);

/* The same for a lane that has only numbers. */
pfw_status pfw_load_numbered_thread(pfw_tree_loader *loader, uint64_t node, uint64_t pid,
                                    uint64_t tid);

/* Checks the node's times, and its args, which are the text from call.args to the end of
 * loader->args. */
pfw_status pfw_load_node(pfw_tree_loader *loader, const pfw_loose_node *node);

/* Makes a lane of the nodes so far. `listed` has a uint64_t for each child that the file lists and
 * one for the parent that lists it; they must agree with the nodes. It is emptied. */
pfw_status pfw_load_lane(pfw_tree_loader *loader, pfw_buf *listed);

pfw_status pfw_load_binary(pfw_tree_loader *loader, pfw_text file);
pfw_status pfw_load_arrow(pfw_tree_loader *loader, pfw_text file);

/* pfw_tree_load, for a file in memory. */
pfw_status pfw_tree_load_text(const char *path, pfw_text file, pfw_tree **tree, pfw_error *err);

#endif
