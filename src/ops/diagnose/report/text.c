/* text.c - a run's figures, for a terminal. */
#include <math.h>

#include "ops/diagnose/report/text.h"

enum { LINE_WIDTH = 80, MOST_LAYERS = 12, MOST_PHASES = 8, MOST_HOSTS = 8 };

void pfw_put_paragraph(pfw_buf *out, size_t indent, const char *label, pfw_text text)
{
    pfw_buf safe = {0};
    pfw_buf_string(&safe, label);
    pfw_buf_printable(&safe, text);
    size_t column = 0;
    bool has_wrapped = false;
    for (const char *word = pfw_buf_terminate(&safe); *word;) {
        pfw_text piece = {word, strcspn(word, " ")};
        if (column && column + 1 + pfw_text_width(piece) > LINE_WIDTH) {
            pfw_buf_char(out, '\n');
            column = 0;
            indent += *label == '-' && !has_wrapped ? strlen(label) : 0;
            has_wrapped = true;
        }
        pfw_buf_repeat(out, ' ', column ? 1 : indent);
        column += (column ? 1 : indent) + pfw_text_width(piece);
        pfw_buf_text(out, piece);
        word += piece.size + (word[piece.size] == ' ');
    }
    pfw_buf_char(out, '\n');
    out->failed |= safe.failed;
    pfw_buf_free(&safe);
}

void pfw_put_health(const pfw_diagnosis *d, pfw_buf *out)
{
    pfw_buf_string(out, d->caveat_count ? "Trace health\n"
                                        : "Trace health: nothing is known to be missing.\n");
    for (size_t i = 0; i < d->caveat_count; i++)
        pfw_put_paragraph(out, 2, "- ", pfw_buf_view(&d->caveats[i].text));
}

static size_t rows_shown(const pfw_profile *p, size_t count, size_t most)
{
    return p->settings->options.all ? count : PFW_MIN(count, most);
}

static void add_time(pfw_grid *grid, double ns)
{
    pfw_grid_duration(grid, ns / 1000);
}

/* `name` is working memory. */
static void add_name(pfw_grid *grid, pfw_buf *name)
{
    pfw_grid_text(grid, pfw_buf_view(name));
    grid->cells.failed |= name->failed;
    pfw_buf_free(name);
}

static void put_scopes(pfw_diagnosis *d, pfw_buf *out)
{
    pfw_grid grid = {.alignment = "lrrrrrrr"};
    pfw_grid_header(&grid, "scope|files|calls|read|written|summed|busy|bandwidth");
    for (unsigned i = 0; i < PFW_SCOPES; i++) {
        const pfw_scope_figures *scope = &d->profile.scopes[i];
        pfw_scope_summary s = pfw_summarize_scope(&d->work, i);
        double unless_unsized = scope->unsized && s.total.bytes == 0 ? NAN : 1;
        if (s.total.calls == 0 && i != d->profile.focus)
            continue;
        pfw_grid_text(&grid, pfw_text_of(pfw_scope_names[i]));
        pfw_grid_count(&grid, scope->files);
        pfw_grid_count(&grid, s.total.calls);
        pfw_grid_bytes(&grid, (double)scope->usage[PFW_DOES_READ].bytes * unless_unsized);
        pfw_grid_bytes(&grid, (double)scope->usage[PFW_DOES_WRITE].bytes * unless_unsized);
        add_time(&grid, (double)s.total.time);
        add_time(&grid, s.busy[PFW_ANY_KIND]);
        double rate = s.busy[PFW_ANY_KIND] > 0
                          ? (double)s.total.bytes / s.busy[PFW_ANY_KIND] * 1e9 * unless_unsized
                          : NAN;
        pfw_buf_printf(&grid.cell, "%s%s", PFW_BYTES(rate), isnan(rate) ? "" : "/s");
        pfw_grid_end_cell(&grid);
        pfw_grid_end_row(&grid, 0);
    }
    pfw_grid_render(&grid, 0, out);
}

