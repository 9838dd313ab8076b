#include "query/select.h"

#include "query/durations.h"

/* An OR and an AND for each level of nesting, and the root. */
enum { DEEPEST_TREE = 2 * PFW_MAX_DEPTH + 4 };

/* How the rows of one shape are tested: without a branch, as
 * (cell - low <= span) != outside, unless cells is NULL. */
typedef struct {
    const int64_t *cells;
    uint64_t low, span;
    bool outside;
} shape_test;

typedef struct {
    pfw_events *events;
    const pfw_field **fields; /* bound on first use */
    shape_test *tests;
    pfw_row *spare[DEEPEST_TREE]; /* two lists of rows for each depth */
    bool doubt_holds;             /* what an undecided condition counts as, where it stands */
    bool met_doubt;
} evaluation;

/* Stands in for a column where the verdict is the same for every row. */
static int64_t no_cells[PFW_CHUNK_ROWS];

static shape_test plan_test(const pfw_condition *c, const pfw_binding *binding)
{
    pfw_range range;
    if (binding->type == PFW_BOUND_CONSTANT)
        return (shape_test){no_cells, 0, UINT64_MAX, !pfw_condition_holds(c, binding->value)};
    if (binding->type != PFW_BOUND_NUMBERS ||
        !pfw_condition_range(c, binding->value.kind, binding->value.scale, &range))
        return (shape_test){0};
    return (shape_test){binding->cells, (uint64_t)range.low,
                        (uint64_t)range.high - (uint64_t)range.low, range.outside};
}

static uint32_t keep_in_range(const shape_test *tests, const uint16_t *shape_of, pfw_selection in)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < in.count; i++) {
        pfw_row row = in.rows[i];
        const shape_test *test = &tests[shape_of[row]];
        in.rows[kept] = row;
        kept += ((uint64_t)test->cells[row] - test->low <= test->span) != test->outside;
    }
    return kept;
}

typedef struct {
    pfw_value value;
    bool holds;
} verdict_memo;

static uint32_t keep_by_value(const pfw_condition *c, const pfw_field *field,
                              const shape_test *tests, pfw_selection in)
{
    uint32_t kept = 0;
    size_t slot_count;
    /* A zeroed slot is right as it is: no condition holds for the missing value. */
    verdict_memo *memos = pfw_chunk_memo(field->chunk, in.count / 4, sizeof *memos, &slot_count);
    verdict_memo last = {0}; /* runs of one value are common */
    if (!memos)
        return 0;
    for (uint32_t i = 0; i < in.count; i++) {
        pfw_row row = in.rows[i];
        const shape_test *test = &tests[field->chunk->shape_of[row]];
        in.rows[kept] = row;
        if (test->cells) {
            kept += ((uint64_t)test->cells[row] - test->low <= test->span) != test->outside;
            continue;
        }
        pfw_value value = pfw_field_get(field, row);
        if (!pfw_value_same(value, last.value)) {
            verdict_memo *memo = &memos[pfw_value_slot(value, slot_count)];
            if (!pfw_value_same(value, memo->value))
                *memo = (verdict_memo){value, pfw_condition_holds(c, value)};
            last = *memo;
        }
        kept += last.holds;
    }
    return kept;
}

/* NULL unless the chunk has aggregates, which the condition judges by their bounds. */
static const pfw_field *bind_verdicts(pfw_events *events, const pfw_condition *c)
{
    pfw_chunk *chunk = events->chunk;
    pfw_field *verdicts = NULL;
    for (uint32_t i = 0; i < chunk->shape_count; i++)
        if (pfw_role_is_event(events->roles[i]) && pfw_sums_durations(chunk, chunk->shapes[i]) &&
            (verdicts || (verdicts = pfw_field_new(chunk))))
            verdicts->bindings[i] = pfw_bind_duration_verdict(events, chunk->shapes[i], c);
    return verdicts;
}

static uint32_t keep_by_verdict(evaluation *e, const pfw_condition *c, const pfw_field *verdicts,
                                pfw_selection in)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < in.count; i++) {
        pfw_row row = in.rows[i];
        in.rows[kept] = row;
        if (pfw_binding_is_missing(&verdicts->bindings[verdicts->chunk->shape_of[row]])) {
            kept += pfw_condition_holds(c, pfw_field_get(e->fields[c->field], row));
            continue;
        }
        pfw_value verdict = pfw_field_get(verdicts, row);
        e->met_doubt |= !pfw_value_exists(verdict);
        kept += pfw_value_exists(verdict) ? verdict.number != 0 : e->doubt_holds;
    }
    return kept;
}

