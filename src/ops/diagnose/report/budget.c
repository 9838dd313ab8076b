/* budget.c - the time budget of the job, of each rank and of each step, and the critical path. */
#include <math.h>

#include "event/names.h"
#include "ops/diagnose/report/json.h"
#include "ops/diagnose/report/text.h"

enum { MOST_STAGES = 1000 };

static const char *const name_keys[PFW_CHOSEN_NAMES] = {"compute", "waits", "steps",
                                                        "communication"};

static void add_part_columns(pfw_table_builder *table, const pfw_budget *job)
{
    for (size_t i = 0; i < PFW_BUDGET_PARTS; i++)
        pfw_add_column(table, (pfw_heading){.name = pfw_text_of(pfw_budget_keys[i]),
                                            .type = PFW_ARROW_DOUBLE,
                                            .unit = PFW_IN_SECONDS,
                                            .is_detail = !job->parts[i]});
}

static pfw_wide since_start(const pfw_profile *p, int64_t time)
{
    return (pfw_wide)time - p->job.start;
}

void pfw_build_steps(void *diagnosis, pfw_table_builder *table)
{
    const pfw_diagnosis *d = diagnosis;
    const pfw_profile *p = &d->profile;
    pfw_add_columns(table, (pfw_heading[]){PFW_ID_KEY("step"), PFW_COUNTS("epoch"),
                                           PFW_SECONDS("start_s"), PFW_SECONDS("duration_s"),
                                           PFW_HEADING("longest_s", DOUBLE, .unit = PFW_IN_SECONDS,
                                                       .is_detail = d->costs.threads < 2),
                                           PFW_NO_HEADING});
    add_part_columns(table, &d->costs.budget);
    pfw_add_columns(table, (pfw_heading[]){PFW_COUNTS("calls"), PFW_SIZES("bytes"),
                                           PFW_SECONDS("summed_io_time_s"), PFW_NO_HEADING});
    for (size_t i = 0; i < pfw_rows_wanted(table, PFW_STEP_COUNT(p)); i++) {
        const pfw_step *step = &PFW_STEPS(p)[i];
        pfw_cell_count(table, i + 1);
        pfw_cell(table, step->phase ? pfw_fixed_value((int64_t)step->phase, 0) : PFW_NO_VALUE);
        pfw_cell_seconds(table, since_start(p, step->extent.start));
        pfw_cell_seconds(table, pfw_budget_total(&step->budget) / (int64_t)step->threads);
        pfw_cell_seconds(table, step->longest);
        for (size_t k = 0; k < PFW_BUDGET_PARTS; k++)
            pfw_cell_seconds(table, step->budget.parts[k] / (int64_t)step->threads);
        pfw_cell_count(table, step->calls);
        pfw_cell_count(table, step->bytes);
        pfw_cell_seconds(table, step->io_time);
    }
}

static void add_rank(const pfw_diagnosis *d, const pfw_process_figures *process,
                     pfw_table_builder *table)
{
    const pfw_profile *p = &d->profile;
    pfw_buf command = {0};
    pfw_cell(table, process->rank >= 0 ? pfw_fixed_value(process->rank, 0) : PFW_NO_VALUE);
    pfw_cell(table, pfw_host_name(process->thread.host));
    pfw_cell(table, process->thread.pid);
    pfw_cell_seconds(table, pfw_interval_length(process->life));
    for (size_t k = 0; k < PFW_BUDGET_PARTS; k++)
        pfw_cell_seconds(table, process->own.budget.parts[k]);
    pfw_cell_count(table, process->standing.workers.count);
    pfw_cell(table, p->path.size ? pfw_fixed_value(process->standing.slack, 9) : PFW_NO_VALUE);
    pfw_put_short_command(pfw_model_of(p, process)->command, &command);
    pfw_cell_text(table, command.size ? pfw_buf_view(&command) : (pfw_text){0});
    table->cells.failed |= command.failed;
    pfw_buf_free(&command);
}

