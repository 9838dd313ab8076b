#include "event/words.h"

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

/* The L of `dataLoader` and of `TFLoader`. */
static bool begins_word(pfw_text name, size_t i)
{
    return i > 0 && is_upper(name.data[i]) &&
           (is_lower(name.data[i - 1]) || (i + 1 < name.size && is_lower(name.data[i + 1])));
}

static void end_word(pfw_words *words)
{
    if (words->text[words->size - 1] != '_')
        words->text[words->size++] = '_';
}

void pfw_split_words(pfw_text name, pfw_words *words)
{
    words->text[0] = '_';
    words->size = 1;
    for (size_t i = 0; i < name.size && words->size + 3 <= sizeof words->text; i++) {
        char c = name.data[i];
        bool is_in_word = pfw_is_letter(c) || pfw_is_digit(c);
        if (!is_in_word || begins_word(name, i))
            end_word(words);
        if (is_in_word)
            words->text[words->size++] = (char)(is_upper(c) ? c | 0x20 : c);
    }
    end_word(words);
}

bool pfw_words_have(const pfw_words *words, const char *choices)
{
    uint32_t initials = 0; /* rules out most choices at once */
    for (size_t at = 1; at < words->size; at++)
        initials |= (uint32_t)(words->text[at - 1] == '_') << (words->text[at] & 31);
    for (const char *end; *choices; choices = end + (*end == ' ')) {
        for (end = choices; *end && *end != ' ';)
            end++;
        size_t size = (size_t)(end - choices);
        for (size_t at = 1; initials >> (*choices & 31) & 1 && at + size < words->size; at++)
            if (words->text[at - 1] == '_' && words->text[at + size] == '_' &&
                memcmp(words->text + at, choices, size) == 0)
                return true;
    }
    return false;
}

bool pfw_words_are(const pfw_words *words, const char *choices)
{
    return words->size > 2 && pfw_text_among((pfw_text){words->text + 1, words->size - 2}, choices);
}
