/* figures.c - the labels in the text are those of dftracer_info, which scripts parse. */
#include "ops/info/figures.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "output/grid.h"
#include "query/filter.h"
#include "json/writer.h"

void pfw_span_add(pfw_time_span *span, pfw_time_span other)
{
    span->left_out += other.left_out;
    if (!other.known)
        return;
    span->first_ns = span->known ? PFW_MIN(span->first_ns, other.first_ns) : other.first_ns;
    span->last_ns = span->known ? PFW_MAX(span->last_ns, other.last_ns) : other.last_ns;
    span->known = true;
}

void pfw_figures_add_file(pfw_figures *f, const pfw_file *file, const pfw_file_end *end)
{
    const pfw_report *report = end->report;
    f->files++;
    f->failed_files += end->error != NULL;
    f->built_files += end->indexed_now;
    f->fresh_files += !end->indexed_now && end->entry_state == PFW_ENTRY_FRESH;
    f->stale_files += !end->indexed_now && end->entry_state == PFW_ENTRY_STALE;
    f->disk_bytes += file->stamp.size;
    f->text_bytes += report->extent.bytes;
    f->lines += report->extent.newlines + report->ends_mid_line;
    f->events += report->events;
    f->metadata += report->metadata;
}

void pfw_figures_free(pfw_figures *figures)
{
    pfw_map_free(&figures->processes);
    pfw_map_free(&figures->hosts);
    pfw_buf_free(&figures->runs);
    *figures = (pfw_figures){0};
}

/* Appends nanoseconds * 10^shift exactly. */
static void add_time(pfw_buf *out, bool negative, uint64_t ns, int shift)
{
    char text[PFW_NUMBER_TEXT];
    int size = snprintf(text, sizeof text, "%s%" PRIu64, negative ? "-" : "", ns);
    pfw_number_normalize((pfw_text){text, (size_t)size}, shift, out);
}

static void add_microseconds(pfw_buf *out, int64_t ns)
{
    add_time(out, ns < 0, ns < 0 ? 0 - (uint64_t)ns : (uint64_t)ns, -3);
}

static void add_seconds(pfw_buf *out, const pfw_time_span *span)
{
    add_time(out, false, (uint64_t)span->last_ns - (uint64_t)span->first_ns, -9);
}

static void add_label(pfw_buf *out, const char *label)
{
    pfw_buf_printf(out, "  %-20s", label);
}

static void add_count(pfw_buf *out, const char *label, uint64_t count)
{
    add_label(out, label);
    pfw_buf_printf(out, "%" PRIu64 "\n", count);
}

/* Integers only: printf's decimal point would follow the caller's locale. */
static void add_ratio(pfw_buf *out, uint64_t above, uint64_t below)
{
    uint64_t hundredths = below ? (uint64_t)(((__int128)above * 100 + below / 2) / below) : 0;
    pfw_buf_printf(out, "%" PRIu64 ".%02u", hundredths / 100, (unsigned)(hundredths % 100));
}

static void add_size(pfw_buf *out, const char *label, uint64_t bytes)
{
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB"};
    size_t unit = 0;
    while (unit + 1 < PFW_COUNT(units) && bytes >> 10 * (unit + 1))
        unit++;
    add_label(out, label);
    add_ratio(out, bytes, (uint64_t)1 << 10 * unit);
    pfw_buf_printf(out, " %s (%" PRIu64 " bytes)\n", units[unit], bytes);
}

static void add_contents(const pfw_figures *f, pfw_buf *out)
{
    add_count(out, "Total Lines:", f->lines);
    add_count(out, "Valid Events:", f->events);
    add_count(out, "Metadata Records:", f->metadata);
    add_count(out, "Processes:", f->processes.count);
    add_label(out, "Hosts:");
    if (f->hosts.count || !f->events)
        pfw_buf_printf(out, "%zu\n", f->hosts.count);
    else
        pfw_buf_string(out, "not recorded\n");
    if (!f->span.known)
        return;
    add_label(out, "Time Span:");
    add_seconds(out, &f->span);
    pfw_buf_string(out, " seconds (ts ");
    add_microseconds(out, f->span.first_ns);
    pfw_buf_string(out, " to ");
    add_microseconds(out, f->span.last_ns);
    pfw_buf_string(out, ")\n");
}