void pfw_build_ranks(void *diagnosis, pfw_table_builder *table)
{
    const pfw_diagnosis *d = diagnosis;
    const pfw_profile *p = &d->profile;
    pfw_budget any = {0};
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p) * PFW_BUDGET_PARTS; i++)
        any.parts[i % PFW_BUDGET_PARTS] |=
            pfw_is_helper(&PFW_PROCESSES(p)[i / PFW_BUDGET_PARTS])
                ? 0
                : PFW_PROCESSES(p)[i / PFW_BUDGET_PARTS].own.budget.parts[i % PFW_BUDGET_PARTS];
    pfw_add_columns(table,
                    (pfw_heading[]){PFW_ID_KEY("rank"), PFW_TEXT_KEY("host"), PFW_ID_KEY("pid"),
                                    PFW_SECONDS("life_s"), PFW_NO_HEADING});
    add_part_columns(table, &any);
    pfw_add_columns(table, (pfw_heading[]){PFW_COUNTS("workers"),
                                           PFW_HEADING("slack_s", DOUBLE, .unit = PFW_IN_SECONDS,
                                                       .is_detail = !p->path.size),
                                           PFW_TEXTS("command"), PFW_NO_HEADING});
    for (size_t i = 0, rows = 0;
         i < PFW_PROCESS_COUNT(p) && rows < pfw_rows_wanted(table, SIZE_MAX); i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[PFW_ITEMS(&p->order, uint32_t)[i]];
        rows += !pfw_is_helper(process);
        if (!pfw_is_helper(process))
            add_rank(d, process, table);
    }
}

/* That of the first rank or stage that has one. */
static pfw_text chosen_name(const pfw_profile *p, size_t kind)
{
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[PFW_ITEMS(&p->order, uint32_t)[i]];
        if (!pfw_is_helper(process) && process->own.names[kind])
            return pfw_dictionary_text(&p->dictionary, process->own.names[kind]);
    }
    return (pfw_text){0};
}

static int64_t idle_time(const pfw_gpu_time *gpu)
{
    return gpu->window - gpu->compute - gpu->communication - gpu->copies;
}

void pfw_budget_json(pfw_diagnosis *d, pfw_buf *out)
{
    const pfw_costs *c = &d->costs;
    pfw_json_open(out, "time_budget", '{');
    pfw_json_put_string(out, "basis", d->profile.path.size ? "critical_path" : "mean_of_ranks");
    pfw_json_put_seconds(out, "total_s", pfw_budget_total(&c->budget));
    for (size_t i = 0; i < PFW_BUDGET_PARTS; i++)
        pfw_json_put_seconds(out, pfw_budget_keys[i], c->budget.parts[i]);
    pfw_json_open(out, "io_cost_s", '{');
    pfw_json_put_seconds(out, "least", c->least_io);
    pfw_json_put_seconds(out, "most", c->most_io);
    pfw_buf_char(out, '}');
    pfw_json_put_real(out, "cpu_share",
                      c->recorded_time ? PFW_SHARE(c->cpu_time, c->recorded_time) : NAN);
    if (c->gpu.window) {
        pfw_json_open(out, "gpu", '{');
        pfw_json_put_seconds(out, "total_s", c->gpu.window);
        pfw_json_put_seconds(out, "compute_s", c->gpu.compute);
        pfw_json_put_seconds(out, "communication_s", c->gpu.communication);
        pfw_json_put_seconds(out, "copies_s", c->gpu.copies);
        pfw_json_put_seconds(out, "idle_s", idle_time(&c->gpu));
        pfw_buf_char(out, '}');
    } else {
        pfw_json_put_string(out, "gpu", NULL);
    }
    pfw_json_open(out, "spans", '{');
    for (size_t i = 0; i < PFW_CHOSEN_NAMES; i++)
        pfw_json_put_text(out, name_keys[i], chosen_name(&d->profile, i));
    pfw_buf_string(out, "}}");
}

