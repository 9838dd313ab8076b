/* labels.h - what a tree's Chrome JSON calls its processes and threads. Spans do not tell. */
#ifndef PFW_OPS_CALLTREE_LABELS_H
#define PFW_OPS_CALLTREE_LABELS_H

#include "base/map.h"
#include "model/spans/spans.h"

typedef enum {
    PFW_LABEL_RANK,
    PFW_LABEL_PROGRAM,
    PFW_LABEL_BASE,    /* the nanoseconds from which its ts counted */
    PFW_LABEL_PROCESS, /* from a process_name record */
    PFW_LABEL_THREAD
} pfw_label_kind;

/* A pass over a prepared trace, which another must follow. In a team, rank 0 gets all labels. */
pfw_status pfw_read_labels(pfw_trace *trace, pfw_map *labels, pfw_error *err);

/* The last in the trace, or missing. key is working memory. */
pfw_value pfw_find_label(const pfw_map *labels, pfw_label_kind kind, const pfw_thread *thread,
                         pfw_buf *key);

#endif
