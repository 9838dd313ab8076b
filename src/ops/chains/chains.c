/* chains.c - pfw_chains: matches a trace's sequences, and writes what it finds. */
#include <inttypes.h>
#include <math.h>
#include <pfw/internal/operations.h>
#include <stdlib.h>

#include "base/options.h"
#include "event/names.h"
#include "ops/chains/matcher.h"
#include "ops/chains/sequence.h"
#include "ops/view/view.h"
#include "output/grid.h"
#include "stats/moments.h"
#include "stats/sketch.h"
#include "json/writer.h"

#define MEMBER(name) PFW_MEMBER(pfw_chains_options, name)

/* In the order of pfw_chain_scope. */
static const char *const scopes[] = {"thread", "process", "all", NULL};

const pfw_option pfw_options_of_chains[] = {
    {.name = "pattern",
     .value = "PATTERN",
     .type = PFW_OPTION_TEXT,
     MEMBER(pattern),
     .letter = 'p',
     .help = "terms such as open+ (begins), close- (ends) and mark! (any other event), with * for "
             "anything between"},
    {.name = "name",
     .value = "NAME",
     .type = PFW_OPTION_TEXT,
     MEMBER(name),
     .fallback = "chain",
     .help = "what to call the chains"},
    {.name = "scope",
     .value = "SCOPE",
     .type = PFW_OPTION_CHOICE,
     MEMBER(scope),
     .choices = scopes,
     .fallback = "thread",
     .help = "whose events form one sequence"},
    {.name = "no-exclusive-wildcard",
     .type = PFW_OPTION_SWITCH,
     MEMBER(no_exclusive_wildcard),
     .help = "a * may also pass the begins that come open before it, and the ends that are needed "
             "after it"},
    {.name = "summary",
     .type = PFW_OPTION_SWITCH,
     MEMBER(summary),
     .help = "give the count, duration percentiles and the slowest chains"},
    {.name = "chain-pid",
     .value = "PID",
     .type = PFW_OPTION_NUMBER,
     MEMBER(chain_pid),
     .max = INT64_MAX,
     .fallback = "9999999" /* above any that Linux gives */,
     .help = "the process under which Chrome JSON has the chains"},
    {0},
};

enum { SLOWEST = 10, UNKNOWN_NAME = UINT16_MAX };
enum { NAME, HOST, PID, TID, TS, DUR, EVENTS, BYTES, COLUMNS };

#define TEXT(literal) {literal, sizeof(literal) - 1}
static const pfw_text columns[COLUMNS] = {TEXT("name"),   TEXT("host"), TEXT("pid"),
                                          TEXT("tid"),    TEXT("ts"),   TEXT("dur"),
                                          TEXT("events"), TEXT("bytes")};

typedef struct {
    pfw_trace *trace;
    pfw_chains_options options;
    pfw_plan plan;
    pfw_chain_pattern pattern;
    pfw_matcher matcher;
    pfw_sequencer sequencer;
    pfw_buf names; /* of uint16_t: the pattern's number for each id in the dictionary */
    bool seen[PFW_MOST_TERMS + 1];

    pfw_writer writer;
    pfw_rows own_rows, *rows;
    pfw_buf line;
    uint64_t count, lanes;
    bool lane_is_named;

    pfw_tally times;
    pfw_sketch sketch;
    pfw_chain slowest[SLOWEST + 1];
} finder;

static uint64_t duration_of(const pfw_chain *chain)
{
    return (uint64_t)chain->last.time - (uint64_t)chain->first.time;
}

/* `cells` backs the values. */
static void describe(const finder *f, const pfw_chain *chain, pfw_value values[COLUMNS],
                     pfw_datum cells[2])
{
    const pfw_thread *thread = pfw_step_thread(&f->sequencer, chain->first.thread);
    pfw_datum_set_wide(&cells[0], duration_of(chain), 3);
    pfw_datum_set_wide(&cells[1], chain->last.bytes - chain->first.bytes, 0);
    values[NAME] = pfw_text_value(PFW_STRING, pfw_text_of(f->options.name));
    values[HOST] = pfw_host_name(thread->host);
    values[PID] = thread->pid;
    values[TID] = thread->tid;
    values[TS] = pfw_time_value(chain->first.time);
    values[DUR] = cells[0].value;
    values[EVENTS] = pfw_fixed_value((int64_t)(chain->last.events - chain->first.events), 0);
    values[BYTES] = cells[1].value;
}