static uint32_t keep_condition(evaluation *e, const pfw_condition *c, pfw_selection in)
{
    const pfw_chunk *chunk = e->events->chunk;
    if (!e->fields[c->field] && !(e->fields[c->field] = pfw_events_field(e->events, c->path)))
        return 0;
    const pfw_field *verdicts = pfw_compares_duration(c) ? bind_verdicts(e->events, c) : NULL;
    if (verdicts)
        return keep_by_verdict(e, c, verdicts, in);
    const pfw_field *field = e->fields[c->field];
    bool all_ranges = true, any_possible = false;
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        shape_test test = e->tests[i] = plan_test(c, &field->bindings[i]);
        all_ranges &= test.cells != NULL;
        any_possible |= test.span != UINT64_MAX || !test.outside;
    }
    if (!any_possible)
        return 0;
    return all_ranges ? keep_in_range(e->tests, chunk->shape_of, in)
                      : keep_by_value(c, field, e->tests, in);
}

/* Removes a subset from a selection, in place. */
static uint32_t subtract(pfw_selection from, pfw_selection subset)
{
    uint32_t kept = 0, next = 0;
    for (uint32_t i = 0; i < from.count; i++) {
        bool removed = next < subset.count && subset.rows[next] == from.rows[i];
        from.rows[kept] = from.rows[i];
        kept += !removed;
        next += removed;
    }
    return kept;
}

static pfw_selection copy_to(pfw_row *rows, pfw_selection from)
{
    return (pfw_selection){memcpy(rows, from.rows, from.count * sizeof *rows), from.count};
}

/* Moves the rows that match to the front of in, and returns their count. */
static uint32_t keep(evaluation *e, const pfw_node *node, unsigned depth, pfw_selection in)
{
    if (in.count == 0)
        return 0;
    if (node->type == PFW_NODE_CONDITION)
        return keep_condition(e, node->condition, in);
    if (node->type == PFW_NODE_AND) {
        for (const pfw_node *child = node->child; child; child = child->sibling)
            in.count = keep(e, child, depth + 1, in);
        return in.count;
    }

    pfw_chunk *chunk = e->events->chunk;
    if (!e->spare[depth] &&
        !(e->spare[depth] = pfw_chunk_alloc(chunk, chunk->rows * sizeof(pfw_row) * 2)))
        return 0;
    /* What no child matches: the answer of NOT, and the opposite of OR's. */
    pfw_selection unmatched = node->type == PFW_NODE_NOT ? in : copy_to(e->spare[depth], in);
    e->doubt_holds ^= node->type == PFW_NODE_NOT;
    for (const pfw_node *child = node->child; child; child = child->sibling) {
        pfw_selection matched = copy_to(e->spare[depth] + chunk->rows, unmatched);
        matched.count = keep(e, child, depth + 1, matched);
        unmatched.count = subtract(unmatched, matched);
    }
    e->doubt_holds ^= node->type == PFW_NODE_NOT;
    return node->type == PFW_NODE_NOT ? unmatched.count : subtract(in, unmatched);
}

uint32_t pfw_query_select(const pfw_query *query, pfw_events *events, pfw_selection *selection)
{
    if (pfw_query_is_empty(query))
        return 0;
    pfw_chunk *chunk = events->chunk;
    size_t fields_size = query->fields.count * sizeof(const pfw_field *);
    evaluation e = {.events = events,
                    .fields = pfw_chunk_alloc(chunk, fields_size),
                    .tests = pfw_chunk_alloc(chunk, chunk->shape_count * sizeof(shape_test)),
                    .doubt_holds = true};
    if (!e.fields || !e.tests) {
        selection->count = 0;
        return 0;
    }
    memset(e.fields, 0, fields_size);
    /* First the rows that may match, and then, of those, the ones that must. */
    uint32_t possible = selection->count = keep(&e, &query->root, 0, *selection);
    e.doubt_holds = false;
    if (e.met_doubt)
        selection->count = keep(&e, &query->root, 0, *selection);
    return possible - selection->count;
}
