#include "reshape/groups.h"

#include <stdlib.h>

#include "base/options.h"
#include "query/select.h"
#include "reshape/manifest.h"

static pfw_status add_group(pfw_grouping *g, const char *name, const char *query, pfw_error *err)
{
    if (!name || !*name || *name == '.' || strchr(name, '/') || strlen(name) > NAME_MAX ||
        pfw_text_among(pfw_text_of(name), PFW_MANIFEST " " PFW_ROWS_FILE " " PFW_SEGMENTS_FILE))
        return pfw_fail(err, PFW_EINVAL,
                        "bad group name '%.100s': it names a folder, so it cannot be empty, begin "
                        "with '.', have a '/' or be the name of a provenance file",
                        name ? name : "");
    if (!pfw_text_is_utf8(pfw_text_of(name)))
        return pfw_fail(err, PFW_EINVAL, "bad group name '%.100s': it must be UTF-8", name);
    for (size_t i = 0; i < g->count; i++)
        if (strcmp(g->groups[i].name, name) == 0)
            return pfw_fail(err, PFW_EINVAL,
                            "two groups are named '%s'; join their queries with `or`", name);
    pfw_event_group *group = &g->groups[g->count++];
    group->name = name;
    group->query_text = query ? query : "";
    pfw_error cause;
    if (pfw_query_add(&group->query, pfw_text_of(group->query_text), true, &cause) != PFW_OK) {
        pfw_error_within(err, &cause, name);
        return cause.code;
    }
    g->needs |= group->query.needs;
    return PFW_OK;
}

pfw_status pfw_grouping_read(pfw_grouping *g, const pfw_organize_options *given, pfw_error *err)
{
    pfw_organize_options *options = &g->options;
    PFW_TRY(pfw_options_read(options, sizeof *options, given, err));
    options->chunk_bytes = options->chunk_bytes ? options->chunk_bytes : 256 << 20;
    options->checkpoint_bytes = options->checkpoint_bytes ? options->checkpoint_bytes : 32 << 20;
    if (options->group_count > PFW_MOST_GROUPS)
        return pfw_fail(err, PFW_EINVAL, "more than the limit of %d groups", PFW_MOST_GROUPS);
    if (options->group_count && (!options->names || !options->queries))
        return pfw_fail(err, PFW_EINVAL, "each group needs a name and a query");
    g->count = 0;
    if (!(g->groups = calloc(options->group_count + 1, sizeof *g->groups)))
        return pfw_fail_memory(err);
    for (size_t i = 0; i < options->group_count; i++)
        PFW_TRY(add_group(g, options->names[i], options->queries[i], err));
    for (g->rest = 0; g->rest < g->count; g->rest++)
        if (pfw_query_is_empty(&g->groups[g->rest].query))
            return PFW_OK;
    for (size_t i = 0; i < g->count; i++)
        if (strcmp(g->groups[i].name, "remainder") == 0)
            return pfw_fail(err, PFW_EINVAL,
                            "the group 'remainder' takes the events that match no query, so it "
                            "cannot have one; choose another name");
    return add_group(g, "remainder", "", err);
}

void pfw_grouping_free(pfw_grouping *g)
{
    for (size_t i = 0; i < g->count; i++)
        pfw_query_free(&g->groups[i].query);
    free(g->groups);
}

const uint8_t *pfw_assign_groups(const pfw_grouping *g, const pfw_selected_chunk *selected)
{
    pfw_chunk *chunk = selected->events->chunk;
    uint8_t *group_of = pfw_chunk_alloc(chunk, chunk->rows);
    pfw_row *rows = pfw_chunk_alloc(chunk, selected->matched.count * sizeof *rows);
    if (!group_of || !rows)
        return NULL;
    memset(group_of, (int)g->rest, chunk->rows);
    /* Backwards, so that the first match has the last word. */
    for (size_t i = g->count; i-- > 0;) {
        if (pfw_query_is_empty(&g->groups[i].query))
            continue;
        pfw_selection selection = {rows, selected->matched.count};
        memcpy(rows, selected->matched.rows, selection.count * sizeof *rows);
        pfw_query_select(&g->groups[i].query, selected->events, &selection);
        for (uint32_t k = 0; k < selection.count; k++)
            group_of[selection.rows[k]] = (uint8_t)i;
    }
    return group_of;
}
