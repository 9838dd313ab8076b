/*
 * parse.c - query text to tree, by recursive descent.
 *
 *   or        = and { "or" and }
 *   and       = unary { "and" unary }
 *   unary     = "not" unary | "(" or ")" | condition
 *   condition = "exists" "(" path ")" | path comparison value
 *             | path ["not"] ("in" "[" [value {"," value}] "]" | "like" string)
 */
#include <stdlib.h>

#include "event/events.h"
#include "query/lexer.h"
#include "query/query.h"

enum { LONGEST_QUERY = 1 << 20, MOST_CONDITIONS = 4096 };

typedef struct {
    pfw_lexer lexer;
    pfw_query *query;
    bool from_user;
    size_t conditions;
    pfw_buf token;
    pfw_buf numbers, strings; /* of pfw_value, for the condition under way */
} parser;

static bool is_equality(pfw_op op)
{
    return op <= PFW_OP_NOT_EQUAL;
}

static pfw_status add_literal(parser *ps, pfw_condition *c, pfw_value_kind kind)
{
    pfw_text text = pfw_arena_copy(&ps->query->arena, pfw_buf_view(&ps->token));
    if (!text.data)
        return pfw_fail_memory(ps->lexer.err);
    pfw_value value = kind == PFW_NUMBER && !c->as_written ? pfw_number_value(text)
                                                           : pfw_text_value(PFW_STRING, text);
    if (is_equality(c->op) && pfw_text_is(c->path, "ph"))
        value = pfw_phase_letter(value);
    pfw_buf *list = value.kind == PFW_STRING ? &ps->strings : &ps->numbers;
    pfw_buf_add(list, &value, sizeof value);
    return pfw_buf_check(list, ps->lexer.err);
}

static pfw_status parse_number(parser *ps, pfw_condition *c)
{
    pfw_lexer start = ps->lexer;
    pfw_unit_kind unit;
    PFW_TRY(pfw_take_number(&ps->lexer, &ps->token, &unit));
    if (unit == PFW_UNIT_SIZE && pfw_path_needs(c->path) == PFW_NEED_TIMES)
        return pfw_lexer_fail(&start, "expected a time such as 10ms, not a size");
    if (unit == PFW_UNIT_TIME && pfw_text_is(c->path, "bytes"))
        return pfw_lexer_fail(&start, "expected a size such as 4KiB, not a time");
    return add_literal(ps, c, PFW_NUMBER);
}

static pfw_status parse_value(parser *ps, pfw_condition *c)
{
    pfw_lexer *lexer = &ps->lexer, start = *lexer;
    ps->token.size = 0;
    if (pfw_at_quote(lexer)) {
        PFW_TRY(pfw_take_string(lexer, false, &ps->token));
        return add_literal(ps, c, PFW_STRING);
    }
    if (pfw_number_length(lexer->p, lexer->end))
        return parse_number(ps, c);
    bool is_true = pfw_take_keyword(lexer, "true");
    if (is_true || pfw_take_keyword(lexer, "false")) {
        c->has_bool[is_true] = true;
        return is_equality(c->op)
                   ? PFW_OK
                   : pfw_lexer_fail(&start,
                                    "expected a number or a string; booleans have no order");
    }
    if (pfw_take_keyword(lexer, "null"))
        return pfw_lexer_fail(&start, "expected a value; for null, write not exists(FIELD)");
    if (pfw_take_symbol(lexer, "\xe2\x80"))
        return pfw_lexer_fail(&start, "expected a straight quote (\"), not a curly one");
    pfw_text word = pfw_peek_word(lexer);
    if (word.size && !pfw_text_among(word, "and or not AND OR NOT"))
        return pfw_lexer_fail(lexer,
                              "expected a value; text needs quotes that the shell leaves alone, as "
                              "in '%.*s == \"%.*s\"'",
                              (int)PFW_MIN(c->path.size, 40), c->path.data,
                              (int)PFW_MIN(word.size, 40), word.data);
    return pfw_lexer_fail(lexer, "expected a value: a string in quotes, a number, true or false");
}