/* Leaves the record open. */
static void begin_chrome(finder *f, pfw_value name, char phase)
{
    pfw_buf_char(&f->line, '{');
    pfw_json_put_value(&f->line, "name", name);
    pfw_buf_printf(&f->line, ",\"cat\":\"%s\",\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%" PRIu64,
                   phase == 'M' ? "__metadata" : "chain", phase, f->options.chain_pid,
                   f->lanes - 1);
}

/* The process is named after the chains, and a lane after its first chain's thread. */
static void name_lane(finder *f, const pfw_value values[COLUMNS])
{
    pfw_buf *out = &f->line;
    if (f->lanes == 1) {
        begin_chrome(f, pfw_text_value(PFW_STRING, pfw_text_of("process_name")), 'M');
        pfw_json_key(out, "args");
        pfw_write_object(columns, values, 1, out);
        pfw_buf_string(out, "}\n");
    }
    if (f->options.scope == PFW_CHAIN_ALL)
        return;
    begin_chrome(f, pfw_text_value(PFW_STRING, pfw_text_of("thread_name")), 'M');
    pfw_buf_string(out, ",\"args\":{\"name\":\"");
    const char *separator = "";
    for (size_t i = HOST; i <= (f->options.scope == PFW_CHAIN_THREAD ? TID : PID); i++) {
        char room[PFW_NUMBER_TEXT];
        if (!pfw_value_exists(values[i]))
            continue;
        pfw_buf_printf(out, "%s%s ", separator, columns[i].data);
        pfw_json_escape(out, pfw_value_text(values[i], room));
        separator = ", ";
    }
    pfw_buf_string(out, "\"}}\n");
}

/* Each sequence gets a lane of its own, since the chains of two may overlap. Perfetto puts an E
 * before a B of the same time, so a chain of no length is an X. */
static void put_chrome(finder *f, const pfw_chain *chain, const pfw_value values[COLUMNS])
{
    pfw_buf *out = &f->line;
    if (!f->lane_is_named) {
        f->lanes++;
        name_lane(f, values);
    }
    f->lane_is_named = true;
    for (const char *phase = duration_of(chain) ? "BE" : "X"; *phase; phase++) {
        bool is_end = *phase == 'E';
        begin_chrome(f, values[NAME], *phase);
        int64_t time = is_end ? chain->last.time : chain->first.time;
        pfw_json_put_wide(out, "ts", (__int128)time - f->rows->base_ns, 3);
        if (*phase == 'X')
            pfw_json_put_count(out, "dur", 0);
        pfw_json_key(out, "args");
        pfw_write_object(columns + HOST, values + HOST, is_end ? 0 : COLUMNS - HOST, out);
        pfw_buf_string(out, "}\n");
    }
}

static void add_to_summary(finder *f, const pfw_chain *chain)
{
    __int128 time = (__int128)duration_of(chain) * pfw_powers_of_ten[PFW_MAX_SCALE - 3];
    double microseconds = (double)duration_of(chain) / 1000;
    pfw_tally_add(&f->times, time, time, time, 1);
    f->line.failed |= !pfw_sketch_add(&f->sketch, pfw_sketch_shift(PFW_DEFAULT_ACCURACY),
                                      (pfw_bin){1, microseconds, microseconds});
    size_t at = PFW_MIN(f->count, SLOWEST);
    for (; at > 0 && duration_of(&f->slowest[at - 1]) < duration_of(chain); at--)
        f->slowest[at] = f->slowest[at - 1];
    f->slowest[at] = *chain;
}

static void take_chain(void *state, const pfw_chain *chain)
{
    finder *f = state;
    pfw_value values[COLUMNS];
    pfw_datum cells[2];
    if (f->options.summary) {
        add_to_summary(f, chain);
    } else {
        describe(f, chain, values, cells);
        f->line.size = 0;
        if (f->rows == &f->own_rows)
            pfw_rows_format(f->rows, values, &f->line);
        else
            put_chrome(f, chain, values);
        if (!f->line.failed)
            pfw_rows_write(f->rows, pfw_buf_view(&f->line));
    }
    f->count++;
}

static uint32_t name_of(finder *f, pfw_id id)
{
    size_t wanted = ((size_t)id + 1) * sizeof(uint16_t);
    if (f->names.size < wanted)
        pfw_buf_repeat(&f->names, '\xff', wanted - f->names.size);
    if (f->names.failed)
        return 0;
    uint16_t *name = &PFW_ITEMS(&f->names, uint16_t)[id];
    if (*name == UNKNOWN_NAME) {
        char room[PFW_NUMBER_TEXT];
        pfw_value value = pfw_dictionary_look_up(&f->sequencer.dictionary, id);
        *name = (uint16_t)pfw_pattern_name(&f->pattern, pfw_value_text(value, room));
        f->seen[*name] = true;
    }
    return *name;
}

