#include "ops/diagnose/rules/phrases.h"

#include <math.h>
#include <stdio.h>

#include "output/grid.h"

/* Far more than a number with its unit takes, so this buffer never grows, and cannot fail. */
enum { ROOM = 256 };
#define ON_STACK ((pfw_buf){.data = (char[ROOM]){0}, .capacity = ROOM})

static pfw_phrase phrase_of(const pfw_buf *text)
{
    pfw_phrase phrase;
    (void)snprintf(phrase.text, sizeof phrase.text, "%.*s", (int)text->size, text->data);
    return phrase;
}

pfw_phrase pfw_time_phrase(double ns)
{
    pfw_buf out = ON_STACK;
    pfw_put_duration(&out, ns / 1000);
    return phrase_of(&out);
}

pfw_phrase pfw_bytes_phrase(double bytes)
{
    pfw_buf out = ON_STACK;
    pfw_put_bytes(&out, bytes);
    return phrase_of(&out);
}

pfw_phrase pfw_percent_phrase(double share)
{
    pfw_buf out = ON_STACK;
    double percent = 100 * share;
    if (percent > 0 && percent < 0.005)
        return (pfw_phrase){"<0.01%"};
    pfw_put_decimals(&out, percent,
                     percent >= 9.95 || percent == rint(percent) ? 0
                     : percent >= 0.995                          ? 1
                                                                 : 2);
    pfw_buf_char(&out, '%');
    return phrase_of(&out);
}

pfw_phrase pfw_number_phrase(double number)
{
    pfw_buf digits = ON_STACK, out = ON_STACK;
    unsigned decimals = number >= 100 || number == rint(number) ? 0 : number >= 1 ? 1 : 2;
    pfw_put_decimals(&digits, number, decimals);
    for (size_t i = 0; i < digits.size; i++) {
        pfw_buf_add(&out, ",", i && !decimals && (digits.size - i) % 3 == 0);
        pfw_buf_char(&out, digits.data[i]);
    }
    return phrase_of(&out);
}