static void put_process_times(const pfw_diagnosis *d, pfw_buf *out)
{
    const pfw_scope_summary *s = &d->focus;
    pfw_buf_printf(
        out, "\nPer process, %s I/O\n  time          median %s, max %s (%s of the job)\n",
        pfw_focus_name(d), PFW_TIME(s->process_time.median), PFW_TIME(s->process_time.most),
        PFW_PERCENT(PFW_SHARE(s->process_time.most, d->profile.yardstick)));
    if (isnan(s->unoverlapped.most))
        pfw_buf_printf(out, "  unoverlapped  unknown: %s\n",
                       d->profile.scopes[d->profile.focus].aggregates ? "calls are aggregated"
                                                                      : "no compute spans");
    else
        pfw_buf_printf(out, "  unoverlapped  median %s, max %s\n", PFW_TIME(s->unoverlapped.median),
                       PFW_TIME(s->unoverlapped.most));
}

static void put_layers(pfw_diagnosis *d, pfw_buf *out)
{
    const pfw_profile *p = &d->profile;
    size_t count = pfw_rank_layers(&d->work);
    pfw_wide total = 0;
    for (size_t i = 0; i < count; i++)
        total += pfw_layer_at(p, i)->usage.time;
    pfw_grid grid = {.alignment = "lrrrrl"};
    pfw_grid_header(&grid, "layer|calls|bytes|self time|share|");
    for (size_t i = 0; i < rows_shown(p, count, MOST_LAYERS); i++) {
        const pfw_layer *layer = pfw_layer_at(p, pfw_ranking_at(&d->work, i).index);
        pfw_buf name = {0};
        pfw_put_layer_name(p, layer, &name);
        add_name(&grid, &name);
        pfw_grid_count(&grid, layer->usage.calls);
        pfw_grid_bytes(&grid, layer->usage.bytes ? (double)layer->usage.bytes : NAN);
        add_time(&grid, (double)layer->usage.time);
        pfw_grid_text(&grid, pfw_text_of(PFW_PERCENT(PFW_SHARE(layer->usage.time, total))));
        pfw_put_bar(&grid.cell, PFW_SHARE(layer->usage.time, total), 16,
                    p->settings->options.unicode);
        pfw_grid_end_cell(&grid);
        pfw_grid_end_row(&grid, 0);
    }
    pfw_buf_char(out, '\n');
    pfw_grid_render(&grid, 0, out);
    if (count > rows_shown(p, count, MOST_LAYERS))
        pfw_buf_printf(out, "and %s smaller layers\n", PFW_FIGURE(count - MOST_LAYERS));
}

static void put_phases(const pfw_profile *p, pfw_buf *out)
{
    pfw_grid grid = {.alignment = "rrrr"};
    pfw_grid_header(&grid, "phase|duration|exposed I/O|bytes");
    for (size_t i = 0; i < rows_shown(p, PFW_PHASE_COUNT(p), MOST_PHASES); i++) {
        pfw_grid_count(&grid, i + 1);
        add_time(&grid, (double)PFW_PHASES(p)[i].duration);
        add_time(&grid, (double)PFW_PHASES(p)[i].exposed);
        pfw_grid_bytes(&grid, (double)PFW_PHASES(p)[i].usage.bytes);
        pfw_grid_end_row(&grid, 0);
    }
    pfw_buf_char(out, '\n');
    pfw_grid_render(&grid, 0, out);
    if (PFW_PHASE_COUNT(p) > rows_shown(p, PFW_PHASE_COUNT(p), MOST_PHASES))
        pfw_buf_printf(out, "and %s more\n", PFW_FIGURE(PFW_PHASE_COUNT(p) - MOST_PHASES));
}