static void take_step(void *state, const pfw_chain_step *step, pfw_text args)
{
    (void)args;
    finder *f = state;
    pfw_matcher_feed(&f->matcher, pfw_symbol(name_of(f, step->name), step->sign), step->time,
                     step->bytes, step->thread);
}

static pfw_status end_sequence(void *state, pfw_error *err)
{
    finder *f = state;
    pfw_matcher_finish(&f->matcher);
    f->lane_is_named = false;
    if (f->matcher.pending.failed || f->names.failed || f->line.failed)
        return pfw_fail_memory(err);
    return pfw_writer_check(f->rows->writer, err);
}

static const struct {
    const char *name;
    double fraction;
} percentiles[] = {{"p50", 0.5}, {"p90", 0.9}, {"p95", 0.95}, {"p99", 0.99}};

static void put_summary_json(finder *f, pfw_buf *out)
{
    static const char *const keys[PFW_FIGURES] = {"total", "min", "max", "mean", "std"};
    pfw_value values[COLUMNS];
    pfw_datum cells[2];
    pfw_buf_char(out, '{');
    pfw_json_put_string(out, "name", f->options.name);
    pfw_json_put_count(out, "count", f->count);
    pfw_buf_string(out, ",\"dur\":{");
    for (pfw_figure figure = 0; figure < PFW_FIGURES; figure++) {
        pfw_tally_figure(&f->times, figure, cells);
        pfw_json_put_datum(out, keys[figure], cells);
    }
    for (size_t i = 0; i < PFW_COUNT(percentiles); i++)
        pfw_json_put_real(out, percentiles[i].name,
                          pfw_sketch_quantile(&f->sketch, percentiles[i].fraction));
    pfw_buf_string(out, "},\"slowest\":[");
    for (size_t i = 0; i < PFW_MIN(f->count, SLOWEST); i++) {
        describe(f, &f->slowest[i], values, cells);
        pfw_buf_add(out, ",", i > 0);
        pfw_write_object(columns, values, COLUMNS, out);
    }
    pfw_buf_string(out, "]}\n");
}

static void put_summary_text(finder *f, pfw_buf *out)
{
    pfw_buf_printable(out, pfw_text_of(f->options.name));
    pfw_buf_printf(out, ": %" PRIu64 " chain%s\n", f->count, pfw_plural(f->count));
    if (!f->count)
        return;
    pfw_grid figures = {.alignment = "rrrrrrrr"}, slowest = {.alignment = "rrrlrrr"};
    pfw_grid_header(&figures, "total|mean|min|p50|p90|p95|p99|max");
    pfw_grid_duration(&figures, pfw_tally_total(&f->times));
    pfw_grid_duration(&figures, pfw_tally_mean(&f->times));
    pfw_grid_duration(&figures, pfw_sketch_quantile(&f->sketch, 0));
    for (size_t i = 0; i < PFW_COUNT(percentiles); i++)
        pfw_grid_duration(&figures, pfw_sketch_quantile(&f->sketch, percentiles[i].fraction));
    pfw_grid_duration(&figures, pfw_sketch_quantile(&f->sketch, 1));
    pfw_grid_end_row(&figures, 0);
    pfw_grid_render(&figures, 2, out);

    pfw_buf_string(out, "\nSlowest:\n");
    pfw_grid_header(&slowest, "dur|events|bytes|host|pid|tid|ts");
    for (const pfw_chain *chain = f->slowest; chain < f->slowest + PFW_MIN(f->count, SLOWEST);
         chain++) {
        char room[PFW_NUMBER_TEXT];
        pfw_value values[COLUMNS];
        pfw_datum cells[2];
        describe(f, chain, values, cells);
        pfw_grid_duration(&slowest, (double)duration_of(chain) / 1000);
        pfw_grid_count(&slowest, chain->last.events - chain->first.events);
        pfw_grid_bytes(&slowest, (double)(chain->last.bytes - chain->first.bytes));
        for (size_t i = HOST; i <= TS; i++)
            pfw_grid_text(&slowest, pfw_value_exists(values[i]) ? pfw_value_text(values[i], room)
                                                                : pfw_text_of("-"));
        pfw_grid_end_row(&slowest, 0);
    }
    pfw_grid_render(&slowest, 2, out);
}

