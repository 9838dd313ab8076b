/* events.c - an aggregation as trace events, in the layout of the tracer's own aggregates. */
#include <stdlib.h>

#include "base/keyset.h"
#include "event/calls.h"
#include "ops/aggregate/aggregate.h"
#include "json/writer.h"

/* The parts of the key that have a place outside args; -1 if the key lacks one. */
typedef struct {
    int name, cat, pid, tid, bucket;
    int hashes[2]; /* by pfw_fact_kind; these are in args */
} places;

typedef struct {
    const pfw_aggregation *a;
    places at;
    pfw_buf line;
    pfw_buf metrics;      /* the pfw_id of each in the row at hand */
    pfw_keyset announced; /* processes and hashes */
    pfw_map ranks;        /* the last pfw_id said, by host and pid */
    size_t colliding, undirected;
} event_writer;

static void put_part(event_writer *w, const char *key, const pfw_group *group, int part,
                     pfw_value fallback)
{
    bool exists = part >= 0 && group->key[part];
    pfw_json_put_value(&w->line, key, exists ? pfw_key_value(w->a, group, (size_t)part) : fallback);
}

static void begin_metadata(event_writer *w, const char *name, const pfw_group *group)
{
    pfw_buf_printf(&w->line, "{\"name\":\"%s\",\"cat\":\"dftracer\",\"ph\":\"M\"", name);
    put_part(w, "pid", group, w->at.pid, pfw_fixed_value(0, 0));
    put_part(w, "tid", group, w->at.pid, pfw_fixed_value(0, 0));
    pfw_buf_string(&w->line, ",\"args\":{");
}

static bool is_news(event_writer *w, pfw_id first, pfw_id second)
{
    size_t before = pfw_keyset_count(&w->announced);
    pfw_keyset_add(&w->announced, (uint64_t)first << 32 | second);
    w->line.failed |= w->announced.keys.failed;
    return pfw_keyset_count(&w->announced) > before;
}

static void put_trace_metadata(event_writer *w)
{
    const pfw_aggregation *a = w->a;
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (size_t i = 0; i < a->select.table.rows; i++) {
        first = PFW_MIN(first, pfw_result_group(a, i)->first);
        last = PFW_MAX(last, pfw_result_group(a, i)->last);
    }
    pfw_datum duration;
    pfw_datum_set_wide(&duration, first <= last ? (__int128)last - first : 0, 3);
    pfw_buf_string(&w->line, "{\"name\":\"trace_metadata\",\"cat\":\"dftracer\",\"ph\":\"M\","
                             "\"pid\":0,\"tid\":0,\"args\":{");
    pfw_json_put_datum(&w->line, "trace_duration", &duration);
    pfw_buf_string(&w->line, ",\"boundary_ranges\":{");
    pfw_put_boundary_ranges(a, &w->line);
    pfw_buf_string(&w->line, "}}}\n");
}

static void put_root(event_writer *w, const pfw_group *group)
{
    if (!group->key[PFW_AT_PID] || !is_news(w, group->key[PFW_AT_PID], group->key[PFW_AT_HOST]) ||
        pfw_value_exists(pfw_parent_pid(w->a, group)))
        return;
    begin_metadata(w, "root_process", group);
    pfw_buf_string(&w->line, "\"is_root\":\"true\"}}\n");
}

static void put_host(event_writer *w, const pfw_group *group)
{
    int part = w->at.hashes[PFW_FACT_HOST];
    if (part >= 0 && pfw_value_exists(pfw_key_value(w->a, group, (size_t)part)))
        put_part(w, "hhash", group, part, PFW_NO_VALUE);
}

static void put_rank(event_writer *w, const pfw_group *group)
{
    size_t part = w->a->shown_parts + PFW_HIDDEN_RANK;
    if (!w->a->has_default_key || !group->key[part])
        return;
    pfw_id process[] = {group->key[PFW_AT_HOST], group->key[PFW_AT_PID]};
    pfw_entry *said =
        pfw_map_put(&w->ranks, (pfw_text){(const char *)process, sizeof process}, sizeof(pfw_id));
    w->line.failed |= !said;
    if (!said || *PFW_VALUE(said, pfw_id) == group->key[part])
        return;
    *PFW_VALUE(said, pfw_id) = group->key[part];
    pfw_text rank = pfw_dictionary_text(&w->a->dictionary, group->key[part]);
    begin_metadata(w, "PR", group);
    put_host(w, group);
    pfw_json_put_string(&w->line, "name", "rank");
    pfw_json_put_value(&w->line, "value", pfw_text_value(PFW_STRING, rank));
    pfw_buf_string(&w->line, "}}\n");
}

