/* arrow_columns.h - the columns of a tree in an Arrow file. */
#ifndef PFW_OPS_CALLTREE_ARROW_COLUMNS_H
#define PFW_OPS_CALLTREE_ARROW_COLUMNS_H

typedef enum {
    PFW_COLUMN_PID,
    PFW_COLUMN_TID,
    PFW_COLUMN_NODE,
    PFW_COLUMN_ID,
    PFW_COLUMN_NAME,
    PFW_COLUMN_CATEGORY,
    PFW_COLUMN_START,
    PFW_COLUMN_DURATION,
    PFW_COLUMN_LEVEL,
    PFW_COLUMN_PARENT,
    PFW_COLUMN_IS_ROOT,
    PFW_COLUMN_PLACE,
    PFW_COLUMN_CHILDREN,
    PFW_COLUMN_ARG_KEYS,
    PFW_COLUMN_ARG_VALUES,
    PFW_COLUMN_START_NS,
    PFW_COLUMN_DURATION_NS,
    PFW_COLUMN_SELF_NS,
    PFW_COLUMN_BYTES,
    PFW_COLUMN_HOST,
    PFW_COLUMN_HOST_FILE,
    PFW_COLUMN_PID_JSON,
    PFW_COLUMN_TID_JSON,
    PFW_COLUMN_ARGS,
    PFW_TREE_COLUMNS
} pfw_tree_column;

#define PFW_COMMON_COLUMNS PFW_COLUMN_START_NS /* dftracer-utils has those before it */

typedef struct {
    const char *name;
    const char *format; /* of the C data interface; "i" indexes a dictionary of names */
} pfw_tree_column_type;

extern const pfw_tree_column_type pfw_tree_columns[PFW_TREE_COLUMNS];

#define PFW_ARG_SEPARATOR '\x1f'
#define PFW_UNMATCHED_KEY "pfwkit_unmatched" /* in the schema's metadata: "BEGINS,ENDS" */

#endif