static void add_start(pfw_buf *out, int64_t ns)
{
    char date[40];
    struct tm parts;
    if (ns >= PFW_EPOCH_THRESHOLD * 1000 && gmtime_r(&(time_t){ns / 1000000000}, &parts) &&
        strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S UTC", &parts)) {
        pfw_buf_string(out, date);
        return;
    }
    pfw_buf_string(out, "ts ");
    add_microseconds(out, ns);
}

static void add_runs(const pfw_figures *f, pfw_buf *out)
{
    add_count(out, "Runs:", PFW_LENGTH(&f->runs, pfw_job_run));
    for (size_t i = 0; i < PFW_LENGTH(&f->runs, pfw_job_run); i++) {
        const pfw_job_run *run = &PFW_ITEMS(&f->runs, pfw_job_run)[i];
        pfw_buf_printf(out, "    run %-14zu", i + 1);
        pfw_put_duration(out, (double)((uint64_t)run->end - (uint64_t)run->start) / 1000);
        pfw_buf_string(out, " from ");
        add_start(out, run->start);
        pfw_buf_printf(out, ", %" PRIu32 " process%s\n", run->processes,
                       run->processes == 1 ? "" : "es");
    }
    if (f->monitors)
        add_count(out, "Monitors:", f->monitors);
}

static const char *index_state(const pfw_file_end *end)
{
    static const char *const names[] = {[PFW_ENTRY_UNUSED] = "unused",
                                        [PFW_ENTRY_MISSING] = "missing",
                                        [PFW_ENTRY_STALE] = "stale",
                                        [PFW_ENTRY_FRESH] = "fresh"};
    return end->indexed_now ? "built" : names[end->entry_state];
}

static const char *format_of(const pfw_file_end *end)
{
    return end->report->is_gzip ? "GZIP" : "PLAIN";
}

void pfw_file_text(const pfw_figures *f, const pfw_file *file, const pfw_file_end *end,
                   pfw_buf *out)
{
    pfw_buf_string(out, "File: ");
    pfw_buf_printable(out, pfw_text_of(file->path));
    pfw_buf_char(out, '\n');
    add_label(out, "Status:");
    if (end->error) {
        pfw_buf_printf(out, "ERROR: %s\n\n", end->error->message);
        return;
    }
    pfw_buf_string(out, pfw_damage_any(&end->report->damage) ? "OK, with damage\n" : "OK\n");
    add_label(out, "Format:");
    pfw_buf_printf(out, "%s\n", format_of(end));
    add_size(out, "On Disk:", f->disk_bytes);
    add_size(out, "Uncompressed:", f->text_bytes);
    add_contents(f, out);
    add_label(out, "Index:");
    pfw_buf_printf(out, "%s\n\n", index_state(end));
}

/* Entries that could not be committed were not built after all. */
static uint64_t built_files(const pfw_figures *f, const pfw_stores_result *index)
{
    return index->write_error.code == PFW_OK ? f->built_files : 0;
}

static uint64_t missing_files(const pfw_figures *f, const pfw_stores_result *index)
{
    return f->files - f->fresh_files - built_files(f, index) - f->stale_files;
}

