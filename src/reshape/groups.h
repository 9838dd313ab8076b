/* groups.h - the groups of organize, and which one each event belongs to. */
#ifndef PFW_RESHAPE_GROUPS_H
#define PFW_RESHAPE_GROUPS_H

#include <pfw/reshape.h>

#include "scan/scan.h"

enum { PFW_MOST_GROUPS = 250 };

typedef struct {
    const char *name, *query_text;
    pfw_query query;
} pfw_event_group;

typedef struct {
    pfw_organize_options options; /* with the defaults filled in */
    pfw_event_group *groups;
    size_t count, rest; /* `rest` takes what no query matches */
    unsigned needs;
} pfw_grouping;

/* Fills a zeroed one, which the caller frees even after a failure. */
pfw_status pfw_grouping_read(pfw_grouping *grouping, const pfw_organize_options *options,
                             pfw_error *err);
void pfw_grouping_free(pfw_grouping *grouping);

/* Each row's group, in scratch memory; NULL after a failure. */
const uint8_t *pfw_assign_groups(const pfw_grouping *grouping, const pfw_selected_chunk *selected);

#endif
