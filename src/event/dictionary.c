/* dictionary.c - an entry's key is a domain and a part of key.h; its value says if it is a number.
 */
#include "event/dictionary.h"

#include <stdlib.h>

enum { MOST_REMEMBERED = 1 << 16 };

typedef struct {
    pfw_id id;
    bool unquoted; /* the dictionary has been told so */
} known_value;

static pfw_id add_shared(pfw_dictionary *dictionary, pfw_text key, bool unquoted)
{
    pthread_mutex_lock(&dictionary->lock);
    pfw_entry *entry = dictionary->values.count < UINT32_MAX - 1
                           ? pfw_map_put(&dictionary->values, key, sizeof(bool))
                           : NULL;
    if (entry)
        *PFW_VALUE(entry, bool) |= unquoted;
    pthread_mutex_unlock(&dictionary->lock);
    return entry ? (pfw_id)entry->index + 1 : 0;
}

pfw_id pfw_intern(pfw_interner *interner, uint8_t domain, pfw_value value, pfw_key_style style)
{
    if (!pfw_value_exists(value))
        return 0;
    pfw_buf *key = &interner->key;
    key->size = 0;
    pfw_buf_char(key, (char)domain);
    bool unquoted = pfw_key_add(key, value, style);
    if (interner->known.count == MOST_REMEMBERED)
        pfw_map_free(&interner->known);
    pfw_entry *entry =
        key->failed ? NULL : pfw_map_put(&interner->known, pfw_buf_view(key), sizeof(known_value));
    known_value none = {0}, *known = entry ? PFW_VALUE(entry, known_value) : &none;
    if (entry && (!known->id || unquoted > known->unquoted))
        *known = (known_value){add_shared(interner->dictionary, entry->key, unquoted), unquoted};
    key->failed |= !known->id;
    return known->id;
}

void pfw_interner_free(pfw_interner *interner)
{
    pfw_map_free(&interner->known);
    pfw_buf_free(&interner->key);
}

pfw_value pfw_dictionary_value(const pfw_dictionary *dictionary, pfw_id id)
{
    if (!id)
        return PFW_NO_VALUE;
    const pfw_entry *entry = dictionary->values.entries[id - 1];
    const char *p = entry->key.data + 1;
    pfw_value value = pfw_key_next(&p, *PFW_VALUE(entry, bool));
    return value.kind == PFW_NUMBER ? pfw_number_value((pfw_text){value.text, value.size}) : value;
}

pfw_value pfw_dictionary_look_up(pfw_dictionary *dictionary, pfw_id id)
{
    pthread_mutex_lock(&dictionary->lock);
    pfw_value value = pfw_dictionary_value(dictionary, id);
    pthread_mutex_unlock(&dictionary->lock);
    return value;
}

pfw_text pfw_dictionary_text(const pfw_dictionary *dictionary, pfw_id id)
{
    if (!id)
        return pfw_text_of("");
    const char *p = dictionary->values.entries[id - 1]->key.data + 1;
    return pfw_value_text(pfw_key_next(&p, false), NULL);
}

static int by_value(const void *a, const void *b, void *state)
{
    const pfw_dictionary *dictionary = state;
    pfw_id x = *(const pfw_id *)a, y = *(const pfw_id *)b;
    if (!x || !y)
        return !x - !y;
    pfw_text first = dictionary->values.entries[x - 1]->key;
    pfw_text second = dictionary->values.entries[y - 1]->key;
    int order = *first.data != *second.data ? 0
                                            : pfw_value_order(pfw_dictionary_value(dictionary, x),
                                                              pfw_dictionary_value(dictionary, y));
    return order ? order : pfw_text_compare(first, second);
}

bool pfw_dictionary_rank(pfw_dictionary *dictionary)
{
    size_t count = dictionary->values.count + 1;
    free(dictionary->ranks);
    dictionary->ranks = malloc(count * sizeof *dictionary->ranks);
    pfw_id *sorted = dictionary->ranks ? malloc(count * sizeof *sorted) : NULL;
    if (!sorted)
        return false;
    for (size_t i = 0; i < count; i++)
        sorted[i] = (pfw_id)i;
    qsort_r(sorted, count, sizeof *sorted, by_value, dictionary);
    for (size_t i = 0; i < count; i++)
        dictionary->ranks[sorted[i]] = (uint32_t)i;
    free(sorted);
    return true;
}

void pfw_dictionary_put(const pfw_dictionary *dictionary, pfw_buf *out)
{
    pfw_put_varint(out, dictionary->values.count);
    for (size_t i = 0; i < dictionary->values.count; i++) {
        pfw_put_text(out, dictionary->values.entries[i]->key);
        pfw_put_varint(out, *PFW_VALUE(dictionary->values.entries[i], bool));
    }
}

static bool is_whole_key(pfw_text key)
{
    enum { HEAD = 2 + sizeof(uint32_t) };
    uint32_t size = 0;
    if (key.size >= HEAD)
        memcpy(&size, key.data + 2, sizeof size);
    return key.size == HEAD + (size_t)size;
}

bool pfw_dictionary_take(pfw_dictionary *dictionary, pfw_cursor *in, pfw_buf *ids)
{
    pfw_id id = 0;
    ids->size = 0;
    pfw_buf_add(ids, &id, sizeof id);
    for (size_t left = pfw_get_count(in); left && !in->bad; left--) {
        pfw_text key = pfw_get_text(in);
        if (!is_whole_key(key))
            pfw_cursor_fail(in);
        else if (!(id = add_shared(dictionary, key, pfw_get_varint(in))))
            return false;
        pfw_buf_add(ids, &id, sizeof id);
    }
    return !ids->failed;
}

void pfw_dictionary_free(pfw_dictionary *dictionary)
{
    pfw_map_free(&dictionary->values);
    free(dictionary->ranks);
    dictionary->ranks = NULL;
    pthread_mutex_destroy(&dictionary->lock);
}
