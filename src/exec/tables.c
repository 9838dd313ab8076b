#include "exec/tables.h"

const pfw_format pfw_table_formats[] = {PFW_FORMAT_TABLE,  PFW_FORMAT_JSON,  PFW_FORMAT_CSV,
                                        PFW_FORMAT_NDJSON, PFW_FORMAT_ARROW, 0};

bool pfw_wants_table(const pfw_table_options *options, const pfw_writer *writer)
{
    uint32_t format = writer->output.format;
    return options->name || options->having || options->columns || options->sort ||
           options->limit || (format != PFW_FORMAT_TABLE && format != PFW_FORMAT_JSON);
}

void pfw_take_sort(const char **sort, const char *orders, pfw_table_options *options,
                   const pfw_writer *writer)
{
    if (*sort && !pfw_text_among(pfw_text_of(*sort), orders) && pfw_wants_table(options, writer)) {
        options->sort = *sort;
        *sort = NULL;
    }
}

pfw_status pfw_choose_table(pfw_table_choice *choice, const pfw_table_kind *kinds,
                            const char *fallback, const pfw_table_options *options, void *state,
                            pfw_error *err)
{
    const char *name = options->name ? options->name : fallback;
    pfw_buf names = {0};
    for (const pfw_table_kind *kind = kinds; kind->name; kind++) {
        choice->kind = strcmp(kind->name, name) == 0 ? kind : choice->kind;
        pfw_buf_printf(&names, "%s%s", names.size ? ", " : "", kind->name);
    }
    pfw_status st = choice->kind
                        ? pfw_select_read(&choice->select, options, err)
                        : pfw_fail(err, PFW_EINVAL, "there is no table '%.100s'; there are %s",
                                   name, pfw_buf_terminate(&names));
    pfw_buf_free(&names);
    return st == PFW_OK ? pfw_build_chosen(choice, state, err) : st;
}

pfw_status pfw_build_chosen(pfw_table_choice *choice, void *state, pfw_error *err)
{
    pfw_table_select *select = &choice->select;
    pfw_table table;
    pfw_table_builder_free(&choice->builder);
    if (pfw_query_is_empty(&select->having) && !select->sort.count)
        choice->builder.most_rows = select->limit;
    choice->kind->build(state, &choice->builder);
    PFW_TRY(pfw_table_end(&choice->builder, &table, err));
    return pfw_select_apply(select, &table, err);
}

void pfw_write_chosen(pfw_table_choice *choice, void *state, pfw_writer *writer,
                      const pfw_stop *stop)
{
    if (writer->failure.code == PFW_OK &&
        pfw_build_chosen(choice, state, &writer->failure) == PFW_OK)
        pfw_write_table(writer, &choice->select.table, stop);
}

void pfw_table_choice_free(pfw_table_choice *choice)
{
    pfw_table_builder_free(&choice->builder);
    pfw_select_free(&choice->select);
}
