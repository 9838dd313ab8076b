/*
 * prune.c - each part of a query is asked two things: whether it can be true of
 * some event, and whether it can be false of some. `not` swaps the answers.
 * "Can" is the safe answer to both, and is given wherever there is doubt.
 */
#include "query/prune.h"

#include "event/paths.h"
#include "query/durations.h"

enum { MOST_CANDIDATES = 256 };

typedef struct {
    bool can_hold, can_fail;
} outlook;

static const outlook anything = {true, true};

static pfw_text text_of(pfw_value literal)
{
    return (pfw_text){literal.text, literal.size};
}

/* The order of a bound against a literal. */
static int compare_bound(int64_t bound, pfw_value literal)
{
    if (bound == INT64_MIN || bound == INT64_MAX)
        return bound < 0 ? -1 : 1;
    return pfw_value_compare_numbers(pfw_fixed_value(bound, 0), literal);
}

/* Whether some value can be in the condition's list, and some can be outside it. */
static outlook membership(const pfw_condition *c, const pfw_chunk_summary *summary,
                          const pfw_field_summary *f)
{
    outlook o = {(c->has_bool[0] || c->has_bool[1]) && f->flags & PFW_HAS_OTHERS, true};
    for (size_t i = 0; f->flags & PFW_HAS_NUMBERS && i < c->numbers.count; i++) {
        int low = compare_bound(f->min, c->numbers.items[i]);
        int high = compare_bound(f->max, c->numbers.items[i]);
        o.can_hold |= low <= 0 && high >= 0;
        o.can_fail &= low != 0 || high != 0 || f->flags & PFW_HAS_OTHERS;
    }
    for (size_t i = 0; i < c->strings.count && !o.can_hold; i++) {
        o.can_hold = pfw_summary_may_have(summary, f, text_of(c->strings.items[i]));
        o.can_fail &= !(o.can_hold && f->flags & PFW_HAS_ONE_STRING);
    }
    return o;
}

static outlook ordering(const pfw_condition *c, const pfw_field_summary *f)
{
    if (c->strings.count)
        return (outlook){f->flags & PFW_HAS_STRINGS, true};
    if (!(f->flags & PFW_HAS_NUMBERS))
        return (outlook){false, true};
    bool at_min = pfw_order_holds(c->op, compare_bound(f->min, c->numbers.items[0]));
    bool at_max = pfw_order_holds(c->op, compare_bound(f->max, c->numbers.items[0]));
    return (outlook){at_min || at_max, !at_min || !at_max || f->flags & PFW_HAS_OTHERS};
}

/* Among the events that have the field. */
static outlook outlook_of_values(const pfw_condition *c, const pfw_chunk_summary *summary,
                                 const pfw_field_summary *f)
{
    if (!(f->flags & (PFW_HAS_NUMBERS | PFW_HAS_OTHERS)))
        return (outlook){false, true};
    switch (c->op) {
    case PFW_OP_EXISTS:
        return (outlook){true, false};
    case PFW_OP_IN:
        return membership(c, summary, f);
    case PFW_OP_NOT_IN: {
        outlook listed = membership(c, summary, f);
        return (outlook){listed.can_fail, listed.can_hold};
    }
    case PFW_OP_NOT_EQUAL: /* it also fails on a value of another type */
        return (outlook){membership(c, summary, f).can_fail, true};
    case PFW_OP_LIKE:
        return (outlook){f->flags & PFW_HAS_STRINGS, true};
    case PFW_OP_NOT_LIKE:
        return anything;
    default:
        return ordering(c, f);
    }
}

static int64_t add_bounds(int64_t a, int64_t b, int64_t unbounded)
{
    int64_t sum;
    return a == unbounded || b == unbounded || __builtin_add_overflow(a, b, &sum) ? unbounded : sum;
}

/* For te, t and t_end. `origin` is in whole microseconds. */
static bool time_can_hold(const pfw_condition *c, const pfw_chunk_summary *summary, bool is_end,
                          const int64_t *origin)
{
    const pfw_field_summary *ts = pfw_summary_find(summary, "", pfw_text_of("ts"));
    const pfw_field_summary *dur = pfw_summary_find(summary, "", pfw_text_of("dur"));
    if (!ts || !(ts->flags & PFW_HAS_NUMBERS) || pfw_summary_find(summary, "args.", ts->path) ||
        (is_end && pfw_summary_find(summary, "args.", pfw_text_of("dur"))))
        return true;
    pfw_field_summary time = {
        .flags = PFW_HAS_NUMBERS | PFW_HAS_UNLISTED, .min = ts->min, .max = ts->max};
    if (is_end && dur && dur->flags & PFW_HAS_NUMBERS) {
        time.min = add_bounds(time.min, PFW_MIN(dur->min, 0), INT64_MIN);
        time.max = add_bounds(time.max, PFW_MAX(dur->max, 0), INT64_MAX);
    }
    if (origin) {
        time.min = add_bounds(time.min, -*origin - 1, INT64_MIN);
        time.max = add_bounds(time.max, -*origin + 1, INT64_MAX);
    }
    return c->strings.count || outlook_of_values(c, summary, &time).can_hold;
}

