/*
 * dictionary.h - small ids for the values that keys are made of.
 *
 * Ids follow the order in which threads met the values, so no result may depend
 * on them; ranks do not.
 */
#ifndef PFW_EVENT_DICTIONARY_H
#define PFW_EVENT_DICTIONARY_H

#include <pthread.h>

#include "base/bytes.h"
#include "base/map.h"
#include "event/key.h"

typedef uint32_t pfw_id; /* 0 is the missing value */

typedef struct {
    pthread_mutex_t lock;
    pfw_map values;
    uint32_t *ranks; /* by id, after pfw_dictionary_rank */
} pfw_dictionary;

#define PFW_DICTIONARY_INIT ((pfw_dictionary){.lock = PTHREAD_MUTEX_INITIALIZER})

/* One thread's memory of the ids that it was given. Starts zeroed, with `dictionary` set. */
typedef struct {
    pfw_dictionary *dictionary;
    pfw_map known;
    pfw_buf key; /* `failed` once memory ran out; later ids are 0 */
} pfw_interner;

/* Equal values of different domains, such as a pid and a name, get different ids. */
pfw_id pfw_intern(pfw_interner *interner, uint8_t domain, pfw_value value, pfw_key_style style);
void pfw_interner_free(pfw_interner *interner);

/* pfw_dictionary_value, while other threads may be adding values. */
pfw_value pfw_dictionary_look_up(pfw_dictionary *dictionary, pfw_id id);

/* The functions below are for when no thread is adding values. */

/* A number if it ever came unquoted. */
pfw_value pfw_dictionary_value(const pfw_dictionary *dictionary, pfw_id id);

/* The same as text, which is empty for the missing value. */
pfw_text pfw_dictionary_text(const pfw_dictionary *dictionary, pfw_id id);

/* Ranks the values by domain and then by pfw_value_order, the missing one last. False if out of
 * memory. */
bool pfw_dictionary_rank(pfw_dictionary *dictionary);

static inline int pfw_dictionary_order(const pfw_dictionary *dictionary, pfw_id a, pfw_id b)
{
    return (dictionary->ranks[a] > dictionary->ranks[b]) -
           (dictionary->ranks[a] < dictionary->ranks[b]);
}

/* Writes the values for another dictionary to take. */
void pfw_dictionary_put(const pfw_dictionary *dictionary, pfw_buf *out);

/* Adds such values, and fills `ids` with the pfw_id here of each id there. False if out of
 * memory. */
bool pfw_dictionary_take(pfw_dictionary *dictionary, pfw_cursor *in, pfw_buf *ids);

/* Translates an id of the other dictionary. */
static inline pfw_id pfw_own_id(const pfw_buf *ids, uint64_t other, pfw_cursor *in)
{
    if (other < PFW_LENGTH(ids, pfw_id))
        return PFW_ITEMS(ids, pfw_id)[other];
    pfw_cursor_fail(in);
    return 0;
}

static inline pfw_id pfw_get_id(pfw_cursor *in, const pfw_buf *ids)
{
    return pfw_own_id(ids, pfw_get_varint(in), in);
}

void pfw_dictionary_free(pfw_dictionary *dictionary);

#endif
