/* events_table.c - a row for each event, with its keys, its args and the derived fields. */
#include "ops/read/read.h"

/* Every trace has these columns, first. A recorded key wins over a derived field, as in a query,
 * so the types must hold the values of those keys too. */
static const struct {
    const char *name;
    pfw_arrow_type least;
    const char *sources[6];
} leading[] = {
    {"name", PFW_ARROW_TEXT, {0}},
    {"cat", PFW_ARROW_TEXT, {0}},
    {"t", PFW_ARROW_DOUBLE, {0}},
    {"t_end", PFW_ARROW_DOUBLE, {0}},
    {"dur", PFW_ARROW_INT, {"dur"}},
    {"rank", PFW_ARROW_INT, {"rank", "args.rank"}},
    {"hostname", PFW_ARROW_TEXT, {0}},
    {"pid", PFW_ARROW_INT, {"pid"}},
    {"tid", PFW_ARROW_INT, {"tid"}},
    {"io_kind", PFW_ARROW_TEXT, {0}},
    {"bytes", PFW_ARROW_INT, {"bytes", "args.bytes"}},
    {"path", PFW_ARROW_TEXT, {0}},
    {"fname", PFW_ARROW_TEXT, {0}},
    {"dir", PFW_ARROW_TEXT, {0}},
    {"mount", PFW_ARROW_TEXT, {0}},
    {"scope", PFW_ARROW_TEXT, {0}},
    {"layer", PFW_ARROW_TEXT, {0}},
    {"activity", PFW_ARROW_TEXT, {0}},
    {"run", PFW_ARROW_INT, {"run", "args.run"}},
    {"command", PFW_ARROW_TEXT, {0}},
    {"ppid", PFW_ARROW_INT, {"ppid", "args.ppid"}},
    {"process_name", PFW_ARROW_TEXT, {0}},
    {"thread_name", PFW_ARROW_TEXT, {0}},
    {"ph", PFW_ARROW_TEXT, {0}},
    {"ts", PFW_ARROW_INT, {"ts"}},
    {"te", PFW_ARROW_INT, {"te", "args.te", "ts", "args.ts", "dur", "args.dur"}},
};

static pfw_status add_columns(pfw_schema *schema, const pfw_schema *recorded, pfw_error *err)
{
    for (size_t i = 0; i < PFW_COUNT(leading); i++) {
        pfw_text sources[PFW_COUNT(leading->sources)];
        size_t count = 0;
        for (; count < PFW_COUNT(sources) && leading[i].sources[count]; count++)
            sources[count] = pfw_text_of(leading[i].sources[count]);
        PFW_TRY(pfw_schema_add_plain(schema, pfw_text_of(leading[i].name), leading[i].least,
                                     recorded, sources, count, err));
    }
    for (size_t i = 0; i < recorded->columns.count; i++) {
        const pfw_text *name = &recorded->columns.entries[i]->key;
        if (!pfw_map_find(&schema->columns, *name))
            PFW_TRY(pfw_schema_add_plain(schema, *name, pfw_schema_type(recorded, i), recorded,
                                         name, 1, err));
    }
    return PFW_OK;
}

pfw_status pfw_events_schema(pfw_trace *trace, pfw_schema **out, pfw_error *err)
{
    pfw_schema *recorded = NULL;
    pfw_status st = pfw_schema_infer(
        trace, &(pfw_column_choice){.flatten = true, .only_events = true}, &recorded, err);
    if (st == PFW_OK)
        st = pfw_schema_new(out, err);
    if (st == PFW_OK)
        st = add_columns(*out, recorded, err);
    pfw_schema_release(recorded);
    return st;
}

pfw_status pfw_read_events_table(pfw_read *read, pfw_batch_plan plan, pfw_error *err)
{
    pfw_text paths[PFW_COUNT(leading)];
    bool numeric[PFW_COUNT(leading)] = {0};
    pfw_field_list derived = {.paths = paths, .numeric = numeric};
    for (size_t i = 0; i < PFW_COUNT(leading); i++) {
        pfw_text name = pfw_text_of(leading[i].name);
        if (pfw_path_is_derived(name) && pfw_map_find(&plan.schema->columns, name)) {
            paths[derived.count++] = name;
            derived.needs |= pfw_path_needs(name);
        }
    }
    plan.choice = &(pfw_column_choice){
        .flatten = true, .fields = derived.count ? &derived : NULL, .only_events = true};
    return pfw_read_batches(read, plan, err);
}
