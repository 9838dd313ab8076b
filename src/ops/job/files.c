/* files.c - pfw_list_files: each file, with who wrote it and who read it. */
#include "base/options.h"
#include "event/paths.h"
#include "ops/job/io_by_process.h"

const pfw_option pfw_options_of_files[] = {
    PFW_SORT_OPTION(pfw_listing_options, table.sort),
    PFW_ROW_OPTIONS(pfw_listing_options, 'n'),
    {0},
};

enum { AT_PATH };
enum { MOST_NAMED = 3 };

/* The processes that read a file, or that wrote it. */
typedef struct {
    uint64_t count;
    pfw_buf names;
} party;

static void add_member(party *to, const pfw_job_model *job, const pfw_job_process *process)
{
    char room[PFW_NUMBER_TEXT];
    pfw_buf *names = &to->names;
    if (to->count++ >= MOST_NAMED || !process) {
        pfw_buf_string(names, to->count == MOST_NAMED + 1 ? ", ..." : "");
        return;
    }
    pfw_buf_string(names, names->size ? ", " : "");
    pfw_buf_text(names, pfw_value_text(process->pid, room));
    pfw_buf_string(names, " (");
    size_t before = names->size;
    pfw_describe_process(job, process, names);
    if (names->size > before)
        pfw_buf_char(names, ')');
    else if (!names->failed)
        names->size -= strlen(" (");
}

/* The groups are those of one path. */
static void add_row(const pfw_io_fold *f, pfw_group *const *groups, size_t count, party parties[2],
                    pfw_table_builder *table)
{
    pfw_io_sum sum = {0};
    for (int i = 0; i < 2; i++)
        parties[i].count = parties[i].names.size = 0;
    for (size_t i = 0; i < count; i++) {
        sum.reads = sum.writes = false;
        pfw_io_sum_add(&sum, f, groups[i]);
        if (sum.reads || sum.writes)
            add_member(&parties[sum.reads], f->job, pfw_process_of_group(f, groups[i]));
    }
    pfw_value path = pfw_dictionary_value(&f->dictionary, (*groups)->key[AT_PATH]);
    pfw_text text = pfw_dictionary_text(&f->dictionary, (*groups)->key[AT_PATH]);
    pfw_cell_borrowed(table, path);
    pfw_cell_text(table, pfw_mount_of(f->job, text));
    pfw_cell_text(table,
                  text.size ? pfw_text_of(pfw_scope_names[pfw_scope_of(text)]) : (pfw_text){0});
    pfw_add_io_cells(table, &sum);
    for (int i = 0; i < 2; i++) {
        pfw_cell_count(table, parties[i].count);
        pfw_cell_text(table,
                      parties[i].names.size ? pfw_buf_view(&parties[i].names) : (pfw_text){0});
    }
}

static void build_table(void *state, pfw_table_builder *table)
{
    static const pfw_heading headings[] = {PFW_TEXT_KEY("path"),
                                           PFW_HEADING("mount", TEXT, .is_detail = true),
                                           PFW_HEADING("scope", TEXT, .is_detail = true),
                                           PFW_IO_COLUMNS,
                                           PFW_HEADING("writers", INT, .is_detail = true),
                                           PFW_TEXTS("written_by"),
                                           PFW_HEADING("readers", INT, .is_detail = true),
                                           PFW_TEXTS("read_by"),
                                           PFW_NO_HEADING};
    const pfw_io_fold *f = state;
    const pfw_groups *groups = &f->fold.groups;
    party parties[2] = {0};
    pfw_add_columns(table, headings);
    for (size_t first = 0, end = 0; f->job && first < groups->count; first = end) {
        while (end < groups->count &&
               groups->rows[end]->key[AT_PATH] == groups->rows[first]->key[AT_PATH])
            end++;
        add_row(f, groups->rows + first, end - first, parties, table);
    }
    for (int i = 0; i < 2; i++) {
        table->cells.failed |= parties[i].names.failed;
        pfw_buf_free(&parties[i].names);
    }
}

pfw_status pfw_list_files(pfw_trace *trace, const pfw_filter *filter,
                          const pfw_listing_options *given, const pfw_output *output,
                          pfw_error *err)
{
    static const pfw_table_kind tables[] = {{"files", build_table}, {0}};
    pfw_listing_options options;
    PFW_TRY(pfw_options_read(&options, sizeof options, given, err));
    options.table.sort = options.table.sort ? options.table.sort : "io_time_s";
    return pfw_run_io_fold(tables, (const char *[]){PFW_PATH_FIELD, NULL},
                           (pfw_op_call){.trace = trace, .filter = filter, .table = options.table},
                           output, err);
}
