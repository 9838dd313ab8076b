#include "event/wrapper.h"

#include "base/number.h"

enum { OTHER, EVENTS, BASE, DISTRIBUTED, RANK, WORLD_SIZE, KEYS };

static pfw_text word_of(const pfw_wrapper_reader *r)
{
    return (pfw_text){r->word, r->word_size < sizeof r->word ? r->word_size : 0};
}

static void add_to_word(pfw_wrapper_reader *r, char c)
{
    if (r->word_size < sizeof r->word)
        r->word[r->word_size++] = c;
}

static void take_key(pfw_wrapper_reader *r)
{
    static const char *const names[KEYS] = {
        "", "traceEvents", "baseTimeNanoseconds", "distributedInfo", "rank", "world_size"};
    if (r->depth != 1 && r->depth != 2)
        return;
    uint8_t key = KEYS - 1;
    while (key != OTHER && !pfw_text_is(word_of(r), names[key]))
        key--;
    r->keys[1] = OTHER;
    r->keys[r->depth - 1] = key;
}

static void take_count(pfw_text word, int64_t *count, bool *is_known)
{
    int64_t number;
    if (*is_known || !pfw_is_number(word) || pfw_number_floor(word, 0, &number) > PFW_ROUNDED ||
        number < 0)
        return;
    *count = number;
    *is_known = true;
}

static void take_value(const pfw_wrapper_reader *r, pfw_wrapper *w)
{
    bool is_distributed = r->depth == 2 && r->keys[0] == DISTRIBUTED;
    if (r->depth == 1 && r->keys[0] == BASE)
        take_count(word_of(r), &w->base_ns, &w->has_base);
    else if (is_distributed && r->keys[1] == RANK)
        take_count(word_of(r), &w->rank, &w->has_rank);
    else if (is_distributed && r->keys[1] == WORLD_SIZE)
        take_count(word_of(r), &w->world_size, &w->has_world_size);
}

void pfw_wrapper_read(pfw_wrapper_reader *r, pfw_text text, uint64_t row, pfw_wrapper *wrapper)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (r->in_string) { /* which a raw newline ends, as it does for the parser */
            r->in_string = c != '\n' && (c != '"' || r->escaped);
            r->escaped = c == '\\' && !r->escaped;
            if (r->in_string)
                add_to_word(r, c);
            continue;
        }
        if (c == ':') {
            take_key(r);
        } else if (c == '{' || c == '[') {
            wrapper->has_events |= r->depth == 1 && r->keys[0] == EVENTS;
            r->depth++;
        } else if (c == ',' || c == '}' || c == ']') {
            take_value(r, wrapper);
            if (c != ',' && r->depth && --r->depth == 0)
                wrapper->end_row = row;
        } else if (c == '"') {
            r->in_string = true;
        } else {
            if (!pfw_is_space(c))
                add_to_word(r, c);
            continue;
        }
        r->word_size = 0;
    }
}