static void put_hosts(const pfw_profile *p, pfw_buf *out)
{
    char room[PFW_NUMBER_TEXT];
    pfw_grid grid = {.alignment = "lrr"};
    pfw_grid_header(&grid, "host|starts at|lasts");
    for (size_t i = 0; i < rows_shown(p, PFW_LENGTH(&p->hosts, pfw_host_figures), MOST_HOSTS);
         i++) {
        const pfw_host_figures *host = &PFW_ITEMS(&p->hosts, pfw_host_figures)[i];
        pfw_grid_text(&grid, pfw_value_text(host->name, room));
        add_time(&grid,
                 (double)pfw_interval_length((pfw_interval){p->job.start, host->life.start}));
        add_time(&grid, (double)pfw_interval_length(host->life));
        pfw_grid_end_row(&grid, 0);
    }
    pfw_grid_render(&grid, 2, out);
}

/* Of bytes, or of calls if no bytes are known. */
static double activity(const pfw_diagnosis *d, size_t bucket)
{
    int64_t *const *series = d->profile.series;
    return d->focus.total.bytes ? (double)series[PFW_SERIES_READ][bucket] +
                                      (double)series[PFW_SERIES_WRITTEN][bucket]
                                : (double)series[PFW_SERIES_CALLS][bucket];
}

static double peak_activity(const pfw_diagnosis *d)
{
    double peak = 0;
    for (size_t i = 0; i < d->profile.axis.count; i++)
        peak = fmax(peak, activity(d, i));
    return peak;
}

