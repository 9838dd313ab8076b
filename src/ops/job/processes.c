/* processes.c - pfw_list_processes: the tree of processes, with their times and I/O. */
#include <stdlib.h>

#include "base/options.h"
#include "event/names.h"
#include "ops/job/io_by_process.h"

const pfw_option pfw_options_of_processes[] = {
    PFW_SORT_OPTION(pfw_listing_options, table.sort),
    PFW_ROW_OPTIONS(pfw_listing_options, 'n'),
    {0},
};

enum { DEEPEST_INDENT = 16 };

typedef struct {
    pfw_io_sum io;
    uint32_t first_child, next_sibling, depth;
} node;

static int by_appearance(const void *a, const void *b, void *job)
{
    const pfw_job_process *all = PFW_JOB_PROCESSES((const pfw_job_model *)job);
    const pfw_job_process *x = &all[*(const uint32_t *)a], *y = &all[*(const uint32_t *)b];
    if ((x->role == PFW_IS_MONITOR) != (y->role == PFW_IS_MONITOR))
        return x->role == PFW_IS_MONITOR ? 1 : -1;
    if (x->run != y->run || x->rank != y->rank)
        return x->run != y->run ? (x->run > y->run) - (x->run < y->run)
                                : (x->rank > y->rank) - (x->rank < y->rank);
    return x->start != y->start ? (x->start > y->start) - (x->start < y->start) : (x > y) - (x < y);
}

static void add_row(const pfw_io_fold *f, const pfw_job_process *p, const node *n,
                    pfw_table_builder *table)
{
    pfw_buf text = {0};
    bool has_time = p->start <= p->end;
    pfw_cell(table, pfw_host_name(p->host));
    pfw_cell(table, p->pid);
    pfw_cell(table, p->ppid);
    pfw_cell(table, p->role == PFW_IS_MONITOR ? PFW_NO_VALUE : pfw_fixed_value(p->run + 1, 0));
    pfw_cell(table, p->rank >= 0 ? pfw_fixed_value(p->rank, 0) : PFW_NO_VALUE);
    pfw_cell_string(table, pfw_process_role_names[p->role]);
    pfw_cell_count(table, n->depth);
    for (int is_end = 0; is_end <= 1; is_end++) {
        if (has_time)
            pfw_cell_seconds(table, (__int128)(is_end ? p->end : p->start) - f->job->origin);
        else
            pfw_cell(table, PFW_NO_VALUE);
    }
    pfw_add_io_cells(table, &n->io);
    pfw_cell_text(table, p->name);
    if (f->call.writer.output.format == PFW_FORMAT_TABLE && (p->command.size || p->name.size)) {
        pfw_buf_repeat(&text, ' ', 2 * (size_t)PFW_MIN(n->depth, DEEPEST_INDENT));
        pfw_put_short_command(p->command.size ? p->command : p->name, &text);
    }
    pfw_cell_text(table, text.size ? pfw_buf_view(&text) : p->command);
    table->cells.failed |= text.failed;
    pfw_buf_free(&text);
}

/* The node after the last has the roots as its children. */
static void add_rows(const pfw_io_fold *f, node *nodes, uint32_t *order, pfw_table_builder *table)
{
    const pfw_job_process *all = PFW_JOB_PROCESSES(f->job);
    uint32_t count = (uint32_t)PFW_JOB_PROCESS_COUNT(f->job);
    for (uint32_t i = 0; i <= count; i++) {
        order[i] = i;
        nodes[i].first_child = PFW_NO_PROCESS;
    }
    qsort_r(order, count, sizeof *order, by_appearance, (void *)f->job);
    for (uint32_t i = count; i-- > 0;) {
        node *parent = &nodes[PFW_MIN(all[order[i]].parent, count)];
        nodes[order[i]].next_sibling = parent->first_child;
        parent->first_child = order[i];
    }
    for (uint32_t at = nodes[count].first_child; at != PFW_NO_PROCESS;) {
        nodes[at].depth = all[at].parent == PFW_NO_PROCESS ? 0 : nodes[all[at].parent].depth + 1;
        if (pfw_plan_has_process(&f->call.plan, &all[at]))
            add_row(f, &all[at], &nodes[at], table);
        if (nodes[at].first_child != PFW_NO_PROCESS) {
            at = nodes[at].first_child;
            continue;
        }
        while (nodes[at].next_sibling == PFW_NO_PROCESS && all[at].parent != PFW_NO_PROCESS)
            at = all[at].parent;
        at = nodes[at].next_sibling;
    }
}

static void build_table(void *state, pfw_table_builder *table)
{
    const pfw_io_fold *f = state;
    bool has_one_run = !f->job || PFW_JOB_RUN_COUNT(f->job) < 2;
    const pfw_heading headings[] = {PFW_TEXT_KEY("host"),
                                    PFW_ID_KEY("pid"),
                                    PFW_HEADING("ppid", INT, .is_detail = true),
                                    PFW_HEADING("run", INT, .is_detail = has_one_run),
                                    PFW_COUNTS("rank"),
                                    PFW_TEXTS("role"),
                                    PFW_HEADING("depth", INT, .is_detail = true),
                                    PFW_SECONDS("start_s"),
                                    PFW_SECONDS("end_s"),
                                    PFW_IO_COLUMNS,
                                    PFW_HEADING("name", TEXT, .is_detail = true),
                                    PFW_TEXTS("command"),
                                    PFW_NO_HEADING};
    pfw_add_columns(table, headings);
    if (!f->job)
        return;
    size_t count = PFW_JOB_PROCESS_COUNT(f->job);
    node *nodes = calloc(count + 1, sizeof *nodes);
    uint32_t *order = calloc(count + 1, sizeof *order);
    for (size_t i = 0; nodes && i < f->fold.groups.count; i++) {
        const pfw_job_process *process = pfw_process_of_group(f, f->fold.groups.rows[i]);
        if (process)
            pfw_io_sum_add(&nodes[process - PFW_JOB_PROCESSES(f->job)].io, f,
                           f->fold.groups.rows[i]);
    }
    if (nodes && order)
        add_rows(f, nodes, order, table);
    table->cells.failed |= !nodes || !order;
    free(nodes);
    free(order);
}

pfw_status pfw_list_processes(pfw_trace *trace, const pfw_filter *filter,
                              const pfw_listing_options *given, const pfw_output *output,
                              pfw_error *err)
{
    static const pfw_table_kind tables[] = {{"processes", build_table}, {0}};
    pfw_listing_options options;
    PFW_TRY(pfw_options_read(&options, sizeof options, given, err));
    return pfw_run_io_fold(tables, (const char *[]){NULL},
                           (pfw_op_call){.trace = trace, .filter = filter, .table = options.table},
                           output, err);
}
