/* present.c - a file's health as text, JSON or a row of a table. */
#include <inttypes.h>
#include <stdlib.h>

#include "ops/validate/health.h"
#include "output/table_file.h"
#include "json/writer.h"

static uint64_t lost_records(const pfw_damage *damage)
{
    return damage->counts[PFW_DAMAGE_LOST] + damage->counts[PFW_DAMAGE_TOO_LONG] +
           damage->counts[PFW_DAMAGE_TOO_DEEP];
}

bool pfw_health_is_damaged(const pfw_health *health)
{
    bool damaged = health->error;
    for (pfw_damage_kind kind = 0; kind < PFW_DAMAGE_KINDS; kind++)
        damaged |= pfw_damage_loses(kind) && health->report->damage.counts[kind];
    return damaged;
}

static bool is_dftracer(const pfw_health *health)
{
    const unsigned own =
        PFW_SEEN_TRACER | PFW_SEEN_CALLS | PFW_SEEN_NUMERIC_PHASE | PFW_SEEN_INLINE_NAMES;
    return health->tally.seen & own || health->report->lines;
}

/* Tracers too old to write `start` write no `end` either. */
static bool misses_end(const pfw_health *health)
{
    return health->tally.starts > health->tally.ends && !health->is_continued;
}

static void describe_dialect(const pfw_health *health, pfw_buf *out)
{
    static const struct {
        unsigned flag;
        const char *text;
    } traits[] = {{PFW_SEEN_QUOTED, "quoted numbers"},     {PFW_SEEN_NUMERIC_PHASE, "numeric ph"},
                  {PFW_SEEN_INLINE_NAMES, "inline names"}, {PFW_SEEN_HASH_16, "16-bit hashes"},
                  {PFW_SEEN_HASH_64, "64-bit hashes"},     {PFW_SEEN_HASH_128, "128-bit hashes"},
                  {PFW_SEEN_HASH_HEX, "hex hashes"},       {PFW_SEEN_COUNTERS, "counters"},
                  {PFW_SEEN_AGGREGATES, "aggregates"}};
    const pfw_report *report = health->report;
    if (report->events + report->metadata == 0)
        pfw_buf_string(out, "no records");
    else if (report->wrapped)
        pfw_buf_string(out, "Chrome object");
    else
        pfw_buf_string(out, is_dftracer(health) ? "DFTracer" : "Chrome array");
    for (size_t i = 0; i < PFW_COUNT(traits); i++)
        if (health->tally.seen & traits[i].flag)
            pfw_buf_printf(out, ", %s", traits[i].text);
    if (report->context.has_other_units)
        pfw_buf_string(out, ", declared time unit");
    if (report->is_gzip)
        pfw_buf_string(out, ", gzip");
}

static int by_offset(const void *a, const void *b)
{
    const pfw_damage_place *x = a, *y = b;
    if (x->offset != y->offset)
        return x->offset < y->offset ? -1 : 1;
    return (x->kind > y->kind) - (x->kind < y->kind);
}

static void add_problems(const pfw_damage *damage, pfw_buf *out)
{
    pfw_buf sorted = {0};
    pfw_buf_text(&sorted, pfw_buf_view(&damage->places));
    size_t count = PFW_LENGTH(&sorted, pfw_damage_place);
    if (count)
        qsort(sorted.data, count, sizeof(pfw_damage_place), by_offset);
    pfw_json_key(out, "problems");
    pfw_buf_char(out, '[');
    for (size_t i = 0; i < count; i++) {
        const pfw_damage_place *place = &PFW_ITEMS(&sorted, pfw_damage_place)[i];
        pfw_buf_string(out, i ? ",{" : "{");
        pfw_json_put_string(out, "kind", pfw_damage_name((pfw_damage_kind)place->kind));
        pfw_json_put_count(out, "line", place->line);
        pfw_json_put_count(out, "offset", place->offset);
        pfw_json_put_string(out, "message", pfw_damage_cause((pfw_damage_kind)place->kind));
        pfw_buf_char(out, '}');
    }
    pfw_buf_char(out, ']');
    out->failed |= sorted.failed;
    pfw_buf_free(&sorted);
}

void pfw_health_columns(pfw_table_builder *table)
{
    static const pfw_heading headings[] = {PFW_TEXT_KEY("path"),
                                           PFW_TEXTS("error"),
                                           PFW_TEXTS("dialect"),
                                           PFW_COUNTS("events"),
                                           PFW_COUNTS("metadata"),
                                           PFW_COUNTS("repaired"),
                                           PFW_COUNTS("lost"),
                                           PFW_FLAGS("truncated"),
                                           PFW_FLAGS("missing_end"),
                                           PFW_COUNTS("undefined_hashes"),
                                           PFW_COUNTS("colliding_hashes"),
                                           PFW_COUNTS("implausible_times"),
                                           PFW_COUNTS("inexact_aggregates"),
                                           PFW_FLAGS("time_unit_ignored"),
                                           PFW_FLAGS("args_recorded"),
                                           PFW_NO_HEADING};
    pfw_add_columns(table, headings);
}

