/* words.h - a name as its words, so that `TFDataLoader.next` and `data_loader_next` read alike. */
#ifndef PFW_EVENT_WORDS_H
#define PFW_EVENT_WORDS_H

#include "base/text.h"

/* In lower case, with a _ around each: `_tf_data_loader_next_`. A long name loses its end. */
typedef struct {
    size_t size;
    char text[504];
} pfw_words;

/* Splits at punctuation, and where the case changes. */
void pfw_split_words(pfw_text name, pfw_words *words);

/* Whether any of the choices is there. Spaces separate them; `all_reduce` is two words in a row. */
bool pfw_words_have(const pfw_words *words, const char *choices);

/* Whether one of the choices is the whole. */
bool pfw_words_are(const pfw_words *words, const char *choices);

#endif