/* Whether the default key holds the file's name, and no hash. */
static bool has_inline_file(const pfw_aggregation *a, const pfw_group *group)
{
    pfw_id name = a->has_default_key ? pfw_name_in_key(a, group, PFW_FACT_FILE) : 0;
    return name && pfw_text_equal(pfw_dictionary_text(&a->dictionary, name),
                                  pfw_dictionary_text(&a->dictionary, group->key[PFW_AT_FILE]));
}

/* A host that came without a hash has its name as one. */
static void put_definition(event_writer *w, const pfw_group *group, pfw_fact_kind kind)
{
    const pfw_aggregation *a = w->a;
    int part = w->at.hashes[kind];
    if (part < 0 || !group->key[part] || (kind == PFW_FACT_FILE && has_inline_file(a, group)) ||
        !is_news(w, 0, group->key[part]))
        return;
    bool collides = false;
    pfw_value name = a->has_default_key
                         ? pfw_dictionary_value(&a->dictionary, pfw_name_in_key(a, group, kind))
                         : pfw_name_of_hash(a, kind, group->key[part], &collides);
    w->colliding += collides;
    if (!pfw_value_exists(name))
        return;
    begin_metadata(w, kind == PFW_FACT_HOST ? "HH" : "FH", group);
    pfw_json_put_value(&w->line, "name", name);
    put_part(w, "value", group, part, PFW_NO_VALUE);
    pfw_buf_string(&w->line, "}}\n");
}

static void put_metric_key(pfw_buf *line, const char *prefix, pfw_text name, const char *suffix)
{
    pfw_buf_string(line, ",\"");
    pfw_buf_string(line, prefix);
    pfw_json_escape(line, name);
    pfw_buf_char(line, '_');
    pfw_buf_string(line, suffix);
    pfw_buf_string(line, "\":");
}

static void put_metric(event_writer *w, const char *prefix, pfw_text name, pfw_tally tally,
                       const pfw_sketch *sketch)
{
    static const char *const suffixes[PFW_FIGURES] = {"sum", "min", "max", NULL, "std"};
    const pfw_percentiles *percentiles = &w->a->percentiles;
    pfw_datum datum;
    for (pfw_figure figure = 0; tally.count && figure < PFW_FIGURES; figure++) {
        if (!suffixes[figure] || (figure == PFW_DEVIATION && tally.count < 2))
            continue;
        pfw_tally_figure(&tally, figure, &datum);
        put_metric_key(&w->line, prefix, name, suffixes[figure]);
        pfw_value_write_json(pfw_datum_value(&datum, 2), &w->line);
    }
    for (size_t i = 0; tally.count && sketch && i < percentiles->count; i++) {
        pfw_datum_set_real(&datum, pfw_sketch_quantile(sketch, percentiles->fractions[i]));
        put_metric_key(&w->line, prefix, name, percentiles->names[i]);
        pfw_value_write_json(pfw_datum_value(&datum, PFW_ALL_DECIMALS), &w->line);
    }
}

static int by_name(const void *a, const void *b, void *dictionary)
{
    return pfw_dictionary_order(dictionary, *(const pfw_id *)a, *(const pfw_id *)b);
}

static void put_metrics(event_writer *w, const pfw_group *group)
{
    const pfw_aggregation *a = w->a;
    const pfw_details *details = group->details;
    put_metric(w, "", pfw_text_of("dur"), pfw_group_time(group), details ? &details->times : NULL);
    put_metric(w, "", pfw_text_of("ret"), pfw_group_size(group), details ? &details->sizes : NULL);
    /* Only its own metrics are visited, since the rows together may have far more. */
    w->metrics.size = 0;
    for (uint32_t i = 0; details && i < details->metric_count; i++)
        pfw_buf_add(&w->metrics, &details->metrics[i].name, sizeof(pfw_id));
    w->line.failed |= w->metrics.failed;
    pfw_id *names = PFW_ITEMS(&w->metrics, pfw_id);
    size_t count = PFW_LENGTH(&w->metrics, pfw_id);
    if (count > 1)
        qsort_r(names, count, sizeof *names, by_name, (void *)&a->dictionary);
    for (size_t i = 0; i < count; i++) {
        const pfw_metric *metric = pfw_group_metric(group, names[i]);
        pfw_text name = pfw_dictionary_text(&a->dictionary, names[i]);
        bool clashes = group->size.count && pfw_text_is(name, "ret");
        put_metric(w, clashes ? "args." : "", name, metric->tally, &metric->sketch);
    }
}

