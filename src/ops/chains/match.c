/* match.c - pfw_chain_match. */
#include <pfw/chains.h>
#include <stdlib.h>

#include "base/options.h"
#include "ops/chains/matcher.h"

typedef struct {
    pfw_chain_pattern pattern;
    pfw_matcher matcher;
    void (*found)(void *user, size_t first, size_t last);
    void *user;
} own_sequence;

static void pass_on(void *state, const pfw_chain *chain)
{
    const own_sequence *s = state;
    s->found(s->user, chain->first.events, chain->last.events - 1);
}

pfw_status pfw_chain_match(const pfw_chains_options *given, const pfw_chain_event *events,
                           size_t count, void (*found)(void *user, size_t first, size_t last),
                           void *user, pfw_error *err)
{
    pfw_chains_options options;
    PFW_TRY(pfw_options_read(&options, sizeof options, given, err));
    if (!found || (count && !events))
        return pfw_fail(err, PFW_EINVAL, "matching needs events and a callback");
    own_sequence *s = calloc(1, sizeof *s);
    if (!s)
        return pfw_fail_memory(err);
    s->found = found;
    s->user = user;
    s->matcher.pattern = &s->pattern;
    s->matcher.found = pass_on;
    s->matcher.state = s;
    pfw_status st =
        pfw_chain_pattern_parse(&s->pattern, options.pattern, !options.no_exclusive_wildcard, err);
    for (size_t i = 0; st == PFW_OK && i < count; i++) {
        pfw_sign sign = events[i].sign == '+'   ? PFW_BEGINS
                        : events[i].sign == '-' ? PFW_ENDS
                                                : PFW_HAPPENS;
        uint32_t name =
            pfw_pattern_name(&s->pattern, (pfw_text){events[i].name, events[i].name_size});
        pfw_matcher_feed(&s->matcher, pfw_symbol(name, sign), 0, -1, 0);
        st = pfw_buf_check(&s->matcher.pending, err);
    }
    if (st == PFW_OK)
        pfw_matcher_finish(&s->matcher);
    pfw_buf_free(&s->matcher.pending);
    pfw_chain_pattern_free(&s->pattern);
    free(s);
    return st;
}
