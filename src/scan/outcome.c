/* outcome.c - what a scan of some files found, for whoever concludes for the whole set. */
#include <stdlib.h>

#include "scan/engine.h"

static void put_suspects(pfw_buf *out, pfw_suspects suspects)
{
    pfw_put_varint(out, suspects.count);
    pfw_put_varint(out, suspects.first);
}

/* Returns whether the other's first file is now the first. */
static bool take_suspects(const pfw_engine *engine, pfw_cursor *in, pfw_suspects *into)
{
    size_t files = engine->pass.trace->input_count;
    size_t count = pfw_get_at_most(in, files), first = pfw_get_at_most(in, files ? files - 1 : 0);
    bool is_earlier = count && (!into->count || first < into->first);
    into->first = is_earlier ? first : into->first;
    into->count += count;
    return is_earlier;
}

void pfw_outcome_put(void *state, pfw_buf *out)
{
    const pfw_engine *engine = state;
    pfw_put_words(out, &engine->outcome.totals, sizeof engine->outcome.totals);
    pfw_put_varint(out, engine->outcome.events_in_files);
    pfw_put_varint(out, engine->outcome.damaged_files);
    for (size_t i = 0; i < PFW_COUNT(engine->outcome.files_by_state); i++)
        pfw_put_varint(out, engine->outcome.files_by_state[i]);
    pfw_put_error(out, &engine->outcome.first_file_error);
    put_suspects(out, engine->outcome.failed);
    put_suspects(out, engine->outcome.colliding);
    put_suspects(out, engine->outcome.nameless);
    pfw_put_words(out, &engine->pass.trace->losses,
                  engine->pass.consumer->quiet ? 0 : sizeof(pfw_losses));
    if (engine->outcome.hints)
        pfw_hints_put(engine->outcome.hints, out);
    pfw_put_varint(out, engine->outcome.prune_log.counts.count);
    for (size_t i = 0; i < engine->outcome.prune_log.counts.count; i++) {
        pfw_put_text(out, engine->outcome.prune_log.counts.entries[i]->key);
        pfw_put_varint(out, *PFW_VALUE(engine->outcome.prune_log.counts.entries[i], uint64_t));
    }
    pfw_put_text(out, pfw_buf_view(&engine->outcome.messages));
    out->failed |= engine->outcome.messages.failed;
}

bool pfw_outcome_take(void *state, pfw_cursor *in)
{
    pfw_engine *engine = state;
    pfw_totals totals;
    pfw_get_words(in, &totals, sizeof totals);
    pfw_totals_add(&engine->outcome.totals, &totals);
    engine->outcome.events_in_files += pfw_get_varint(in);
    engine->outcome.damaged_files += pfw_get_varint(in);
    for (size_t i = 0; i < PFW_COUNT(engine->outcome.files_by_state); i++)
        engine->outcome.files_by_state[i] += pfw_get_varint(in);
    pfw_error error = pfw_get_error(in);
    if (take_suspects(engine, in, &engine->outcome.failed))
        engine->outcome.first_file_error = error;
    take_suspects(engine, in, &engine->outcome.colliding);
    take_suspects(engine, in, &engine->outcome.nameless);
    pfw_losses losses = {0};
    pfw_get_words(in, &losses, engine->pass.consumer->quiet ? 0 : sizeof losses);
    for (pfw_damage_kind kind = 0; kind < PFW_DAMAGE_KINDS; kind++)
        engine->pass.trace->losses.counts[kind] += losses.counts[kind];
    if (engine->outcome.hints)
        pfw_hints_take(engine->outcome.hints, in);
    for (size_t left = pfw_get_count(in); left; left--) {
        pfw_entry *entry =
            pfw_map_put(&engine->outcome.prune_log.counts, pfw_get_text(in), sizeof(uint64_t));
        if (!entry)
            return false;
        *PFW_VALUE(entry, uint64_t) += pfw_get_varint(in);
    }
    pfw_buf_text(&engine->outcome.messages, pfw_get_text(in));
    return !engine->outcome.messages.failed;
}

typedef struct {
    uint64_t input, severity;
    pfw_text text;
} message;

static int by_input(const void *a, const void *b)
{
    const message *x = a, *y = b;
    if (x->input != y->input)
        return x->input < y->input ? -1 : 1;
    return (x->text.data > y->text.data) - (x->text.data < y->text.data);
}

pfw_status pfw_say_held_messages(pfw_engine *engine, pfw_error *err)
{
    pfw_buf list = {.failed = engine->outcome.messages.failed};
    for (pfw_cursor in = pfw_cursor_on(pfw_buf_view(&engine->outcome.messages));
         pfw_cursor_left(&in);) {
        message m = {.input = pfw_get_varint(&in)};
        m.severity = pfw_get_at_most(&in, PFW_ERROR);
        m.text = pfw_get_text(&in);
        pfw_buf_add(&list, &m, sizeof m);
    }
    message *all = PFW_ITEMS(&list, message);
    size_t count = PFW_LENGTH(&list, message);
    if (count)
        qsort(all, count, sizeof *all, by_input);
    for (size_t i = 0; i < count; i++)
        pfw_say(engine->pass.trace, (pfw_severity)all[i].severity, "%.*s", (int)all[i].text.size,
                all[i].text.data);
    pfw_status st = pfw_buf_check(&list, err);
    pfw_buf_free(&list);
    return st;
}

typedef struct {
    pfw_stores_result *result;
    pfw_buf uncommitted;
} joined_stores;

static void put_stores(void *state, pfw_buf *out)
{
    const joined_stores *j = state;
    pfw_put_error(out, &j->result->write_error);
    pfw_put_varint(out, j->result->damaged_stores);
    pfw_put_varint(out, j->result->too_large);
    pfw_put_text(out, pfw_buf_view(&j->uncommitted));
    out->failed |= j->uncommitted.failed;
}

static bool take_stores(void *state, pfw_cursor *in)
{
    joined_stores *j = state;
    pfw_error error = pfw_get_error(in);
    if (j->result->write_error.code == PFW_OK)
        j->result->write_error = error;
    j->result->damaged_stores += pfw_get_varint(in);
    j->result->too_large |= pfw_get_varint(in);
    pfw_buf_text(&j->uncommitted, pfw_get_text(in));
    return !j->uncommitted.failed;
}

pfw_status pfw_join_stores(pfw_trace *trace, const pfw_stores_options *options,
                           pfw_stores_result *result, pfw_error *err)
{
    joined_stores j = {result, {.failed = options->uncommitted->failed}};
    pfw_buf_text(&j.uncommitted, pfw_buf_view(options->uncommitted));
    pfw_status st = pfw_team_reduce(trace, put_stores, take_stores, &j, err);
    if (st == PFW_OK && pfw_leads(trace))
        st = j.uncommitted.failed
                 ? pfw_fail_memory(err)
                 : pfw_stores_commit(options, pfw_buf_view(&j.uncommitted), result, err);
    pfw_buf_free(&j.uncommitted);
    if (!pfw_leads(trace))
        *result = (pfw_stores_result){0};
    if (st == PFW_OK)
        st = pfw_team_spread(trace, put_stores, take_stores, &j, err);
    pfw_buf_free(&j.uncommitted);
    return st;
}