/* States what a reader could not tell of a row's bytes from its cat, name and ret. */
static void put_bytes(event_writer *w, const pfw_group *group)
{
    const pfw_aggregation *a = w->a;
    if (!group->size.count)
        return;
    bool is_call = w->at.cat >= 0 && w->at.name >= 0 &&
                   pfw_text_among(pfw_dictionary_text(&a->dictionary, group->key[w->at.cat]),
                                  "POSIX STDIO sys");
    pfw_value name = is_call ? pfw_key_value(a, group, (size_t)w->at.name) : PFW_NO_VALUE;
    bool has_direction = pfw_value_exists(pfw_io_kind_of(name));
    const pfw_details *split = a->fold.splits_bytes ? group->details : NULL;
    if (!has_direction && !split) {
        w->undirected++;
        return;
    }
    if (!pfw_returns_bytes(name))
        put_metric(w, "", pfw_text_of(PFW_STATED_BYTES), pfw_group_size(group), NULL);
    if (!has_direction)
        pfw_json_put_wide(&w->line, PFW_STATED_WRITTEN, (__int128)pfw_limbs_get(split->written), 0);
    if (group->size.count == group->calls)
        return;
    pfw_json_put_count(&w->line, PFW_STATED_CALLS, group->size.count);
    if (split)
        pfw_json_put_wide(&w->line, PFW_STATED_DURATION,
                          (__int128)pfw_limbs_get(split->transfer_time), 3);
}

static bool is_outside_args(const places *at, int part)
{
    return part == at->name || part == at->cat || part == at->pid || part == at->tid ||
           part == at->bucket;
}

/* A field steps aside if it shares its name with one that every row has. */
static void put_field_key(pfw_buf *line, pfw_text path)
{
    size_t skipped = pfw_text_starts(path, "args.") ? strlen("args.") : 0;
    pfw_text name = {path.data + skipped, path.size - skipped};
    char room[sizeof "event.dft_cnt"];
    if (pfw_text_among(name, "ts te dft_cnt"))
        name = skipped
                   ? path
                   : pfw_text_between(room, mempcpy(stpcpy(room, "event."), name.data, name.size));
    pfw_json_text_key(line, name);
}

static void put_args(event_writer *w, const pfw_group *group)
{
    const pfw_aggregation *a = w->a;
    pfw_buf *line = &w->line;
    pfw_buf_string(line, ",\"args\":{");
    for (size_t i = 0; i < a->shown_parts; i++) {
        pfw_text path = a->fold.parts[i].path;
        pfw_value value = pfw_key_value(a, group, i);
        if (!pfw_value_exists(value) || is_outside_args(&w->at, (int)i) ||
            (a->has_default_key && i == PFW_AT_TYPE))
            continue;
        if (i == PFW_AT_FILE && has_inline_file(a, group)) {
            if (pfw_place_in_key(a, "fname") >= 0 || pfw_place_in_key(a, "args.fname") >= 0)
                continue; /* A group key states it. */
            path = pfw_text_of("fname");
        }
        put_field_key(line, path);
        pfw_value_write_json(value, line);
    }
    pfw_json_put_count(line, "dft_cnt", group->calls);
    put_metrics(w, group);
    put_bytes(w, group);
    if (pfw_group_has_time(group)) {
        pfw_json_put_value(line, "ts", pfw_time_value(group->first));
        pfw_json_put_value(line, "te", pfw_time_value(group->last));
    }
    for (size_t i = 0; i < pfw_boundary_count(a); i++) {
        pfw_value label = pfw_boundary_label(a, i, group);
        if (!pfw_value_exists(label))
            continue;
        pfw_json_text_key(line, PFW_ITEMS(&a->boundaries, pfw_boundary)[i].label);
        pfw_value_write_json(label, line);
    }
    if (pfw_value_exists(pfw_parent_pid(a, group)))
        pfw_json_put_value(line, "parent_pid", pfw_parent_pid(a, group));
    pfw_buf_char(line, '}');
}

