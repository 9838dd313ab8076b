/* suggest.c - ranks candidates by edit distance. */
#include <ctype.h>
#include <pfw/internal/operations.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_WORD = 40, SHORTEST_PREFIX = 3 };

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Counts insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = least(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = least(best, cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                best = least(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_size][b_size];
}

void pfw_suggest(pfw_suggestion *suggestion, const char *candidate)
{
    const char *typed = suggestion->typed;
    size_t typed_size = strlen(typed);
    size_t size = strlen(candidate);
    if (typed_size > LONGEST_WORD || size > LONGEST_WORD)
        return;

    size_t distance = edit_distance(typed, typed_size, candidate, size);
    bool is_prefix =
        typed_size >= SHORTEST_PREFIX && strncasecmp(typed, candidate, typed_size) == 0;
    bool is_close = is_prefix || distance <= (size + 1) / 3;
    if (is_close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