static bool rank_can_hold(const pfw_pruner *pruner, const pfw_condition *c,
                          const pfw_chunk_summary *summary, pfw_field_summary stated)
{
    if (stated.flags & PFW_HAS_OTHERS &&
        (!pruner->only_rank || pfw_condition_holds(c, pfw_fixed_value(pruner->only_rank - 1, 0))))
        return true;
    stated.flags &= PFW_HAS_NUMBERS;
    return (stated.flags && c->strings.count) || outlook_of_values(c, summary, &stated).can_hold;
}

/* The hash behind a condition's field, if it is fname, path or hostname. */
static const char *hash_path(const pfw_condition *c)
{
    if (pfw_text_among(c->path, "fname path"))
        return "args.fhash";
    return pfw_text_is(c->path, "hostname") ? "args.hhash" : NULL;
}

static bool name_can_hold(const pfw_candidates *candidates, const pfw_condition *c,
                          const pfw_chunk_summary *summary)
{
    const pfw_field_summary *f = pfw_summary_find(summary, "", pfw_text_of(hash_path(c)));
    /* An event with no host takes its file's. */
    if (pfw_text_is(c->path, "hostname") && !(f && f->flags & PFW_IN_EVERY_EVENT))
        return true;
    /* A path may also come from a name that the event has inline. */
    if (pfw_text_is(c->path, "path") && (pfw_summary_find(summary, "", pfw_text_of("fname")) ||
                                         pfw_summary_find(summary, "args.", pfw_text_of("fname"))))
        return true;
    if (!f || !candidates || !candidates->known)
        return f;
    for (size_t i = 0; i < candidates->count; i++)
        if (pfw_summary_may_have(summary, f, candidates->hashes[i]))
            return true;
    return false;
}

static bool derived_can_hold(const pfw_pruner *pruner, const pfw_condition *c,
                             const pfw_chunk_summary *summary)
{
    if (hash_path(c))
        return name_can_hold(pruner->candidates ? &pruner->candidates[c->index] : NULL, c, summary);
    if (pfw_text_is(c->path, "te"))
        return time_can_hold(c, summary, true, NULL);
    if (pfw_text_among(c->path, "t t_end"))
        return !pruner->job || time_can_hold(c, summary, pfw_text_is(c->path, "t_end"),
                                             &(int64_t){pruner->job->origin / 1000});
    const pfw_field_summary *f = pfw_summary_find(summary, PFW_DERIVED_PREFIX, c->path);
    if (f && pfw_text_is(c->path, "rank"))
        return rank_can_hold(pruner, c, summary, *f);
    if (f)
        return (f->flags & PFW_HAS_NUMBERS && c->strings.count) ||
               outlook_of_values(c, summary, f).can_hold;
    return pfw_path_is_derived(c->path);
}

static outlook outlook_of_condition(const pfw_pruner *pruner, const pfw_condition *c,
                                    const pfw_chunk_summary *summary, const char **why)
{
    bool is_stamp = pfw_text_among(c->path, "ts te t t_end");
    if (!pruner->in_microseconds && (is_stamp || pfw_path_is_time(c->path)))
        return anything;
    if (pruner->has_base && is_stamp)
        return anything;
    if (pfw_compares_duration(c) &&
        (!summary->complete || pfw_summary_find(summary, "args.", pfw_text_of("dur_sum"))))
        return anything;
    /* The places where an event may find the field, in the order of the search. */
    const char *prefixes[] = {"", "args."};
    size_t places = pfw_text_starts(c->path, "args.") ? 1 : 2;
    outlook o = {false, false};
    *why = "no event has the field";
    for (size_t i = 0; i < places; i++) {
        const pfw_field_summary *f = pfw_summary_find(summary, prefixes[i], c->path);
        if (!f && !summary->complete)
            return anything;
        if (!f)
            continue;
        *why = c->strings.count ? "Bloom filter" : "minimum and maximum";
        /* Under args, a "ph" is summarized as written but compared as a letter. */
        outlook here =
            i && pfw_text_is(c->path, "ph") ? anything : outlook_of_values(c, summary, f);
        o.can_hold |= here.can_hold;
        o.can_fail |= here.can_fail;
        if (f->flags & PFW_IN_EVERY_EVENT)
            return o;
        o.can_fail = true;
    }
    if (pfw_path_is_derived(c->path) && !summary->complete)
        return anything;
    if (pfw_path_is_derived(c->path))
        *why = hash_path(c) ? "no hash of such a name" : "minimum and maximum";
    return (outlook){o.can_hold || derived_can_hold(pruner, c, summary), true};
}