static pfw_status parse_list(parser *ps, pfw_condition *c)
{
    pfw_lexer *lexer = &ps->lexer;
    if (!pfw_take_symbol(lexer, "["))
        return pfw_lexer_fail(lexer, "expected '[' to start a list");
    if (pfw_take_symbol(lexer, "]"))
        return PFW_OK;
    do {
        PFW_TRY(parse_value(ps, c));
    } while (pfw_take_symbol(lexer, ","));
    return pfw_take_symbol(lexer, "]") ? PFW_OK : pfw_lexer_fail(lexer, "expected ',' or ']'");
}

static pfw_status parse_test(parser *ps, pfw_condition *c)
{
    static const struct {
        const char *symbol;
        pfw_op op;
    } comparisons[] = {{"==", PFW_OP_IN},         {"!=", PFW_OP_NOT_EQUAL},
                       {"<=", PFW_OP_LESS_EQUAL}, {">=", PFW_OP_GREATER_EQUAL},
                       {"<", PFW_OP_LESS},        {">", PFW_OP_GREATER}};
    pfw_lexer *lexer = &ps->lexer;
    for (size_t i = 0; i < PFW_COUNT(comparisons); i++) {
        if (pfw_take_symbol(lexer, comparisons[i].symbol)) {
            c->op = comparisons[i].op;
            c->as_written = is_equality(c->op) && pfw_path_is_hash(c->path);
            return parse_value(ps, c);
        }
    }
    bool negated = pfw_take_keyword(lexer, "not");
    if (pfw_take_keyword(lexer, "in")) {
        c->op = negated ? PFW_OP_NOT_IN : PFW_OP_IN;
        c->as_written = pfw_path_is_hash(c->path);
        return parse_list(ps, c);
    }
    if (!pfw_take_keyword(lexer, "like"))
        return pfw_lexer_fail(lexer, negated ? "expected 'in' or 'like' after 'not'"
                                             : "expected ==, !=, <, <=, >, >=, in, not in or like");
    c->op = negated ? PFW_OP_NOT_LIKE : PFW_OP_LIKE;
    if (!pfw_at_quote(lexer))
        return pfw_lexer_fail(lexer, "expected a pattern in quotes, such as \"*.h5\"");
    ps->token.size = 0;
    PFW_TRY(pfw_take_string(lexer, true, &ps->token));
    return add_literal(ps, c, PFW_STRING);
}

static int by_number(const void *a, const void *b)
{
    return pfw_value_compare_numbers(*(const pfw_value *)a, *(const pfw_value *)b);
}

static int by_text(const void *a, const void *b)
{
    const pfw_value *x = a, *y = b;
    return pfw_text_compare((pfw_text){x->text, x->size}, (pfw_text){y->text, y->size});
}

static bool keep_sorted(pfw_arena *arena, pfw_buf *list, int (*order)(const void *, const void *),
                        pfw_literals *out)
{
    if (list->size == 0)
        return true;
    out->count = PFW_LENGTH(list, pfw_value);
    qsort(list->data, out->count, sizeof(pfw_value), order);
    out->items = (const void *)pfw_arena_copy(arena, pfw_buf_view(list)).data;
    list->size = 0;
    return out->items;
}

static pfw_status parse_field(parser *ps, pfw_condition *c)
{
    pfw_text word = pfw_peek_word(&ps->lexer);
    pfw_lexer ahead = ps->lexer;
    if (pfw_take_keyword(&ahead, "and") || pfw_take_keyword(&ahead, "or"))
        return pfw_lexer_fail(&ps->lexer, "expected a field name, not '%.*s'", (int)word.size,
                              word.data);
    ps->token.size = 0;
    PFW_TRY(pfw_take_path(&ps->lexer, &ps->token));
    const pfw_entry *field = pfw_map_put(&ps->query->fields, pfw_buf_view(&ps->token), 0);
    if (!field)
        return pfw_fail_memory(ps->lexer.err);
    c->path = field->key;
    c->field = field->index;
    ps->query->needs |= pfw_path_needs(c->path);
    return PFW_OK;
}