static void explain(const finder *f)
{
    for (size_t i = 0; i < f->pattern.names.count; i++)
        if (!f->seen[i + 1])
            pfw_say(f->trace, PFW_NOTE,
                    "nothing matched: no selected event is named \"%.200s\"; `pfw count --by name` "
                    "lists the names",
                    f->pattern.names.entries[i]->key.data);
    for (size_t i = 0; f->rows != &f->own_rows && i < PFW_LENGTH(&f->sequencer.threads, pfw_thread);
         i++) {
        int64_t pid;
        if (pfw_value_as_integer(pfw_step_thread(&f->sequencer, i)->pid, &pid) &&
            pid == f->options.chain_pid) {
            pfw_say(f->trace, PFW_WARNING,
                    "the trace has a process %" PRId64 " too; give the chains another pid", pid);
            return;
        }
    }
}

static pfw_status find_chains(void *state, pfw_rows *rows, pfw_error *err)
{
    finder *f = state;
    f->rows = rows;
    pfw_status st = pfw_read_sequences(&f->sequencer, f->trace, &f->plan, err);
    if (pfw_scan_completed(st))
        explain(f);
    return st;
}

static pfw_status run(finder *f, const pfw_filter *filter, const pfw_output *output, pfw_error *err)
{
    static const pfw_format row_formats[] = {PFW_FORMAT_NDJSON, PFW_FORMAT_JSON,   PFW_FORMAT_CSV,
                                             PFW_FORMAT_TABLE,  PFW_FORMAT_CHROME, 0};
    static const pfw_format summary_formats[] = {PFW_FORMAT_TABLE, PFW_FORMAT_JSON, 0};
    pfw_chains_options *options = &f->options;
    options->name = options->name ? options->name : "chain";
    if (options->scope > PFW_CHAIN_ALL)
        return pfw_fail(err, PFW_EINVAL, "unknown scope %u", options->scope);
    PFW_TRY(pfw_chain_pattern_parse(&f->pattern, options->pattern, !options->no_exclusive_wildcard,
                                    err));
    PFW_TRY(
        pfw_writer_init(&f->writer, output, options->summary ? summary_formats : row_formats, err));
    f->matcher.pattern = &f->pattern;
    f->matcher.found = take_chain;
    f->matcher.state = f;
    f->sequencer = (pfw_sequencer){
        .scope = options->scope, .take_step = take_step, .end_sequence = end_sequence, .state = f};
    PFW_TRY(pfw_prepare(f->trace, filter, f->writer.output.path, &f->plan, err));
    if (f->writer.output.format == PFW_FORMAT_CHROME)
        return pfw_view_and_append(f->trace, output, find_chains, f, err);

    f->own_rows = (pfw_rows){.writer = &f->writer, .names = columns, .count = COLUMNS};
    PFW_TRY(pfw_writer_open(&f->writer, f->trace, err));
    pfw_status st = find_chains(f, &f->own_rows, err);
    if (!pfw_scan_completed(st))
        return st;
    if (options->summary) {
        pfw_sketch_seal(&f->sketch);
        (f->writer.output.format == PFW_FORMAT_JSON ? put_summary_json
                                                    : put_summary_text)(f, &f->line);
        pfw_write_buf(&f->writer, &f->line);
    } else {
        pfw_rows_end(&f->own_rows);
    }
    return pfw_writer_commit(&f->writer, st, err);
}

pfw_status pfw_chains(pfw_trace *trace, const pfw_filter *filter, const pfw_chains_options *options,
                      const pfw_output *output, uint64_t *count, pfw_error *err)
{
    finder *f = calloc(1, sizeof *f);
    if (!f)
        return pfw_fail_memory(err);
    f->trace = trace;
    pfw_status st = pfw_options_read(&f->options, sizeof f->options, options, err);
    if (st == PFW_OK)
        st = run(f, filter, output, err);
    if (count)
        *count = f->count;
    pfw_rows_free(&f->own_rows);
    pfw_writer_close(&f->writer);
    pfw_sequencer_free(&f->sequencer);
    pfw_chain_pattern_free(&f->pattern);
    pfw_plan_free(&f->plan);
    pfw_sketch_free(&f->sketch);
    pfw_buf_free(&f->matcher.pending);
    pfw_buf_free(&f->names);
    pfw_buf_free(&f->line);
    free(f);
    return st;
}
