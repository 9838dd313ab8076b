/* condition.c - the comparison rules, for one value or for a range of them. */
#include "query/query.h"

static pfw_text text_of(const pfw_value *literal)
{
    return (pfw_text){literal->text, literal->size};
}

static bool has_literal(pfw_literals list, pfw_value number, pfw_text text)
{
    for (size_t low = 0, high = list.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const pfw_value *item = &list.items[middle];
        int order = item->kind == PFW_STRING ? pfw_text_compare(text, text_of(item))
                                             : pfw_value_compare_numbers(number, *item);
        if (order == 0)
            return true;
        if (order > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static size_t character_length(const char *p, const char *end)
{
    size_t length = pfw_utf8_length(p, end);
    return length ? length : 1;
}

/* On a mismatch only the last star takes one more character, which bounds the
 * work by the product of the two lengths. */
static bool matches_pattern(pfw_text text, pfw_text pattern)
{
    const char *t = text.data, *t_end = t + text.size, *p = pattern.data, *p_end = p + pattern.size;
    const char *after_star = NULL, *star_reach = NULL;
    while (t < t_end) {
        size_t guard = p < p_end - 1 && *p == '\\';
        if (p < p_end && *p == '*') {
            after_star = ++p;
            star_reach = t;
        } else if (p < p_end && *p == '?') {
            p++;
            t += character_length(t, t_end);
        } else if (p < p_end && p[guard] == *t) {
            p += guard + 1;
            t++;
        } else if (after_star) {
            p = after_star;
            t = star_reach += character_length(star_reach, t_end);
        } else {
            return false;
        }
    }
    while (p < p_end && *p == '*')
        p++;
    return p == p_end;
}

bool pfw_order_holds(pfw_op op, int order)
{
    switch (op) {
    case PFW_OP_LESS:
        return order < 0;
    case PFW_OP_LESS_EQUAL:
        return order <= 0;
    case PFW_OP_GREATER:
        return order > 0;
    case PFW_OP_GREATER_EQUAL:
        return order >= 0;
    default:
        return order != 0;
    }
}

bool pfw_condition_holds(const pfw_condition *c, pfw_value value)
{
    if (!pfw_value_exists(value) || c->op == PFW_OP_EXISTS)
        return pfw_value_exists(value);
    char room[PFW_NUMBER_TEXT];
    bool is_text = c->strings.count &&
                   (pfw_value_is_string(value) || (c->as_written && pfw_value_is_number(value)));
    pfw_text text = is_text ? pfw_value_text(value, room) : (pfw_text){0};
    if (c->op == PFW_OP_LIKE || c->op == PFW_OP_NOT_LIKE)
        return (is_text && matches_pattern(text, text_of(c->strings.items))) ==
               (c->op == PFW_OP_LIKE);

    pfw_value number = c->numbers.count ? pfw_value_as_number(value) : PFW_NO_VALUE;
    if (c->op == PFW_OP_IN || c->op == PFW_OP_NOT_IN) {
        bool listed = (is_text && has_literal(c->strings, number, text)) ||
                      (pfw_value_exists(number) && has_literal(c->numbers, number, text)) ||
                      (value.kind == PFW_BOOL && c->has_bool[value.number]);
        return listed == (c->op == PFW_OP_IN);
    }
    if (is_text)
        return pfw_order_holds(c->op, pfw_text_compare(text, text_of(c->strings.items)));
    if (pfw_value_exists(number))
        return pfw_order_holds(c->op, pfw_value_compare_numbers(number, c->numbers.items[0]));
    return value.kind == PFW_BOOL && c->has_bool[!value.number];
}

static pfw_range everything_or_nothing(bool everything)
{
    return (pfw_range){INT64_MIN, INT64_MAX, !everything};
}

static pfw_range compare_range(pfw_op op, pfw_value literal, unsigned scale)
{
    char room[PFW_NUMBER_TEXT];
    int64_t floor;
    pfw_rounding rounding = pfw_number_floor(pfw_value_text(literal, room), (int)scale, &floor);
    if (op <= PFW_OP_NOT_EQUAL)
        return rounding == PFW_EXACT ? (pfw_range){floor, floor, op != PFW_OP_IN}
                                     : everything_or_nothing(op != PFW_OP_IN);

    /* The four orderings are "at most floor" or "below it", or their opposites. */
    bool upward = op == PFW_OP_GREATER || op == PFW_OP_GREATER_EQUAL;
    bool strict = rounding == PFW_EXACT && (op == PFW_OP_LESS || op == PFW_OP_GREATER_EQUAL);
    if (rounding == PFW_TOO_LOW || (strict && floor == INT64_MIN))
        return everything_or_nothing(upward);
    return (pfw_range){INT64_MIN, floor - strict, upward};
}

bool pfw_condition_range(const pfw_condition *c, pfw_value_kind kind, unsigned scale,
                         pfw_range *range)
{
    if (c->as_written && c->strings.count == 1) {
        int64_t mantissa;
        unsigned written_scale;
        bool possible = pfw_parse_fixed(text_of(c->strings.items), &mantissa, &written_scale) &&
                        written_scale == scale;
        *range = possible ? (pfw_range){mantissa, mantissa, c->op != PFW_OP_IN}
                          : everything_or_nothing(c->op != PFW_OP_IN);
        return true;
    }
    if (c->numbers.count > 1 || (c->strings.count && (kind == PFW_QUOTED || c->as_written)))
        return false;
    if (c->numbers.count)
        *range = compare_range(c->op, c->numbers.items[0], scale);
    else /* with no number to compare, all such values fare alike */
        *range = everything_or_nothing(pfw_condition_holds(c, (pfw_value){.kind = kind}));
    return true;
}

static bool node_holds(const pfw_node *node, pfw_condition_test holds, const void *state)
{
    if (node->type == PFW_NODE_CONDITION)
        return holds(node->condition, state);
    if (node->type == PFW_NODE_NOT)
        return !node_holds(node->child, holds, state);
    bool decisive = node->type == PFW_NODE_OR;
    for (const pfw_node *child = node->child; child; child = child->sibling)
        if (node_holds(child, holds, state) == decisive)
            return decisive;
    return !decisive;
}

bool pfw_query_decide(const pfw_query *query, pfw_condition_test holds, const void *state)
{
    return node_holds(&query->root, holds, state);
}

static bool holds_for_fields(const pfw_condition *condition, const void *fields)
{
    return pfw_condition_holds(condition, ((const pfw_value *)fields)[condition->field]);
}

bool pfw_query_holds(const pfw_query *query, const pfw_value *fields)
{
    return pfw_query_decide(query, holds_for_fields, fields);
}