static pfw_status parse_condition(parser *ps, pfw_node *node)
{
    pfw_lexer *lexer = &ps->lexer, ahead = *lexer;
    pfw_arena *arena = &ps->query->arena;
    if (++ps->conditions > MOST_CONDITIONS)
        return pfw_lexer_fail(lexer, "more than the limit of %d conditions; use in [...]",
                              MOST_CONDITIONS);
    pfw_condition *c = pfw_arena_zero(arena, sizeof *c);
    if (!c)
        return pfw_fail_memory(lexer->err);
    c->from_user = ps->from_user;
    c->index = PFW_LENGTH(&ps->query->conditions, pfw_condition *);
    *node = (pfw_node){.type = PFW_NODE_CONDITION, .condition = c};

    if (pfw_take_keyword(&ahead, "exists") && pfw_take_symbol(&ahead, "(")) {
        *lexer = ahead;
        c->op = PFW_OP_EXISTS;
        PFW_TRY(parse_field(ps, c));
        if (!pfw_take_symbol(lexer, ")"))
            return pfw_lexer_fail(lexer, "expected ')' after the field");
    } else {
        PFW_TRY(parse_field(ps, c));
        PFW_TRY(parse_test(ps, c));
    }
    pfw_buf_add(&ps->query->conditions, &c, sizeof(pfw_condition *));
    bool kept = keep_sorted(arena, &ps->numbers, by_number, &c->numbers) &&
                keep_sorted(arena, &ps->strings, by_text, &c->strings);
    return kept && !ps->query->conditions.failed ? PFW_OK : pfw_fail_memory(lexer->err);
}

static pfw_status new_node(parser *ps, pfw_node **node)
{
    *node = pfw_arena_zero(&ps->query->arena, sizeof **node);
    return *node ? PFW_OK : pfw_fail_memory(ps->lexer.err);
}

static pfw_status parse_series(parser *ps, pfw_node_type type, unsigned depth, pfw_node *node);

static pfw_status parse_unary(parser *ps, unsigned depth, pfw_node *node);

static pfw_status parse_operand(parser *ps, unsigned depth, pfw_node *node)
{
    pfw_lexer *lexer = &ps->lexer, start = *lexer;
    bool negated = pfw_take_keyword(lexer, "not");
    if (!negated && !pfw_take_symbol(lexer, "("))
        return parse_condition(ps, node);
    if (depth == PFW_MAX_DEPTH)
        return pfw_lexer_fail(&start, "nested deeper than the limit of %d levels", PFW_MAX_DEPTH);
    if (negated) {
        node->type = PFW_NODE_NOT;
        PFW_TRY(new_node(ps, &node->child));
        return parse_unary(ps, depth + 1, node->child);
    }
    PFW_TRY(parse_series(ps, PFW_NODE_OR, depth + 1, node));
    return pfw_take_symbol(lexer, ")") ? PFW_OK
                                       : pfw_lexer_fail(lexer, "expected 'and', 'or' or ')'");
}

static pfw_status parse_unary(parser *ps, unsigned depth, pfw_node *node)
{
    const char *start = ps->lexer.p;
    PFW_TRY(parse_operand(ps, depth, node));
    node->source = pfw_text_trim(pfw_text_between(start, ps->lexer.p));
    return PFW_OK;
}

/* Operands are siblings, so a long series does not make the tree deep. */
static pfw_status parse_series(parser *ps, pfw_node_type type, unsigned depth, pfw_node *node)
{
    *node = (pfw_node){.type = type};
    pfw_node **link = &node->child;
    const char *start = ps->lexer.p;
    do {
        PFW_TRY(new_node(ps, link));
        PFW_TRY(type == PFW_NODE_OR ? parse_series(ps, PFW_NODE_AND, depth, *link)
                                    : parse_unary(ps, depth, *link));
        link = &(*link)->sibling;
    } while (pfw_take_keyword(&ps->lexer, type == PFW_NODE_OR ? "or" : "and"));
    node->source = pfw_text_trim(pfw_text_between(start, ps->lexer.p));
    if (!node->child->sibling)
        *node = *node->child;
    return PFW_OK;
}

static pfw_status parse_query(parser *ps)
{
    pfw_node *node, **link = &ps->query->root.child;
    PFW_TRY(new_node(ps, &node));
    PFW_TRY(parse_series(ps, PFW_NODE_OR, 0, node));
    if (ps->lexer.p < ps->lexer.end)
        return pfw_lexer_fail(&ps->lexer, "expected 'and', 'or' or the end of the query");
    while (*link)
        link = &(*link)->sibling;
    *link = node;
    return PFW_OK;
}

