/* query.h - a query as a tree of conditions. docs/query.md has the language. */
#ifndef PFW_QUERY_QUERY_H
#define PFW_QUERY_QUERY_H

#include "base/map.h"
#include "chunk/value.h"

typedef enum {
    PFW_OP_IN, /* also == */
    PFW_OP_NOT_IN,
    PFW_OP_NOT_EQUAL,
    PFW_OP_LESS,
    PFW_OP_LESS_EQUAL,
    PFW_OP_GREATER,
    PFW_OP_GREATER_EQUAL,
    PFW_OP_LIKE,
    PFW_OP_NOT_LIKE,
    PFW_OP_EXISTS
} pfw_op;

typedef struct {
    const pfw_value *items; /* sorted */
    size_t count;
} pfw_literals;

typedef struct {
    pfw_op op;
    pfw_text path;
    size_t index;    /* among the query's conditions */
    size_t field;    /* the path's index in the query's fields */
    bool as_written; /* an equality on a hash: all literals are among the strings */
    bool from_user;  /* not from a preset or a flag */
    pfw_literals numbers, strings;
    bool has_bool[2];
} pfw_condition;

typedef enum { PFW_NODE_AND, PFW_NODE_OR, PFW_NODE_NOT, PFW_NODE_CONDITION } pfw_node_type;

typedef struct pfw_node {
    pfw_node_type type;
    struct pfw_node *child, *sibling;
    const pfw_condition *condition;
    pfw_text source; /* in the query's text */
} pfw_node;

/* A zeroed one matches every event. Once built, threads may share it. */
typedef struct {
    pfw_node root;      /* an AND of the parts */
    pfw_buf conditions; /* of const pfw_condition * */
    pfw_map fields;     /* the distinct paths */
    unsigned needs;     /* PFW_NEED_* */
    pfw_arena arena;
} pfw_query;

/* Parses text and joins it to the query with `and`. Fails with PFW_EQUERY. */
pfw_status pfw_query_add(pfw_query *query, pfw_text text, bool from_user, pfw_error *err);
void pfw_query_free(pfw_query *query);

static inline bool pfw_query_is_empty(const pfw_query *query)
{
    return !query || !query->root.child;
}

/* Whether a value satisfies a condition. This defines the comparison rules. */
bool pfw_condition_holds(const pfw_condition *condition, pfw_value value);

/* Whether a query holds for one row, given a value for each of its fields. */
bool pfw_query_holds(const pfw_query *query, const pfw_value *fields);

/* The same, given the outcome of each of its conditions. */
typedef bool (*pfw_condition_test)(const pfw_condition *condition, const void *state);
bool pfw_query_decide(const pfw_query *query, pfw_condition_test holds, const void *state);

/* Whether the result of a three-way comparison satisfies an ordering, or !=. */
bool pfw_order_holds(pfw_op op, int order);

/* The integers for which a condition holds: those in [low, high], or all others. */
typedef struct {
    int64_t low, high;
    bool outside;
} pfw_range;

/* The range of mantissas, for values of kind FIXED or QUOTED with a given
 * scale. False if the condition is no such range. */
bool pfw_condition_range(const pfw_condition *condition, pfw_value_kind kind, unsigned scale,
                         pfw_range *range);

/* A number with an optional time unit, as microseconds in normal form. */
bool pfw_parse_time(pfw_text text, pfw_buf *microseconds);

/* A list of fields like `name,args."External id"`. */
typedef struct {
    pfw_text *paths;
    bool *numeric; /* see pfw_path_is_numeric */
    size_t count;
    unsigned needs;
    pfw_arena arena;
} pfw_field_list;

/* Fills a zeroed list, which the caller frees even after a failure. */
pfw_status pfw_field_list_parse(pfw_field_list *list, pfw_text text, pfw_error *err);
void pfw_field_list_free(pfw_field_list *list);

/* The same for one field, which may end in :asc or :desc, the default. */
pfw_status pfw_sort_parse(pfw_field_list *field, bool *descending, const char *text,
                          pfw_error *err);

#endif