/* Sets *verdict to the reason, in case the node cannot hold. */
static outlook outlook_of(const pfw_pruner *pruner, const pfw_node *node,
                          const pfw_chunk_summary *summary, pfw_verdict *verdict)
{
    *verdict = (pfw_verdict){node->source, "no alternative is possible"};
    if (node->type == PFW_NODE_CONDITION)
        return outlook_of_condition(pruner, node->condition, summary, &verdict->why);
    bool is_and = node->type == PFW_NODE_AND;
    outlook all = {is_and, !is_and};
    for (const pfw_node *child = node->child; child; child = child->sibling) {
        pfw_verdict reason;
        outlook o = outlook_of(pruner, child, summary, &reason);
        if (node->type == PFW_NODE_NOT) {
            verdict->why = "every event has what it negates";
            return (outlook){o.can_fail, o.can_hold};
        }
        if (is_and && !o.can_hold) {
            *verdict = reason;
            return (outlook){false, true};
        }
        all.can_hold = is_and ? all.can_hold : all.can_hold || o.can_hold;
        all.can_fail = is_and ? all.can_fail || o.can_fail : all.can_fail && o.can_fail;
    }
    return all;
}

pfw_verdict pfw_prune(const pfw_pruner *pruner, const pfw_query *query,
                      const pfw_chunk_summary *summary)
{
    pfw_verdict verdict;
    return outlook_of(pruner, &query->root, summary, &verdict).can_hold ? (pfw_verdict){0}
                                                                        : verdict;
}

bool pfw_prunes_by_name(const pfw_query *query)
{
    return query->needs & PFW_NEED_NAMES;
}

typedef struct {
    const pfw_condition *condition;
    pfw_candidates *candidates;
    pfw_buf path;
} search;

/* What a relative name means depends on the process and the time. */
static bool may_satisfy(search *s, pfw_text name)
{
    if (pfw_text_is(s->condition->path, "path") && name.size) {
        if (*name.data != '/')
            return true;
        pfw_normalize_path(pfw_text_of(""), name, &s->path);
        name = pfw_buf_view(&s->path);
    }
    return s->path.failed || pfw_condition_holds(s->condition, pfw_text_value(PFW_STRING, name));
}

static void try_fact(void *state, const pfw_fact *fact)
{
    search *s = state;
    pfw_candidates *found = s->candidates;
    if (!found->known || !may_satisfy(s, fact->value))
        return;
    found->known = found->count < MOST_CANDIDATES;
    if (found->known)
        found->hashes[found->count++] = pfw_fact_hash(fact);
}

void pfw_pruner_add_names(pfw_pruner *pruner, const pfw_query *query, pfw_context *context)
{
    size_t count = PFW_LENGTH(&query->conditions, const pfw_condition *);
    pruner->candidates = pfw_arena_zero(&pruner->arena, count * sizeof(pfw_candidates));
    for (size_t i = 0; pruner->candidates && i < count; i++) {
        search s = {
            PFW_ITEMS(&query->conditions, const pfw_condition *)[i], &pruner->candidates[i], {0}};
        /* A rename may give any name any path. */
        if (!hash_path(s.condition) || (pfw_text_is(s.condition->path, "path") &&
                                        (!pruner->job || pruner->job->renames.count)))
            continue;
        s.candidates->hashes = pfw_arena_alloc(&pruner->arena, MOST_CANDIDATES * sizeof(pfw_text));
        s.candidates->known = s.candidates->hashes;
        bool is_host = pfw_text_is(s.condition->path, "hostname");
        pfw_context_each(context, is_host ? PFW_FACT_HOST : PFW_FACT_FILE, try_fact, &s);
        pfw_buf_free(&s.path);
    }
}
