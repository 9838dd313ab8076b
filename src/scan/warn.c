/* warn.c - what a scan tells the user about its input, and how it ends. */
#include <inttypes.h>
#include <stdio.h>

#include "scan/engine.h"

static void suspect(pfw_suspects *suspects, const pfw_file_scan *scan)
{
    if (suspects->count++ == 0)
        suspects->first = scan->input->number;
}

/* The files that the conclusion is about. */
static size_t set_size(const pfw_engine *engine)
{
    return engine->pass.consumer->share ? engine->pass.trace->input_count : engine->input_count;
}

void pfw_warn_of_file(pfw_engine *engine, pfw_file_scan *scan, uint64_t nameless_row,
                      uint64_t stop_row)
{
    pfw_report *report = &scan->report;
    const char *path = scan->input->file->path;
    if (engine->pass.consumer->quiet || scan->is_visit)
        return;
    engine->outcome.totals.files_with_halves += report->has_halves;
    bool whole = stop_row == UINT64_MAX;
    if (!whole)
        pfw_damage_cut(&report->damage, stop_row);

    for (pfw_damage_kind kind = 0; kind < PFW_DAMAGE_KINDS; kind++) {
        if (!report->damage.counts[kind])
            continue;
        pfw_buf text = {0};
        pfw_damage_describe(&report->damage, kind, pfw_file_is_recent(scan->input->file), &text);
        pfw_say(engine->pass.trace, PFW_WARNING, "%s: %s", path,
                text.failed ? pfw_damage_name(kind) : pfw_buf_terminate(&text));
        pfw_buf_free(&text);
    }
    engine->outcome.damaged_files +=
        pfw_damage_any(&report->damage) || (whole && report->context.unit_overruled);
    pfw_losses_add(&engine->pass.trace->losses, &report->damage);
    if (whole && report->context.unit_overruled)
        pfw_say(engine->pass.trace, PFW_WARNING,
                "%s: its times are read as microseconds, although it declares a time_metric that "
                "is unknown or comes only at its end",
                path);
    const uint64_t *collisions = report->context.collision_rows;
    if ((engine->pass.needs & PFW_NEED_FILE_NAMES && collisions[PFW_FACT_FILE] - 1 < stop_row) ||
        (engine->pass.needs & PFW_NEED_HOST_NAMES && collisions[PFW_FACT_HOST] - 1 < stop_row))
        suspect(&engine->outcome.colliding, scan);
    if (nameless_row < stop_row)
        suspect(&engine->outcome.nameless, scan);

    if (!whole || !scan->error)
        return;
    if (!engine->outcome.failed.count)
        engine->outcome.first_file_error = *scan->error;
    suspect(&engine->outcome.failed, scan);
    engine->pass.trace->losses.counts[PFW_DAMAGE_UNREADABLE]++;
    if (set_size(engine) > 1)
        pfw_say(engine->pass.trace, PFW_ERROR, "%s", scan->error->message);
}

static void warn_of_suspects(pfw_trace *trace, pfw_suspects suspects, const char *problem)
{
    const char *first = suspects.count ? trace->inputs[suspects.first].file->path : NULL;
    if (suspects.count == 1)
        pfw_say(trace, PFW_WARNING, "%s: %s", first, problem);
    else if (suspects.count)
        pfw_say(trace, PFW_WARNING, "%s and %zu more file%s: %s", first, suspects.count - 1,
                pfw_plural(suspects.count - 1), problem);
}

/* How far the workers had come when a scan stopped is a matter of chance, so it gives no count.
 * Dask tells a partition's warning from the set's by what follows the last colon. */
static void warn_of_collisions(const pfw_engine *engine)
{
    uint64_t count = engine->outcome.totals.guessed_names;
    char calls[64] = "", problem[256];
    if (!engine->outcome.stopped)
        snprintf(calls, sizeof calls, " in %" PRIu64 " selected call%s", count, pfw_plural(count));
    snprintf(problem, sizeof problem,
             "hashes collide, so one stands for several names%s: the latest definition before each "
             "event is used, which is a best guess",
             calls);
    warn_of_suspects(engine->pass.trace, engine->outcome.colliding, problem);
}