static void put_sparkline(const pfw_diagnosis *d, pfw_buf *out)
{
    static const char *const marks[2][9] = {{" ", ".", ":", "-", "=", "+", "*", "#", "@"},
                                            {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    const pfw_profile *p = &d->profile;
    double peak = peak_activity(d), rate = peak / (double)p->axis.width * 1e9;
    pfw_buf_printf(out, "\n%s over time, up to %s/s; each mark is %s\n|",
                   d->focus.total.bytes ? "Bytes" : "Calls",
                   d->focus.total.bytes ? PFW_BYTES(rate) : PFW_FIGURE(rate),
                   PFW_TIME(p->axis.width));
    for (size_t i = 0; i < p->axis.count; i++)
        pfw_buf_string(out, marks[p->settings->options.unicode != 0]
                                 [(int)ceil(8 * PFW_SHARE(activity(d, i), peak))]);
    pfw_buf_string(out, "|\n");
}

static void put_summary(pfw_diagnosis *d, pfw_buf *out)
{
    const pfw_profile *p = &d->profile;
    size_t processes = PFW_PROCESS_COUNT(p), hosts = PFW_LENGTH(&p->hosts, pfw_host_figures);
    pfw_put_run(p, out);
    pfw_buf_printf(out, "Job time %s: %s event%s of %s process%s on %s host%s\n",
                   PFW_TIME(pfw_job_time(p)), PFW_FIGURE(p->events), pfw_plural(p->events),
                   PFW_FIGURE(processes), processes == 1 ? "" : "es", PFW_FIGURE(hosts),
                   pfw_plural(hosts));
    pfw_put_health(d, out);
    if (p->clock_skew)
        put_hosts(p, out);
    pfw_budget_text(d, out);
    pfw_buf_char(out, '\n');
    put_scopes(d, out);
    if (d->focus.total.calls)
        put_process_times(d, out);
    if (p->layers.count)
        put_layers(d, out);
    if (p->settings->by_category && PFW_PHASE_COUNT(p))
        put_phases(p, out);
    if (d->focus.total.calls)
        put_sparkline(d, out);
}

static void list_files(pfw_diagnosis *d, pfw_grid *grid, size_t count)
{
    pfw_grid_header(grid, "time|metadata|calls|opens|read|written|processes|file");
    for (size_t i = 0; i < count; i++) {
        const pfw_file_figures *file = &PFW_FILES(&d->profile)[pfw_ranking_at(&d->work, i).index];
        add_time(grid, (double)file->usage.time);
        add_time(grid, (double)file->usage.metadata_time);
        pfw_grid_count(grid, (uint64_t)file->usage.calls);
        pfw_grid_count(grid, (uint64_t)file->usage.opens);
        pfw_grid_bytes(
            grid, file->has_unsized_calls && !file->usage.read ? NAN : (double)file->usage.read);
        pfw_grid_bytes(grid, file->has_unsized_calls && !file->usage.written
                                 ? NAN
                                 : (double)file->usage.written);
        pfw_grid_count(grid, file->processes);
        pfw_grid_text(grid, file->name.data ? file->name : pfw_text_of("(no name)"));
        pfw_grid_end_row(grid, 0);
    }
}

static void list_processes(pfw_diagnosis *d, pfw_grid *grid, size_t count)
{
    const pfw_profile *p = &d->profile;
    pfw_grid_header(grid, "I/O time|unoverlapped|compute|calls|read|written|pid|process");
    for (size_t i = 0; i < count; i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[pfw_ranking_at(&d->work, i).index];
        char room[PFW_NUMBER_TEXT];
        pfw_buf name = {0};
        add_time(grid, (double)process->busy[p->focus].length);
        add_time(grid, process->has_compute && !p->scopes[p->focus].aggregates
                           ? (double)process->exposed[p->focus].length
                           : NAN);
        add_time(grid, process->has_compute ? (double)process->compute : NAN);
        pfw_grid_count(grid, pfw_usage_total(process->usage).calls);
        pfw_grid_bytes(grid, (double)process->usage[PFW_DOES_READ].bytes);
        pfw_grid_bytes(grid, (double)process->usage[PFW_DOES_WRITE].bytes);
        pfw_grid_text(grid, pfw_value_text(process->thread.pid, room));
        pfw_put_process_name(p, process, &name);
        add_name(grid, &name);
        pfw_grid_end_row(grid, 0);
    }
}

static void list_buckets(const pfw_diagnosis *d, pfw_grid *grid)
{
    const pfw_profile *p = &d->profile;
    double peak = peak_activity(d);
    grid->alignment = "rrrrrl";
    pfw_grid_header(grid, "from s|calls|read|written|busy|");
    for (size_t i = 0; i < p->axis.count; i++) {
        pfw_put_decimals(&grid->cell, (double)p->axis.width * (double)i / 1e9,
                         p->axis.width < 1000000 ? 6 : 3);
        pfw_grid_end_cell(grid);
        pfw_grid_count(grid, (uint64_t)p->series[PFW_SERIES_CALLS][i]);
        pfw_grid_bytes(grid, (double)p->series[PFW_SERIES_READ][i]);
        pfw_grid_bytes(grid, (double)p->series[PFW_SERIES_WRITTEN][i]);
        add_time(grid,
                 p->scopes[p->focus].aggregates ? NAN : (double)p->series[PFW_SERIES_BUSY][i]);
        pfw_put_bar(&grid->cell, PFW_SHARE(activity(d, i), peak), 24, p->settings->options.unicode);
        pfw_grid_end_cell(grid);
        pfw_grid_end_row(grid, 0);
    }
}

void pfw_analysis_text(pfw_diagnosis *d, pfw_analysis_view view, pfw_buf *out)
{
    if (view == PFW_VIEW_ALL) {
        put_summary(d, out);
        return;
    }
    pfw_grid grid = {.alignment = "rrrrrrrl"};
    size_t top = d->profile.settings->options.top, count = 0;
    if (view == PFW_VIEW_FILE) {
        count = pfw_rank_files(&d->work, PFW_SETS, top);
        list_files(d, &grid, PFW_MIN(count, top));
    } else if (view == PFW_VIEW_PROCESS) {
        count = pfw_rank_processes(&d->work, PFW_SETS);
        list_processes(d, &grid, PFW_MIN(count, top));
    } else {
        list_buckets(d, &grid);
    }
    pfw_grid_render(&grid, 0, out);
    if (count > top)
        pfw_buf_printf(out, "and %s more. ", PFW_FIGURE(count - top));
    pfw_buf_printf(out, "Only %s I/O is counted.\n", pfw_focus_name(d));
    if (d->caveat_count)
        pfw_put_health(d, out);
}