pfw_status pfw_query_add(pfw_query *query, pfw_text text, bool from_user, pfw_error *err)
{
    if (text.size > LONGEST_QUERY)
        return pfw_fail(err, PFW_EQUERY, "the query is longer than the limit of 1 MiB");
    if (!(text = pfw_arena_copy(&query->arena, text)).data)
        return pfw_fail_memory(err);
    parser ps = {.lexer = pfw_lexer_start(text, err), .query = query, .from_user = from_user};
    pfw_status st = ps.lexer.p == ps.lexer.end ? PFW_OK : parse_query(&ps);
    pfw_buf_free(&ps.token);
    pfw_buf_free(&ps.numbers);
    pfw_buf_free(&ps.strings);
    return st;
}

void pfw_query_free(pfw_query *query)
{
    pfw_buf_free(&query->conditions);
    pfw_map_free(&query->fields);
    pfw_arena_free(&query->arena);
    *query = (pfw_query){0};
}

bool pfw_parse_time(pfw_text text, pfw_buf *microseconds)
{
    pfw_lexer lexer = pfw_lexer_start(text, NULL);
    pfw_buf number = {0};
    pfw_unit_kind unit;
    bool ok = pfw_take_number(&lexer, &number, &unit) == PFW_OK && unit != PFW_UNIT_SIZE &&
              lexer.p == lexer.end;
    if (ok)
        pfw_number_normalize(pfw_buf_view(&number), 0, microseconds);
    microseconds->failed |= number.failed;
    pfw_buf_free(&number);
    return ok;
}

static pfw_status parse_paths(pfw_field_list *list, pfw_lexer *lexer, pfw_buf *path)
{
    do {
        pfw_lexer start = *lexer;
        path->size = 0;
        PFW_TRY(pfw_take_path(lexer, path));
        for (size_t i = 0; i < list->count; i++)
            if (pfw_text_equal(list->paths[i], pfw_buf_view(path)))
                return pfw_lexer_fail(&start, "expected another field; this one is listed twice");
        pfw_text kept = pfw_arena_copy(&list->arena, pfw_buf_view(path));
        if (!kept.data)
            return pfw_fail_memory(lexer->err);
        list->numeric[list->count] = pfw_path_is_numeric(kept);
        list->paths[list->count++] = kept;
        list->needs |= pfw_path_needs(kept);
    } while (pfw_take_symbol(lexer, ","));
    return lexer->p == lexer->end
               ? PFW_OK
               : pfw_lexer_fail(lexer, "expected ',' between fields; quote a key like \"my key\"");
}

pfw_status pfw_field_list_parse(pfw_field_list *list, pfw_text text, pfw_error *err)
{
    enum { MOST_PATHS = 4096 };
    size_t most = 1;
    for (size_t i = 0; i < text.size; i++)
        most += text.data[i] == ',';
    if (most > MOST_PATHS)
        return pfw_fail(err, PFW_EQUERY, "more than the limit of %d fields", MOST_PATHS);
    list->paths = pfw_arena_alloc(&list->arena, most * sizeof *list->paths);
    list->numeric = pfw_arena_alloc(&list->arena, most * sizeof *list->numeric);
    if (!list->paths || !list->numeric)
        return pfw_fail_memory(err);
    pfw_lexer lexer = pfw_lexer_start(text, err);
    lexer.subject = "field";
    pfw_buf path = {0};
    pfw_status st = parse_paths(list, &lexer, &path);
    pfw_buf_free(&path);
    return st;
}

pfw_status pfw_sort_parse(pfw_field_list *field, bool *descending, const char *text, pfw_error *err)
{
    pfw_text name = pfw_text_of(text);
    *descending = !pfw_text_ends_nocase(name, ":asc");
    const char *ending = *descending ? ":desc" : ":asc";
    name.size -= pfw_text_ends_nocase(name, ending) ? strlen(ending) : 0;
    pfw_status st = pfw_field_list_parse(field, name, err);
    if (st == PFW_EQUERY && strpbrk(text, ":-"))
        return pfw_fail(err, PFW_EQUERY, "cannot sort by \"%.100s\"; write it as dur or ts:asc",
                        text);
    PFW_TRY(st);
    if (field->count > 1)
        return pfw_fail(err, PFW_EINVAL, "sort takes one field, as in dur or ts:asc");
    return PFW_OK;
}

void pfw_field_list_free(pfw_field_list *list)
{
    pfw_arena_free(&list->arena);
    *list = (pfw_field_list){0};
}