void pfw_warn_of_undecided_aggregates(pfw_trace *trace, uint64_t count)
{
    if (count)
        pfw_say(trace, PFW_WARNING,
                "%" PRIu64 " aggregate record%s left out, since the condition on dur may hold for "
                "only some of the calls in each; args.dur_min and args.dur_max select such records",
                count, pfw_plural(count));
}

void pfw_warn_of_lossy_aggregates(pfw_trace *trace, uint64_t count)
{
    if (count)
        pfw_say(trace, PFW_WARNING,
                "%" PRIu64 " aggregate record%s with bytes too low or unknown, since failed calls "
                "or different item sizes are mixed in; `pfw validate` says in which files",
                count, pfw_plural(count));
}

/* Whether the query may yet match a pair, which has a length and an end that neither half has. */
static bool awaits_pairs(const pfw_engine *engine)
{
    return engine->pass.consumer->times_pairs && engine->outcome.totals.files_with_halves;
}

/* Python turns the note on a whole set into a warning. A part may well lack what the set has. */
static const char *hint_prefix(const pfw_engine *engine)
{
    const pfw_text_range *r = &engine->pass.consumer->range;
    bool is_part = engine->pass.trace->only_path || r->first_line > 1 || r->last_line ||
                   r->start_byte || r->end_byte;
    if (engine->outcome.totals.events_matched || awaits_pairs(engine))
        return is_part ? "in this part: " : "";
    return is_part ? "nothing matched in this part: " : "nothing matched: ";
}

static void give_hints(pfw_engine *engine)
{
    const pfw_buf *conditions = &engine->pass.consumer->query->conditions;
    pfw_buf reason = {0};
    for (size_t i = 0; i < PFW_LENGTH(conditions, const pfw_condition *); i++) {
        if (awaits_pairs(engine) &&
            pfw_text_among(PFW_ITEMS(conditions, const pfw_condition *)[i]->path, "dur te t_end"))
            continue;
        reason.size = 0;
        pfw_hints_describe(engine->outcome.hints, i, &reason);
        if (reason.size)
            pfw_say(engine->pass.trace, PFW_NOTE, "%s%s", hint_prefix(engine),
                    pfw_buf_terminate(&reason));
    }
    pfw_buf_free(&reason);
}

pfw_status pfw_conclude(pfw_engine *engine, pfw_error *err)
{
    pfw_trace *trace = engine->pass.trace;
    if (engine->pass.consumer->quiet)
        return PFW_OK;
    size_t failed = engine->outcome.failed.count;
    if (failed == 1 && set_size(engine) == 1)
        return pfw_fail_as(err, &engine->outcome.first_file_error);
    if (failed == set_size(engine))
        return pfw_fail(err, engine->outcome.first_file_error.code,
                        "none of the %zu files could be read", failed);

    warn_of_collisions(engine);
    warn_of_suspects(trace, engine->outcome.nameless,
                     "some hashes are undefined, so those events have no fname or hostname; read "
                     "all of the job's files together");
    if (!engine->outcome.stopped)
        pfw_warn_of_undecided_aggregates(trace, engine->outcome.totals.undecided);
    if (engine->outcome.events_in_files == 0 && !engine->outcome.stopped)
        pfw_say(trace, PFW_NOTE, "the input holds no events");
    else if (engine->outcome.hints && !engine->outcome.stopped)
        give_hints(engine);

    if (failed)
        return pfw_fail(err, PFW_EPARTIAL, "%zu of %zu files could not be read", failed,
                        set_size(engine));
    if (trace->options.strict && engine->outcome.damaged_files)
        return pfw_fail(err, PFW_ECORRUPT, "damage in %zu file%s, which strict mode does not allow",
                        engine->outcome.damaged_files, pfw_plural(engine->outcome.damaged_files));
    if (trace->losses.counts[PFW_DAMAGE_CHECKSUM])
        return pfw_fail(err, PFW_EPARTIAL,
                        "a gzip checksum is wrong, so values in the result may be too; `pfw "
                        "validate` says in which file");
    return PFW_OK;
}