static void put_event(event_writer *w, size_t row, char phase)
{
    const pfw_group *group = pfw_result_group(w->a, row);
    pfw_buf *line = &w->line;
    pfw_value anything = pfw_text_value(PFW_STRING, pfw_text_of("aggregate"));
    pfw_value nothing = pfw_text_value(PFW_STRING, pfw_text_of(""));
    pfw_buf_char(line, '{');
    put_part(w, "name", group, w->at.name, w->at.name < 0 ? anything : nothing);
    put_part(w, "cat", group, w->at.cat, w->at.cat < 0 ? anything : nothing);
    if (pfw_group_has_time(group)) {
        put_part(w, "ts", group, phase == 'C' ? w->at.bucket : -1,
                 pfw_time_value(phase == 'e' ? group->last : group->first));
        pfw_datum extent;
        pfw_datum_set_wide(&extent, pfw_group_span(group), 3);
        if (phase == 'X')
            pfw_json_put_datum(line, "dur", &extent);
    }
    pfw_buf_printf(line, ",\"ph\":\"%c\"", phase);
    put_part(w, "pid", group, w->at.pid, pfw_fixed_value(0, 0));
    put_part(w, "tid", group, w->at.tid, pfw_fixed_value(0, 0));
    if (phase == 'b' || phase == 'e')
        pfw_json_put_count(line, "id", row + 1);
    if (phase == 'e') { /* it stands for no more calls */
        pfw_buf_string(line, ",\"args\":{");
        put_host(w, group);
        pfw_json_put_count(line, "dft_cnt", 0);
        pfw_buf_char(line, '}');
    } else {
        put_args(w, group);
    }
    pfw_buf_string(line, "}\n");
}

void pfw_write_as_trace(const pfw_aggregation *a, pfw_trace *trace, pfw_writer *writer)
{
    event_writer w = {
        .a = a,
        .at = {pfw_place_in_key(a, "name"),
               pfw_place_in_key(a, "cat"),
               pfw_place_in_key(a, "pid"),
               pfw_place_in_key(a, "tid"),
               pfw_place_in_key(a, "time_bucket"),
               {pfw_place_of_hashes(a, PFW_FACT_HOST), pfw_place_of_hashes(a, PFW_FACT_FILE)}}};
    pfw_buf_string(&w.line, "[\n");
    pfw_begin_trace(writer, pfw_sources_of(trace),
                    (pfw_copy_kind){.command = "aggregate", .is_filtered = a->is_filtered}, "\n",
                    &w.line);
    if (a->lineage && pfw_boundary_count(a))
        put_trace_metadata(&w);
    for (size_t i = 0; a->tracks_parents && i < a->select.table.rows; i++)
        put_root(&w, pfw_result_group(a, i));
    for (size_t i = 0; i < a->select.table.rows && pfw_writer_goes_on(writer, &trace->stop); i++) {
        put_definition(&w, pfw_result_group(a, i), PFW_FACT_HOST);
        put_definition(&w, pfw_result_group(a, i), PFW_FACT_FILE);
        put_rank(&w, pfw_result_group(a, i));
        put_event(&w, i, "CXb"[a->event_format]);
        if (a->event_format == PFW_AS_ASYNC)
            put_event(&w, i, 'e');
        pfw_write_buf(writer, &w.line);
    }
    pfw_write_buf(writer, &w.line);
    pfw_end_trace(writer, &trace->losses, "", "\n");
    pfw_buf_string(&w.line, "]\n");
    pfw_write_buf(writer, &w.line);
    if (w.colliding)
        pfw_say(trace, PFW_WARNING,
                "%zu hashes stand for several names each, so the output leaves them undefined; "
                "group by fname to keep such files apart",
                w.colliding);
    if (w.undirected)
        pfw_say(trace, PFW_WARNING,
                "%zu row%s of no known call will read back without bytes; drop --no-default-args, "
                "or name the key with --by",
                w.undirected, pfw_plural(w.undirected));
    pfw_buf_free(&w.line);
    pfw_buf_free(&w.metrics);
    pfw_map_free(&w.ranks);
    pfw_keyset_free(&w.announced);
}