void pfw_set_text(const pfw_figures *f, const pfw_stores_result *index, int64_t elapsed_ms,
                  pfw_buf *out)
{
    static const char rule[] = "==========================================\n";
    pfw_buf_printf(out, "%sDFTracer File Info Summary\n%s", rule, rule);
    add_count(out, "Total Files:", f->files);
    add_count(out, "Successful:", f->files - f->failed_files);
    add_count(out, "Failed:", f->failed_files);
    add_contents(f, out);
    add_runs(f, out);
    add_size(out, "Total Uncompressed:", f->text_bytes);
    add_size(out, "On Disk:", f->disk_bytes);
    add_label(out, "Avg Bytes/Event:");
    add_ratio(out, f->text_bytes, f->events);
    pfw_buf_string(out, " bytes\n");

    add_label(out, "Index:");
    if (index->stores == 0)
        pfw_buf_string(out, "not used\n");
    else
        pfw_buf_printf(
            out,
            "%" PRIu64 " fresh, %" PRIu64 " built now, %" PRIu64 " stale, %" PRIu64 " missing\n",
            f->fresh_files, built_files(f, index), f->stale_files, missing_files(f, index));
    if (index->bytes) {
        add_label(out, "Index Store:");
        pfw_buf_printable(out, pfw_text_of(index->first_folder));
        pfw_buf_string(out, index->stores > 1 ? ", and others\n" : "\n");
        add_size(out, "Index Size:", index->bytes);
    }
    add_label(out, "Processing Time:");
    pfw_buf_printf(out, "%" PRId64 ".00 ms\n%s", elapsed_ms, rule);
}

static void put_span(const pfw_time_span *span, pfw_buf *out)
{
    if (!span->known) {
        pfw_buf_string(out, ",\"start_us\":null,\"end_us\":null,\"time_span_s\":null");
        return;
    }
    pfw_json_key(out, "start_us");
    add_microseconds(out, span->first_ns);
    pfw_json_key(out, "end_us");
    add_microseconds(out, span->last_ns);
    pfw_json_key(out, "time_span_s");
    add_seconds(out, span);
}

static void put_contents(const pfw_figures *f, pfw_buf *out)
{
    pfw_json_put_count(out, "compressed_bytes", f->disk_bytes);
    pfw_json_put_count(out, "uncompressed_bytes", f->text_bytes);
    pfw_json_put_count(out, "lines", f->lines);
    pfw_json_put_count(out, "events", f->events);
    pfw_json_put_count(out, "metadata", f->metadata);
    pfw_json_put_count(out, "processes", f->processes.count);
    pfw_json_put_count(out, "hosts", f->hosts.count);
    put_span(&f->span, out);
}

void pfw_file_json(const pfw_figures *f, const pfw_file *file, const pfw_file_end *end,
                   pfw_buf *out)
{
    pfw_buf_char(out, '{');
    pfw_json_put_string(out, "path", file->path);
    pfw_json_put_string(out, "error", end->error ? end->error->message : NULL);
    pfw_json_put_string(out, "format", end->error ? NULL : format_of(end));
    put_contents(f, out);
    pfw_json_put_string(out, "index", index_state(end));
    pfw_buf_char(out, '}');
}

static void put_runs(const pfw_figures *f, pfw_buf *out)
{
    pfw_json_key(out, "runs");
    pfw_buf_char(out, '[');
    for (size_t i = 0; i < PFW_LENGTH(&f->runs, pfw_job_run); i++) {
        const pfw_job_run *run = &PFW_ITEMS(&f->runs, pfw_job_run)[i];
        pfw_buf_string(out, i ? ",{" : "{");
        pfw_json_put_count(out, "run", i + 1);
        pfw_json_put_count(out, "processes", run->processes);
        put_span(&(pfw_time_span){true, run->start, run->end, 0}, out);
        pfw_buf_char(out, '}');
    }
    pfw_buf_char(out, ']');
    pfw_json_put_count(out, "monitors", f->monitors);
}

void pfw_set_json(const pfw_figures *f, const pfw_stores_result *index, pfw_buf *out)
{
    pfw_buf_char(out, '{');
    pfw_json_put_count(out, "files", f->files);
    pfw_json_put_count(out, "failed_files", f->failed_files);
    put_contents(f, out);
    put_runs(f, out);
    pfw_json_key(out, "index");
    pfw_buf_char(out, '{');
    pfw_json_put_string(out, "store", index->bytes ? index->first_folder : NULL);
    pfw_json_put_count(out, "bytes", index->bytes);
    pfw_json_put_count(out, "fresh", f->fresh_files);
    pfw_json_put_count(out, "built", built_files(f, index));
    pfw_json_put_count(out, "stale", f->stale_files);
    pfw_json_put_count(out, "missing", missing_files(f, index));
    pfw_buf_char(out, '}');
}