void pfw_health_row(const pfw_health *health, pfw_table_builder *table)
{
    const pfw_report *report = health->report;
    const pfw_damage *damage = &report->damage;
    pfw_buf dialect = {0};
    describe_dialect(health, &dialect);
    pfw_cell_string(table, health->path);
    pfw_cell_string(table, health->error ? health->error->message : NULL);
    pfw_cell_text(table, pfw_buf_view(&dialect));
    pfw_cell_count(table, report->events);
    pfw_cell_count(table, report->metadata);
    pfw_cell_count(table, damage->counts[PFW_DAMAGE_REPAIRED]);
    pfw_cell_count(table, lost_records(damage));
    pfw_cell_bool(table, damage->counts[PFW_DAMAGE_TRUNCATED]);
    pfw_cell_bool(table, misses_end(health));
    pfw_cell_count(table, health->undefined_hashes);
    pfw_cell_count(table, report->context.colliding_hashes);
    pfw_cell_count(table, health->tally.implausible_times);
    pfw_cell_count(table, health->tally.inexact_aggregates);
    pfw_cell_bool(table, report->context.unit_overruled);
    if (health->tally.seen & PFW_SEEN_CALLS)
        pfw_cell_bool(table, health->tally.seen & PFW_SEEN_CALL_ARGS);
    else
        pfw_cell(table, PFW_NO_VALUE);
    table->cells.failed |= dialect.failed;
    pfw_buf_free(&dialect);
}

static void build_one(void *health, pfw_table_builder *table)
{
    pfw_health_columns(table);
    pfw_health_row(health, table);
}

/* The row's object, with a list of problems as its last member. */
void pfw_health_json(const pfw_health *health, pfw_buf *out)
{
    pfw_json_put_rows(out, &(pfw_table_kind){.build = build_one}, (void *)health, 0, "");
    out->size -= !out->failed;
    add_problems(&health->report->damage, out);
    pfw_buf_char(out, '}');
}

static void add_count(pfw_buf *out, uint64_t count, const char *one, const char *many,
                      const char *consequence)
{
    if (count)
        pfw_buf_printf(out, "  %" PRIu64 " %s%s\n", count, count == 1 ? one : many, consequence);
}

static void add_remarks(const pfw_health *health, pfw_buf *out)
{
    const pfw_inspection *tally = &health->tally;
    if (misses_end(health) && health->is_recent)
        pfw_buf_string(out, "  missing `end` record: the file was " PFW_MAY_BE_RUNNING
                            "; if not, its last events may never have been written\n");
    else if (misses_end(health))
        pfw_buf_string(out, "  missing `end` record: the process did not exit cleanly, so its "
                            "last events may never have been written\n");
    add_count(out, health->undefined_hashes, "undefined hash", "undefined hashes",
              ": no file given defines them; validate all of the job's files together");
    add_count(out, health->report->context.colliding_hashes, "colliding hash", "colliding hashes",
              ": each stands for several names, so those names are a best guess");
    if (tally->implausible_times)
        pfw_buf_printf(out,
                       "  %" PRIu64 " event%s with implausible times (first on line %" PRIu64
                       "): not a number, beyond 64-bit nanoseconds, or a dur that is negative or "
                       "over ten years\n",
                       tally->implausible_times, pfw_plural(tally->implausible_times),
                       tally->first_implausible_line);
    add_count(out, tally->inexact_aggregates, "aggregate", "aggregates",
              " with bytes too low or unknown: failed calls or different item sizes are mixed in");
    if (health->report->context.unit_overruled)
        pfw_buf_string(out, "  time_metric ignored: it is unknown, or comes only at the end; "
                            "times are read as microseconds\n");
    if (tally->seen & PFW_SEEN_CALLS && !(tally->seen & PFW_SEEN_CALL_ARGS))
        pfw_buf_string(out, "  no arguments were recorded, so there are no file names or bytes; "
                            "trace with DFTRACER_INC_METADATA=1\n");
}

void pfw_health_text(const pfw_health *health, pfw_buf *out)
{
    const pfw_report *report = health->report;
    pfw_buf_printable(out, pfw_text_of(health->path));
    if (health->error) {
        pfw_buf_printf(out, ": ERROR\n  %s\n", health->error->message);
        return;
    }
    pfw_buf_printf(out, ": %s; %" PRIu64 " event%s, %" PRIu64 " metadata (",
                   pfw_health_is_damaged(health) ? "DAMAGED" : "ok", report->events,
                   pfw_plural(report->events), report->metadata);
    describe_dialect(health, out);
    pfw_buf_string(out, ")\n");
    for (pfw_damage_kind kind = 0; kind < PFW_DAMAGE_KINDS; kind++) {
        if (!report->damage.counts[kind])
            continue;
        pfw_buf_string(out, "  ");
        pfw_damage_describe(&report->damage, kind, health->is_recent, out);
        pfw_buf_char(out, '\n');
    }
    add_remarks(health, out);
}