void pfw_path_json(const pfw_profile *p, pfw_buf *out)
{
    pfw_json_open(out, "critical_path", '[');
    for (size_t i = 0, listed = 0; i < PFW_LENGTH(&p->path, uint32_t) && listed < MOST_STAGES;
         i++) {
        const pfw_process_figures *stage = &PFW_PROCESSES(p)[PFW_ITEMS(&p->path, uint32_t)[i]];
        if (!pfw_is_path_stage(stage))
            continue;
        listed++;
        pfw_json_next_object(out);
        pfw_json_put_process(out, p, stage);
        pfw_json_put_seconds(out, "start_s", since_start(p, stage->life.start));
        pfw_json_put_seconds(out, "end_s", since_start(p, stage->life.end));
        pfw_buf_char(out, '}');
    }
    pfw_buf_char(out, ']');
}

static void put_assumptions(const pfw_diagnosis *d, pfw_buf *out)
{
    static const char *const labels[] = {"compute", "waits for input", "steps"};
    const pfw_costs *c = &d->costs;
    pfw_buf text = {0};
    if (c->gpu.window)
        pfw_buf_printf(&text,
                       "From its first kernel to its last, the GPU computes for %s, communicates "
                       "for %s, copies for %s and is idle for %s. ",
                       PFW_TIME(c->gpu.compute), PFW_TIME(c->gpu.communication),
                       PFW_TIME(c->gpu.copies), PFW_TIME(idle_time(&c->gpu)));
    if (c->own_cpu_time < c->cpu_time)
        pfw_buf_printf(&text,
                       "The kernel counted a CPU busy for %s of the time, and %s without workers "
                       "and other threads. ",
                       PFW_PERCENT(PFW_SHARE(c->cpu_time, c->recorded_time)),
                       PFW_PERCENT(PFW_SHARE(c->own_cpu_time, c->recorded_time)));
    else if (c->recorded_time)
        pfw_buf_printf(&text, "The kernel counted a CPU busy for %s of the time. ",
                       PFW_PERCENT(PFW_SHARE(c->cpu_time, c->recorded_time)));
    else if (pfw_urgency_of(d, c->budget.parts[PFW_SPENT_UNTRACED]) == PFW_HIGH)
        pfw_buf_string(&text, "Untraced time is taken to be computation. ");
    size_t before = text.size;
    for (size_t i = 0; i < PFW_COUNT(labels); i++) {
        pfw_text name = chosen_name(&d->profile, i);
        if (!name.data)
            continue;
        pfw_buf_string(&text, text.size > before ? ", `" : "Spans like `");
        pfw_buf_add(&text, name.data, PFW_MIN(name.size, 60));
        pfw_buf_printf(&text, "` are %s", labels[i]);
    }
    pfw_buf_string(
        &text,
        text.size > before
            ? "; --compute, --waits and --steps choose others."
            : "No span marks compute, waits or steps; --compute, --waits and --steps name some.");
    pfw_put_paragraph(out, 2, "", pfw_buf_view(&text));
    out->failed |= text.failed;
    pfw_buf_free(&text);
}

void pfw_budget_text(const pfw_diagnosis *d, pfw_buf *out)
{
    const pfw_costs *c = &d->costs;
    int64_t total = pfw_budget_total(&c->budget);
    pfw_grid grid = {.alignment = "lrrl"};
    if (!total)
        return;
    if (d->profile.path.size)
        pfw_buf_string(out, "\nTime budget along the critical path\n");
    else if (c->threads > 1)
        pfw_buf_printf(out, "\nTime budget, as the mean of %s ranks\n", PFW_FIGURE(c->threads));
    else
        pfw_buf_string(out, "\nTime budget of the main thread\n");
    for (size_t i = 0; i < PFW_BUDGET_PARTS; i++) {
        if (!c->budget.parts[i] && i != PFW_SPENT_IO)
            continue;
        pfw_grid_text(&grid, pfw_text_of(pfw_budget_words[i]));
        pfw_grid_duration(&grid, (double)c->budget.parts[i] / 1000);
        pfw_grid_text(&grid, pfw_text_of(PFW_PERCENT(PFW_SHARE(c->budget.parts[i], total))));
        pfw_put_bar(&grid.cell, PFW_SHARE(c->budget.parts[i], total), 24,
                    d->profile.settings->options.unicode);
        pfw_grid_end_cell(&grid);
        pfw_grid_end_row(&grid, 0);
    }
    pfw_grid_render(&grid, 2, out);
    put_assumptions(d, out);
}
